package anypage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// eachValue, given for a label, makes a device of each of its values.
const eachValue = "*"

// UnitInName is the unit that a metric's name ends with, by Prometheus's convention, or "".
func UnitInName(metric string) string {
	name := strings.TrimSuffix(metric, "_total")
	unit := name[strings.LastIndexAny(name, "_:")+1:]
	if CheckUnit(unit) != nil {
		return ""
	}
	return unit
}

// CheckUnit refuses what is no unit of power or energy.
func CheckUnit(unit string) error {
	const fix = "add unit=W, or mW, kW, J, mJ, uJ, Wh or kWh"
	quantity, _ := table.Unit(unit)
	switch {
	case unit == "":
		return errors.New("its metric's name does not end in a unit; " + fix)
	case quantity != table.Power && quantity != table.Energy, table.MayBeMega(unit):
		return fmt.Errorf("the unit %q is not known; %s", unit, fix)
	}
	return nil
}

// named reads the metric that a user names. It never guesses which series to add up, as a page
// may have a sum beside its parts, or other machines' outlets.
func named(meter sensor.Address) dialect {
	find := func(p page, at *url.URL) (devices []device, err error) {
		if len(p) == 0 {
			return nil, notice.Errorf("the page does not list %s", meter.Metric).Fix("check the metric's name")
		}
		fixed := maps.Clone(meter.Labels)
		maps.DeleteFunc(fixed, func(_, value string) bool { return value == eachValue })
		chosen := p.series(meter.Metric, fixed)
		if len(chosen) == 0 {
			return nil, notice.Errorf("no series of %s has those labels", meter.Metric).Fix("choose from %s", p.differences())
		}
		var all []map[string]string
		for _, sample := range chosen {
			own := map[string]string{}
			for name := range meter.Labels {
				own[name] = sample.Labels[name]
			}
			alike := p.series(meter.Metric, own)
			if len(alike) > 1 {
				return nil, notice.Errorf("%s has %d series, which may overlap", meter.Metric, len(alike)).
					Fix("choose one by adding %s", alike.differences()).Fix("add them all up with LABEL=%s", eachValue)
			}
			all = append(all, own)
		}
		quantity, _ := table.Unit(meter.Unit)
		if meter.Kind == sensor.Wall && quantity == table.Power && len(all) > 1 {
			return outletDevices(meter, all, p, at), nil
		}
		for _, own := range all {
			devices = append(devices, namedDevice(meter, own, at))
		}
		return devices, nil
	}
	return dialect{wants: func(metric string) bool { return metric == meter.Metric }, find: find}
}

func namedDevice(meter sensor.Address, labels map[string]string, at *url.URL) device {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		values = append(values, labels[name])
	}
	index := strings.Join(values, " ")
	d := sensor.Device{
		ID:       strings.TrimSpace(fmt.Sprintf("%s%s/%s %s", at.Host, queryMark(at), meter.Metric, index)),
		Index:    index,
		Host:     at.Hostname(),
		Name:     meter.Metric,
		Kind:     meter.Kind,
		Basis:    sensor.Measured,
		Accuracy: sensor.Accuracy{Note: "the accuracy of what is behind this metric is not known"},
		Traits:   energy.Traits{Rounded: meter.Kind == sensor.Wall},
		SlowFix:  "have its exporter refresh more often, or measure for longer",
	}
	quantity, size := table.Unit(meter.Unit)
	read := func(p page) sensor.Reading {
		series := p.series(meter.Metric, labels)
		if len(series) > 1 { // another has come, and either may be the one
			return sensor.Reading{}
		}
		if quantity == table.Energy {
			return sensor.Reading{Joules: series.value(size)}
		}
		return sensor.Reading{Watts: positive(series.value(size))}
	}
	return device{Device: d, read: read}
}

// queryMark tells apart the pages of one host, such as /probe?target=plug1, and shows no key.
func queryMark(at *url.URL) string {
	if at.Path == "/metrics" && at.RawQuery == "" {
		return ""
	}
	return fmt.Sprintf("/%.4x", sha256.Sum256([]byte(at.RequestURI())))
}

// differences spells each series by the labels in which they are not all alike.
func (p page) differences() string {
	var choices []string
	for _, sample := range p {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(sample.Labels)) {
			value := sample.Labels[name]
			if len(p) == 1 || len(p.series(sample.Name, map[string]string{name: value})) < len(p) {
				pairs = append(pairs, name+"="+value)
			}
		}
		choices = append(choices, strings.Join(pairs, ","))
	}
	return notice.SomeOf(choices)
}
