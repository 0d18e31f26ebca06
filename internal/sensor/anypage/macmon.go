package anypage

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor"
)

// macmon knows `macmon serve`, which gives the mean power of the parts of an Apple chip over each
// of its intervals. The parts are one device, since a resting one reads 0 W as a dead sensor does.
func macmon() dialect {
	const prefix, suffix = "macmon_", "_power_watts"
	part := func(p page, name string) page { return p.series(prefix+name+suffix, nil) }
	read := func(p page) sensor.Reading {
		if part(p, "gpu").value(1) == nil || part(p, "cpu").value(1) == nil {
			return sensor.Reading{}
		}
		sum := 0.0
		for _, name := range []string{"gpu", "gpu_ram", "cpu", "ane", "ram"} {
			sum += *cmp.Or(part(p, name).value(1), new(0.0))
		}
		return sensor.Reading{Watts: positive(&sum)}
	}
	find := func(p page, at *url.URL) ([]device, error) {
		gpu := part(p, "gpu")
		if len(gpu) == 0 {
			return nil, nil
		}
		chip := sensor.Device{
			ID:         at.Host + "/chip",
			Index:      "0",
			Host:       at.Hostname(),
			Name:       cmp.Or(gpu[0].Labels["chip"], "Apple silicon"),
			Kind:       sensor.GPU,
			Vendor:     "apple",
			Integrated: true,
			Basis:      sensor.Modelled,
			Accuracy:   sensor.Accuracy{Note: "Apple's figures for the GPU, CPU, Neural Engine and memory are thought to be estimates"},
			SlowFix:    "macmon refreshes every second unless told otherwise: start it with --interval 400",
		}
		return []device{{Device: chip, read: read}}, nil
	}
	wants := func(metric string) bool {
		return strings.HasPrefix(metric, prefix) && strings.HasSuffix(metric, suffix)
	}
	return dialect{wants: wants, find: find}
}
