package anypage

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/metricspage"
	"github.com/wattmark/wattmark/internal/sensor"
)

// The metrics of AMD's device metrics exporter. Its settings may put a prefix before them.
const (
	amdMicrojoules = "gpu_energy_consumed"
	amdPower       = "gpu_package_power"         // from the MI300 on
	amdMeanPower   = "gpu_average_package_power" // on other cards
	amdEitherPower = "gpu_power_usage"
)

// amdField is a metric's name without its prefix, or "" if it is none of those.
func amdField(metric string) string {
	for _, field := range []string{amdMicrojoules, amdPower, amdMeanPower, amdEitherPower} {
		if strings.HasSuffix(metric, field) {
			return field
		}
	}
	return ""
}

// An amdGPU is what the exporter lists as one: a card, a die of one, or a partition.
type amdGPU struct{ host, index, partition, serial, uuid string }

func amdGPUOf(sample metricspage.Sample) amdGPU {
	label := func(name string) string { return amdLabel(sample, name) }
	return amdGPU{host: label("hostname"), index: label("gpu_id"), partition: label("gpu_partition_id"), serial: label("serial_number"), uuid: label("gpu_uuid")}
}

// amdLabel takes a label in either case, as early releases wrote them in capitals.
func amdLabel(sample metricspage.Sample, name string) string {
	value := cmp.Or(sample.Labels[name], sample.Labels[strings.ToUpper(name)])
	if slices.Contains([]string{"NA", "N/A", "-NA-"}, value) {
		return ""
	}
	return value
}

// isAMDs tells its series from other programs' of a like name, such as Triton's nv_gpu_power_usage.
func isAMDs(sample metricspage.Sample) bool {
	_, hasSerial := sample.Labels["serial_number"]
	_, hasCapitalSerial := sample.Labels["SERIAL_NUMBER"]
	field := amdField(sample.Name)
	return field != "" && (hasSerial || hasCapitalSerial || amdLabel(sample, "card_model") != "" || field == amdMicrojoules)
}

func (g amdGPU) value(p page, field string, scale float64) *float64 {
	at := slices.IndexFunc(p, func(s metricspage.Sample) bool { return amdField(s.Name) == field && isAMDs(s) && amdGPUOf(s) == g })
	if at < 0 {
		return nil
	}
	v := positive(p[at:].value(scale))
	const noPower = 0xffff // the firmware's mark
	if v != nil && field != amdMicrojoules && *v == noPower {
		return nil
	}
	return v
}

// powerField is the best that the GPU has, or "".
func (g amdGPU) powerField(p page) string {
	for _, field := range []string{amdPower, amdMeanPower, amdEitherPower} {
		if g.value(p, field, 1) != nil {
			return field
		}
	}
	return ""
}

// hasSensor is false for all but a card's first partition, and for an MI250's second die. Those
// read 0 W, or repeat the whole package's power.
func (g amdGPU) hasSensor(p page) bool {
	isFirst := g.partition == "" || g.partition == "0"
	return isFirst && (g.powerField(p) != "" || g.value(p, amdMicrojoules, 1) != nil)
}

func amd() dialect {
	return dialect{wants: func(metric string) bool { return amdField(metric) != "" }, find: findAMDCards}
}

func findAMDCards(p page, at *url.URL) (cards []device, err error) {
	var gpus []amdGPU
	models := map[amdGPU]string{}
	for _, sample := range p {
		g := amdGPUOf(sample)
		if isAMDs(sample) && !slices.Contains(gpus, g) {
			gpus = append(gpus, g)
			models[g] = amdLabel(sample, "card_model")
		}
	}
	slices.SortStableFunc(gpus, func(a, b amdGPU) int {
		return cmp.Or(cmp.Compare(len(a.index), len(b.index)), cmp.Compare(a.index, b.index))
	})
	// A card with no reading at all is listed, so that the total is null and not short of it.
	parts := map[amdGPU][]amdGPU{}
	var wholes []amdGPU
	for _, g := range gpus {
		whole := slices.IndexFunc(gpus, func(o amdGPU) bool { return o.serial != "" && o.serial == g.serial && o.hasSensor(p) })
		switch {
		case !g.hasSensor(p) && whole >= 0:
			parts[gpus[whole]] = append(parts[gpus[whole]], g)
		case g.partition == "" || g.partition == "0":
			wholes = append(wholes, g)
		}
	}
	for _, g := range wholes {
		card := g.describe(p, at)
		card.Name = cmp.Or(models[g], "AMD GPU")
		for _, part := range parts[g] {
			card.Aliases = append(card.Aliases, part.index)
		}
		withParts := append([]amdGPU{g}, parts[g]...)
		card.pods = func(p page) []sensor.Pod { return amdPods(p, withParts) }
		cards = append(cards, card)
	}
	return cards, nil
}

func (g amdGPU) describe(p page, at *url.URL) device {
	card := sensor.Device{
		ID:       cmp.Or(g.uuid, path.Join(cmp.Or(g.host, at.Host), g.serial, "gpu"+g.index)),
		Index:    g.index,
		Host:     cmp.Or(g.host, at.Hostname()),
		Kind:     sensor.GPU,
		Vendor:   sensor.AMD,
		Basis:    sensor.Measured,
		Accuracy: sensor.Accuracy{Note: "AMD states no accuracy for this sensor"},
		SlowFix:  "AMD's exporter keeps its values for 15 s: measure for some minutes, or run wattmark on the cards' host",
		Traits:   energy.Traits{Doubtful: true, Sensing: energy.SensesUnsure},
	}
	power := cmp.Or(g.powerField(p), amdEitherPower) // fixed, so that a series never changes meaning
	if power != amdPower {
		card.Traits.Averaging = time.Second
	}
	read := func(p page) sensor.Reading {
		return sensor.Reading{Joules: g.value(p, amdMicrojoules, 1e-6), Watts: g.value(p, power, 1)}
	}
	return device{Device: card, read: read}
}

// amdPods lists the pods of any of the GPUs.
func amdPods(p page, gpus []amdGPU) (pods []sensor.Pod) {
	for _, sample := range p {
		pod := sensor.Pod{Namespace: amdLabel(sample, "namespace"), Name: amdLabel(sample, "pod")}
		if pod.Name != "" && slices.Contains(gpus, amdGPUOf(sample)) && !slices.Contains(pods, pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b sensor.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}
