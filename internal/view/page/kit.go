package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A kit is a run's devices that are alike, and were read alike.
type kit struct {
	name, driver, limit, sensor string
	basis                       sensor.Basis
	method                      energy.Method
	known                       bool // whether they gave an energy figure
	devices                     []result.Device
}

func kitsOf(r *result.Result) (kits []kit) {
	for i, d := range r.Energy.Devices {
		k := kit{name: cmp.Or(d.Name, report.ScopeName(d.Kind)), sensor: d.Sensor, basis: d.Basis, method: d.Method, known: d.TotalJ.Estimate != nil}
		if i < len(r.Setup.Hardware) {
			if driver := r.Setup.Hardware[i].Driver; driver != nil {
				k.driver = "driver " + *driver
			}
			if limit := r.Setup.Hardware[i].PowerLimitW; limit != nil && d.Basis != sensor.Modelled {
				k.limit = fmt.Sprintf("power limit %g W", *limit)
			}
		}
		at := slices.IndexFunc(kits, func(o kit) bool {
			return o.name == k.name && o.driver == k.driver && o.limit == k.limit && o.sensor == k.sensor && o.basis == k.basis && o.method == k.method && o.known == k.known
		})
		if at < 0 {
			at = len(kits)
			kits = append(kits, k)
		}
		kits[at].devices = append(kits[at].devices, d)
	}
	return kits
}

func (k kit) String() string {
	if len(k.devices) == 1 {
		return k.name + bracketed(k.driver, k.limit)
	}
	return fmt.Sprintf("%d × %s%s", len(k.devices), k.name, bracketed(k.driver, k.limit))
}

func (k kit) accuracyNote() string {
	a := k.devices[0].SensorAccuracy
	if a.Percent == nil {
		return a.Note
	}
	return fmt.Sprintf("%g %%: %s", *a.Percent, a.Note)
}

// period is empty unless all of the devices updated at much the same pace.
func (k kit) period() string {
	first := k.devices[0].UpdatePeriodMS
	for _, d := range k.devices {
		if p := d.UpdatePeriodMS; first == nil || p == nil || *p > 1.1**first || *p < *first/1.1 {
			return ""
		}
	}
	return ", with a new value about every " + report.FormatNumber(*first) + " ms"
}

// account says how its energy was come by. detail goes before the full stop of a sensor's.
func (k kit) account(detail string) string {
	how := "by integrating its power readings"
	if k.method == energy.Counter {
		how = "from its energy counter"
	}
	source := cmp.Or(map[string]string{"nvml": "NVML", "dcgm": "a DCGM exporter", "rapl": "RAPL", "amd": "AMD's driver"}[k.sensor], k.sensor)
	source = "read through " + source
	if k.sensor == "import" {
		source = "in a recorded log"
	}
	subject := "The energy of " + k.String()
	if k.devices[0].Kind == sensor.Wall {
		subject = "The energy drawn through " + k.String()
	}
	switch {
	case !k.known:
		return fmt.Sprintf("%s, %s, gave no energy figure.", k, source)
	case k.basis == sensor.Modelled:
		return fmt.Sprintf("%s was modelled, not measured%s.", subject, bracketed(k.devices[0].SensorAccuracy.Note))
	case k.basis == sensor.Simulated:
		return fmt.Sprintf("%s is a simulator's, and describes no real hardware; it was taken %s, %s%s.", subject, how, source, detail)
	}
	return fmt.Sprintf("%s was measured %s, %s%s.", subject, how, source, detail)
}

// leftOut is the error of its own that no interval covers, if it has one.
func (k kit) leftOut() string {
	switch percent := k.devices[0].SensorAccuracy.Percent; {
	case !k.known || k.basis == sensor.Simulated:
		return ""
	case k.basis == sensor.Modelled:
		return "the error of the power model"
	case percent != nil:
		return fmt.Sprintf("the sensor's calibration error (taken as %g %%)", *percent)
	}
	return "the sensor's calibration error (not known)"
}
