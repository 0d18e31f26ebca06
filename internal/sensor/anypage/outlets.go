package anypage

import (
	"net/url"
	"slices"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// An outlet is the labels of one of a wall meter's series of power.
type outlet = map[string]string

// outletDevices takes 0 W for an outlet that is switched off, as long as another draws something.
// A device that draws nothing has no figure. So the outlets that are off at the start are read
// with the first that is on, and count if they are switched on later.
func outletDevices(meter sensor.Address, all []outlet, first page, at *url.URL) (devices []device) {
	groups := groupOutlets(meter, all, first)
	for _, group := range groups {
		d := namedDevice(meter, group[0], at)
		d.read = func(p page) sensor.Reading { return readOutlets(meter, group, all, p) }
		devices = append(devices, d)
	}
	return devices
}

func groupOutlets(meter sensor.Address, all []outlet, p page) (groups [][]outlet) {
	var off []outlet
	for _, o := range all {
		watts := p.outletWatts(meter, o)
		if watts != nil && *watts == 0 {
			off = append(off, o)
			continue
		}
		groups = append(groups, []outlet{o})
	}
	if len(groups) == 0 {
		return [][]outlet{off}
	}
	groups[0] = append(groups[0], off...)
	return groups
}

func readOutlets(meter sensor.Address, group, all []outlet, p page) sensor.Reading {
	isOn := func(o outlet) bool { return positive(p.outletWatts(meter, o)) != nil }
	if !slices.ContainsFunc(all, isOn) {
		return sensor.Reading{}
	}
	sum := 0.0
	for _, o := range group {
		watts := p.outletWatts(meter, o)
		if watts == nil {
			return sensor.Reading{}
		}
		sum += *watts
	}
	return sensor.Reading{Watts: &sum}
}

// outletWatts is nil unless the page has one series for the outlet, with a value.
func (p page) outletWatts(meter sensor.Address, o outlet) *float64 {
	series := p.series(meter.Metric, o)
	if len(series) > 1 {
		return nil
	}
	_, size := table.Unit(meter.Unit)
	return series.value(size)
}
