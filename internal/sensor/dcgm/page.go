package dcgm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/notice"
)

var errNoUUID = notice.Errorf("no UUID label, so its cards cannot be told apart").Fix("keep that label when relabelling")

// A series is one line of a page.
type series struct {
	field string
	value float64
	labels
}

// labels is those that are read. A pod's may change mid-run.
type labels struct {
	uuid, index, host, model, driver, bus string
	instance, profile, sliceUUID          string // under MIG
	pod, namespace                        string
	simulated                             string
}

func (l *labels) set(name, value string) {
	var into *string
	switch strings.ToLower(name) {
	case "uuid":
		into = &l.uuid
	case "gpu":
		into = &l.index
	case "hostname":
		into = &l.host
	case "modelname":
		into = &l.model
	case "dcgm_fi_driver_version", "dcgm_fi_system_driver_version":
		into = &l.driver
	case "pci_bus_id":
		into = &l.bus
	case "gpu_i_id":
		into = &l.instance
	case "gpu_i_profile":
		into = &l.profile
	case "dcgm_fi_dev_uuid", "dcgm_fi_dev_gpu_uuid":
		into = &l.sliceUUID
	case "pod", "pod_name": // the second with --use-old-namespace
		into = &l.pod
	case "namespace", "pod_namespace":
		into = &l.namespace
	case "simulated":
		into = &l.simulated
	default:
		return
	}
	*into = max(*into, value) // whatever the order of two labels that mean the same
}

// cardsIn returns the cards among a page's samples, by UUID. A card whose page gives
// only its slices' UUIDs is named after its host and index.
func cardsIn(samples []metricspage.Sample, wanted selection, urlHost string) (map[string]card, error) {
	cards := map[string]card{}
	for _, sample := range samples {
		s := series{field: wanted[sample.Name], value: sample.Value}
		for name, value := range sample.Labels {
			s.set(name, value)
		}
		switch {
		case strings.HasPrefix(s.uuid, "MIG-") && s.index != "":
			s.sliceUUID = s.uuid
			s.uuid = fmt.Sprintf("%s/gpu%s", cmp.Or(s.host, urlHost), s.index)
			s.instance = cmp.Or(s.instance, s.sliceUUID)
		case s.uuid == "" && givesEnergy(s.field):
			return nil, fmt.Errorf("%s has %w", s.field, errNoUUID)
		case s.uuid == "":
			continue
		}
		cards[s.uuid] = append(cards[s.uuid], s)
	}
	joinSlices(cards)
	for _, c := range cards {
		slices.SortStableFunc(c, func(a, b series) int { return byNumber(a.instance, b.instance) })
	}
	return cards, nil
}

// joinSlices gives a card the slices that a page lists beside it, under their own UUIDs.
func joinSlices(cards map[string]card) {
	place := func(c card) [2]string { return [2]string{c[0].host, c[0].index} }
	wholes := map[[2]string]string{}
	for id, c := range cards {
		if strings.HasPrefix(id, "GPU-") {
			wholes[place(c)] = id
		}
	}
	for id, c := range cards {
		if whole, ok := wholes[place(c)]; ok && c[0].sliceUUID != "" && !strings.HasPrefix(id, "GPU-") {
			cards[whole] = append(cards[whole], c...)
			delete(cards, id)
		}
	}
}

func byNumber(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (s selection) has(name string) bool { return s[name] != "" }
