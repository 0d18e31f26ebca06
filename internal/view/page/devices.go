package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/fullcatalog"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A deviceSet is those of a run's devices that a sentence can describe together.
type deviceSet struct {
	description
	devices []figures.Device
}

// A description is what the devices of a set have in common.
type description struct {
	name, driver, limit, sensor string
	basis                       sensor.Basis
	method                      energy.Method
	known                       bool // whether they gave an energy figure
}

func deviceSets(r *result.Result) (sets []deviceSet) {
	for i, d := range r.Energy.Devices {
		described := describe(r, i)
		at := slices.IndexFunc(sets, func(set deviceSet) bool { return set.description == described })
		if at < 0 {
			at = len(sets)
			sets = append(sets, deviceSet{description: described})
		}
		sets[at].devices = append(sets[at].devices, d)
	}
	return sets
}

func describe(r *result.Result, device int) description {
	d := r.Energy.Devices[device]
	described := description{
		name:   cmp.Or(d.Name, report.ScopeName(d.Kind)),
		sensor: d.Sensor,
		basis:  d.Basis,
		method: d.Method,
		known:  d.TotalJ.Estimate != nil,
	}
	if device >= len(r.Setup.Hardware) {
		return described
	}
	hardware := r.Setup.Hardware[device]
	if hardware.Driver != nil {
		described.driver = "driver " + *hardware.Driver
	}
	if hardware.PowerLimitW != nil && d.Basis != sensor.Modelled {
		described.limit = fmt.Sprintf("power limit %g W", *hardware.PowerLimitW)
	}
	return described
}

func (s deviceSet) String() string {
	if len(s.devices) == 1 {
		return s.name + bracketed(s.driver, s.limit)
	}
	return fmt.Sprintf("%d × %s%s", len(s.devices), s.name, bracketed(s.driver, s.limit))
}

func (s deviceSet) accuracyNote() string {
	a := s.devices[0].SensorAccuracy
	if a.Percent == nil {
		return a.Note
	}
	return fmt.Sprintf("%g %%: %s", *a.Percent, a.Note)
}

// period is empty unless all of the devices updated at much the same pace.
func (s deviceSet) period() string {
	const tolerance = 1.1
	first := s.devices[0].UpdatePeriodMS
	for _, d := range s.devices {
		if first == nil || d.UpdatePeriodMS == nil {
			return ""
		}
		ratio := *d.UpdatePeriodMS / *first
		if ratio > tolerance || ratio < 1/tolerance {
			return ""
		}
	}
	return ", with a new value about every " + report.FormatNumber(*first) + " ms"
}

// account is a sentence on how the set's energy was obtained. If that was from a sensor, it ends with detail.
func (s deviceSet) account(detail string) string {
	how := "by integrating its power readings"
	if s.method == energy.Counter {
		how = "from its energy counter"
	}
	source := "read through " + fullcatalog.Title(s.sensor)
	if s.sensor == "import" {
		source = "in a recorded log"
	}
	subject := "The energy of " + s.String()
	if s.devices[0].Kind == sensor.Wall {
		subject = "The energy drawn through " + s.String()
	}
	switch {
	case !s.known:
		return fmt.Sprintf("%s, %s, gave no energy figure.", s, source)
	case s.basis == sensor.Modelled:
		return fmt.Sprintf("%s was modelled, not measured%s.", subject, bracketed(s.devices[0].SensorAccuracy.Note))
	case s.basis == sensor.Simulated:
		return fmt.Sprintf("%s is a simulator's, and describes no real hardware; it was taken %s, %s%s.", subject, how, source, detail)
	}
	return fmt.Sprintf("%s was measured %s, %s%s.", subject, how, source, detail)
}

// leftOut names the error of the sensor or the model that no interval covers, if there is one.
func (s deviceSet) leftOut() string {
	percent := s.devices[0].SensorAccuracy.Percent
	switch {
	case !s.known || s.basis == sensor.Simulated:
		return ""
	case s.basis == sensor.Modelled:
		return "the error of the power model"
	case percent != nil:
		return fmt.Sprintf("the sensor's calibration error (taken as %g %%)", *percent)
	}
	return "the sensor's calibration error (not known)"
}
