package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// This file makes a device of what a row says about it.

func (c *copier) describe(key trackKey, row table.Row) sensor.Device {
	l := c.log
	ch := c.log.channels[key.channel]
	kind := l.kindOf(ch, row)
	cell := func(meaning string) string {
		text := row.Cell(l.columns.at(meaning))
		if !table.Missing(text) {
			return strings.Clone(text[:min(len(text), 100)])
		}
		return ""
	}
	d := sensor.Device{
		Name:  cmp.Or(cell(isModel), map[sensor.Kind]string{sensor.Wall: "a wall meter"}[kind], strings.ToUpper(string(kind))),
		Basis: sensor.Measured, Accuracy: sensor.Accuracy{Note: "the log does not say how accurate its meter is"},
	}
	switch {
	case kind == sensor.GPU && l.logger.vendor == sensor.NVIDIA:
		d = sensor.NVIDIACard("", cell(isModel), ch.power == nil || ch.power.name == smi.Instant || ch.power.name == "powinst")
	case kind == sensor.GPU && l.logger.vendor == sensor.AMD:
		d.Name = cmp.Or(cell(isModel), "AMD GPU")
		d.Vendor = sensor.AMD
		d.Traits = energy.Traits{Period: sensor.NVIDIAPeriod, Sensing: energy.SensesUnsure, Doubtful: true}
	case kind == sensor.GPU:
		d.Traits = energy.Traits{Period: sensor.NVIDIAPeriod, Sensing: energy.SensesUnsure}
	}
	d.Kind = kind
	d.Sensor = sensorName
	d.Host = cell(isHost)
	d.Driver = cell(isDriver)
	d.Index = l.index(row)
	d.Traits.Recorded = true
	d.AddBus(cell(isBus))
	if ch.energy != nil {
		d.Traits.ResolutionJ = ch.energy.resolution()
	}
	basis := sensor.Basis(strings.ToLower(cell(isBasis)))
	if basis == sensor.Modelled || basis == sensor.Simulated {
		d.Basis = basis
		d.Accuracy = sensor.Accuracy{Note: "the log says that its readings are " + string(basis)}
	}
	d.ID = cell(isUUID)
	if strings.HasPrefix(d.Index, "GPU-") {
		d.ID = d.Index
		d.Index = ""
	}
	switch {
	case len(l.channels) > 1:
		title := cmp.Or(ch.main().name, strconv.Itoa(key.channel))
		d.Index = strings.TrimSpace(cmp.Or(d.Index, d.ID) + " " + title)
		d.ID = ""
		if l.rhythm.devices > 1 {
			d.Index = fmt.Sprint(key.turn, " ", d.Index)
		}
	case d.Index == "" && d.ID == "" && (l.rhythm.devices > 1 || kind == sensor.GPU):
		d.Index = cmp.Or(cell(isBus), strconv.Itoa(key.turn))
	}
	if d.ID == "" {
		// Only a UUID may make one device of rows that differ in any other of their names.
		d.ID = cmp.Or(d.Host, "log") + "/" + string(kind) + d.Index
		if slices.ContainsFunc(c.seen, func(t *track) bool { return t.device.ID == d.ID }) {
			d.ID += fmt.Sprint("#", len(c.seen))
		}
	}
	if limit, ok := c.state(row).Metrics[sensor.PowerLimit]; ok {
		d.PowerLimitW = &limit
	}
	return d
}

// index is the row's number for its device, or else all its names for it.
func (l *powerLog) index(row table.Row) string {
	var names []string
	for _, c := range l.columns.with(isDevice) {
		cell := row.Cell(c.at)
		cell = strings.Clone(cell[:min(len(cell), 100)])
		if strings.HasSuffix(c.name, "index") {
			return cell
		}
		if l.logger.known() {
			cell = strings.TrimPrefix(strings.TrimPrefix(cell, "card"), "GPU ")
		}
		if !table.Missing(cell) {
			names = append(names, cell)
		}
	}
	return strings.Join(names, "/")
}
