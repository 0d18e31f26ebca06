package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/sensor"
)

type gauge struct {
	metric sensor.Metric
	name   string
}

// telemetry shows GenAI-Perf's three groups, and a fourth, with a row for each GPU.
func (s *summary) telemetry() {
	for _, group := range []struct {
		title  string
		gauges []gauge
	}{
		{"Power", []gauge{{sensor.Power, "usage"}, {sensor.PowerLimit, "limit"}, {sensor.Energy, "energy of this run"}}},
		{"Memory", []gauge{{sensor.MemoryUsed, "used"}, {sensor.MemoryTotal, "total"}}},
		{"Utilization", []gauge{{sensor.Utilization, "GPU"}, {sensor.SMUtilization, "multiprocessors"}, {sensor.CopyUtilization, "memory"}}},
		{"Temperature and clock", []gauge{{sensor.Temperature, "GPU"}, {sensor.ClockSM, "multiprocessors"}}},
	} {
		rows := [][]string{{group.title, "avg", "min", "max", "p99", "p90", "p75"}}
		for i, d := range s.r.Energy.Devices {
			if d.Kind != sensor.GPU || i >= len(s.r.Telemetry) {
				continue
			}
			rows = append(rows, []string{"  " + Printable(d.Label())})
			for _, g := range group.gauges {
				rows = append(rows, g.cells(s.r.Telemetry[i]))
			}
		}
		if len(rows) > 1 {
			s.table(rows)
		}
	}
	for i, t := range s.r.Telemetry {
		var reasons []string
		for _, reason := range slices.Sorted(maps.Keys(t.Throttled)) {
			reasons = append(reasons, fmt.Sprintf("%s %.0f %%", reason, 100*t.Throttled[reason]))
		}
		if len(reasons) > 0 && i < len(s.r.Energy.Devices) {
			s.prose("  ", s.r.Energy.Devices[i].Label()+" was throttled: "+strings.Join(reasons, ", ")+" of the window.")
		}
	}
}

func (g gauge) cells(t figures.Telemetry) []string {
	name := fmt.Sprintf("    %s (%s)", g.name, sensor.Units()[g.metric])
	v := t.Metrics[g.metric]
	switch {
	case v == nil:
		return []string{name, unknown}
	case g.metric == sensor.Energy:
		return []string{name, FormatFixed(v.Avg, 1)}
	}
	cells := []string{name}
	for _, value := range []float64{v.Avg, v.Min, v.Max, v.P99, v.P90, v.P75} {
		cells = append(cells, FormatFixed(value, 1))
	}
	return cells
}
