package dcgm

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	maxPageBytes = 32 << 20
	maxLineBytes = 1 << 20
)

var errNoUUID = notice.Errorf("no UUID label, so its cards cannot be told apart").Fix("keep that label when relabelling")

// A series is one line of a page.
type series struct {
	field string
	value float64
	labels
}

// labels is those that are read. The rest, such as a pod's, may change mid-run.
type labels struct {
	uuid, index, host, model, driver, bus string
	instance, profile, sliceUUID          string // under MIG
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
	case "simulated":
		into = &l.simulated
	default:
		return
	}
	*into = value
}

// parsePage returns the cards on a metrics page, by UUID. A card whose page gives
// only its slices' UUIDs is named after its host and index.
func parsePage(page io.Reader, wanted selection, urlHost string) (map[string]card, error) {
	lines, err := wantedLines(page, wanted)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(lines))
	if err != nil {
		if bad, ok := errors.AsType[expfmt.ParseError](err); ok {
			err = errors.New(bad.Msg) // its line number counts only the lines kept
		}
		return nil, fmt.Errorf("a line of DCGM's is not in Prometheus format: %w", err)
	}
	cards := map[string]card{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			s := series{field: wanted[name], value: metric.GetUntyped().GetValue()}
			for _, l := range metric.GetLabel() {
				s.set(l.GetName(), l.GetValue())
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

// wantedLines keeps the samples of the wanted fields. The rest of a page would cost
// far more to parse than to skip.
func wantedLines(page io.Reader, wanted selection) ([]byte, error) {
	limited := &io.LimitedReader{R: page, N: maxPageBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 32<<10), maxLineBytes)
	var kept []byte
	for lines.Scan() {
		line := bytes.TrimSpace(fileio.TrimMark(lines.Bytes()))
		if end := bytes.IndexAny(line, "{ \t"); end > 0 && wanted[string(line[:end])] != "" {
			kept = append(append(kept, line...), '\n')
		}
	}
	if limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("the page is over %d MiB, or has a line over %d MiB", maxPageBytes>>20, maxLineBytes>>20)
	}
	return kept, lines.Err()
}
