package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/chart"
)

type gauge struct {
	metric     sensor.Metric
	name, unit string
}

func gauges() []gauge {
	units := sensor.Units()
	return []gauge{
		{sensor.Utilization, "Utilization", units[sensor.Utilization]},
		{sensor.Temperature, "Temperature", "°C"},
		{sensor.MemoryUsed, "Memory used", units[sensor.MemoryUsed]},
		{sensor.ClockSM, "Clock", units[sensor.ClockSM]},
	}
}

// Metrics is the telemetry that a sketch must have for the page.
func Metrics() (metrics []sensor.Metric) {
	for _, g := range gauges() {
		metrics = append(metrics, g.metric)
	}
	return metrics
}

func (r Run) telemetry() []block {
	t := &table{Title: "Telemetry in the window", Folded: len(r.Energy.Devices) > manyDevices, Columns: []column{words("Device"), words("Basis")}}
	for _, g := range gauges() {
		t.Columns = append(t.Columns, numbers(g.name+", mean", g.unit), numbers(g.name+", most", g.unit))
	}
	t.Columns = append(t.Columns, words("Throttled"))
	observed := false
	for i, d := range r.Energy.Devices {
		if d.Kind != sensor.GPU || i >= len(r.Telemetry) {
			continue
		}
		row := []cell{textCell(d.Label()), textCell(string(d.Basis))}
		for _, g := range gauges() {
			if s := r.Telemetry[i].Metrics[g.metric]; s != nil {
				row = append(row, numberCell(s.Avg), numberCell(s.Max))
				observed = true
			} else {
				row = append(row, unknownCell(unobserved), unknownCell(unobserved))
			}
		}
		t.add(append(row, throttleCell(r.Telemetry[i]))...)
	}
	var drawings []drawing
	for _, g := range gauges() {
		if r.Sketch != nil && slices.ContainsFunc(r.Sketch.Gauges[g.metric], hasReadings) {
			drawings = append(drawings, r.gauge(g))
		}
	}
	if len(t.Rows) > 0 && !observed {
		return []block{{Drawings: drawings}, text("Utilization, temperature, memory and clocks in the window are unknown: %s.", unobserved)}
	}
	return []block{{Drawings: drawings}, tables(t)}
}

const unobserved = "the sensor gave no reading there"

func throttleCell(t figures.Telemetry) cell {
	if t.Throttled == nil {
		return unknownCell("the sensor does not say")
	}
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(t.Throttled)) {
		share := fmt.Sprintf("%.0f", 100*t.Throttled[cause])
		if t.Throttled[cause] < 0.01 {
			share = "under 1"
		}
		causes = append(causes, cause+" "+share+" %")
	}
	if causes == nil {
		return textCell("no")
	}
	return textCell(strings.Join(causes, ", "))
}

func (r Run) gauge(g gauge) drawing {
	c := r.clock(r.Sketch.Whole)
	devices := r.Sketch.Run.Devices
	out := chart.Chart{Title: g.name, X: c.Axis}
	if seconds := r.Window.Seconds; seconds != nil {
		out.Regions = []chart.Region{{To: *seconds / c.unit, Color: chart.Blue}}
	}
	var bands, lines []chart.Mark
	var bases []string
	for i, t := range r.Sketch.Gauges[g.metric] {
		firstGPU := slices.IndexFunc(devices, func(d sensor.Device) bool { return d.Kind == sensor.GPU })
		name := "all GPUs"
		d := devices[firstGPU]
		if t.Device >= 0 {
			name = devices[t.Device].Label()
			d = devices[t.Device]
		}
		if !slices.Contains(bases, string(d.Basis)) {
			bases = append(bases, string(d.Basis))
		}
		if slices.ContainsFunc(devices, func(o sensor.Device) bool { return o.Kind == d.Kind && o.Basis != d.Basis }) {
			name += bracketed(string(d.Basis))
		}
		color := chart.Series(i)
		bands = append(bands, chart.Band{Low: c.points(t.Low), High: c.points(t.High), Color: color, Faint: len(r.Sketch.Gauges[g.metric]) > 1})
		lines = append(lines, chart.Line{Points: c.points(t.Mean), Color: color})
		out.Legend = append(out.Legend, chart.Key{Name: name, Color: color})
	}
	out.Subtitle = "Mean, and lowest to highest reading; " + listed(bases...)
	out.Panels = []chart.Panel{{Height: 130, Y: chart.Axis{Label: g.name + " (" + g.unit + ")", Zero: g.metric != sensor.Temperature}, Marks: append(bands, lines...)}}
	return draw(out, half, "")
}
