package genaiperf

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

type gauge struct {
	metric sensor.Metric
	unit   string
}

// gauges is in GenAI-Perf's order, with its labels. Its throttle durations say "us"
// over the driver's nanoseconds; both are kept, as scripts allow for that already.
func gauges() (all []gauge) {
	add := func(unit string, metrics ...sensor.Metric) {
		for _, m := range metrics {
			all = append(all, gauge{m, unit})
		}
	}
	add("W", sensor.Power, sensor.PowerLimit)
	add("MJ", sensor.Energy)
	add("GB", sensor.MemoryTotal, sensor.MemoryUsed, sensor.MemoryFree)
	add("%", sensor.Utilization, sensor.SMUtilization, sensor.CopyUtilization, sensor.Encoder, sensor.Decoder)
	add("MHz", sensor.ClockSM, sensor.ClockMemory)
	add("C", sensor.Temperature, sensor.MemoryTemperature)
	add("errors", sensor.SingleBitVolatile, sensor.DoubleBitVolatile, sensor.SingleBitLifetime, sensor.DoubleBitLifetime, sensor.LastXID)
	add("us", sensor.PowerThrottled, sensor.ThermalThrottled)
	add("pages", sensor.RetiredSingleBit, sensor.RetiredDoubleBit)
	add("errors", sensor.NVLinkFlitErrors, sensor.NVLinkDataErrors)
	add("KB/s", sensor.PCIeTransmit, sensor.PCIeReceive)
	add("retries", sensor.PCIeReplays)
	return all
}

// constant says that only a metric's mean is exported.
func constant(m sensor.Metric) bool { return m == sensor.PowerLimit || m == sensor.MemoryTotal }

// A gpu is one card's telemetry in the window.
type gpu struct {
	key     string
	device  sensor.Device
	metrics map[sensor.Metric]Summary
}

type telemetry []gpu

// readTelemetry holds the values of one card at a time.
func readTelemetry(run *result.Run) (t telemetry, err error) {
	taken := map[string]bool{"": true, "unit": true}
	for i, d := range run.Log.Devices {
		if d.Kind != sensor.GPU || run.Result.Window.Seconds == nil {
			continue
		}
		// Every exporter has a GPU 0, and two cards' values are not one card's.
		g := gpu{device: d}
		index := cmp.Or(d.Index, d.ID)
		g.key = index
		if taken[g.key] && d.Host != "" {
			g.key = d.Host + ":" + index
		}
		if taken[g.key] {
			g.key = d.ID
		}
		taken[g.key] = true
		g.metrics, err = readGPU(run, i)
		if err != nil {
			return nil, err
		}
		if len(g.metrics) > 0 {
			t = append(t, g)
		}
	}
	return t, nil
}

func readGPU(run *result.Run, device int) (map[sensor.Metric]Summary, error) {
	const joulesPerMJ = 1e6
	columns := map[sensor.Metric][]float64{}
	times := map[sensor.Metric][]time.Duration{}
	add := func(of int, at time.Duration, m sensor.Metric, v float64) {
		if of == device && at >= run.Origin && (at-run.Origin).Seconds() <= *run.Result.Window.Seconds && observed(v) {
			columns[m] = append(columns[m], v)
			times[m] = append(times[m], at)
		}
	}
	err := run.Log.States.Each(func(s journal.State) error {
		for m, v := range s.Metrics {
			add(s.Device, s.At, m, v)
		}
		return nil
	})
	if err == nil {
		err = run.Log.Readings.Each(func(r journal.Reading) error {
			add(r.Device, r.At, sensor.Power, orNaN(r.Watts))
			add(r.Device, r.At, sensor.Energy, orNaN(r.Joules)/joulesPerMJ)
			return nil
		})
	}
	metrics := map[sensor.Metric]Summary{}
	for m, column := range columns {
		least := slices.Min(column)
		most := slices.Max(column)
		if m == sensor.Power || m == sensor.Energy {
			column = evenly(column, times[m])
		}
		metrics[m] = Summarize(column)
		metrics[m]["min"], metrics[m]["max"] = least, most
		if constant(m) {
			metrics[m] = single(metrics[m]["avg"])
		}
	}
	return metrics, err
}

// evenly gives the values that were in force at as many evenly spaced times, as a scraper
// would have seen them. Readings are kept when they change, so they crowd where a card is busy.
func evenly(values []float64, times []time.Duration) []float64 {
	n := len(values)
	even := make([]float64, n)
	span := float64(times[n-1] - times[0])
	latest := 0
	for i := range even {
		at := times[0] + time.Duration(math.Round(span*float64(i)/float64(max(n-1, 1))))
		for latest+1 < n && times[latest+1] <= at {
			latest++
		}
		even[i] = values[latest]
	}
	return even
}

func (t telemetry) object() (o object) {
	for _, gauge := range gauges() {
		cards := object{{"unit", gauge.unit}}
		for _, g := range t {
			s := g.metrics[gauge.metric]
			if s != nil {
				cards = append(cards, member{g.key, s.object()})
			}
		}
		if len(cards) > 1 {
			o = append(o, member{string(gauge.metric), cards})
		}
	}
	return o
}

func (t telemetry) sections() [][][]string {
	if t == nil {
		return nil
	}
	varying := [][]string{header("Metric", "GPU")}
	constants := [][]string{{"Metric", "GPU", "Value"}}
	for _, gauge := range gauges() {
		for _, g := range t {
			s := g.metrics[gauge.metric]
			name := title(string(gauge.metric), gauge.unit)
			switch {
			case s == nil:
			case constant(gauge.metric):
				constants = append(constants, []string{name, report.CSVText(g.key), fixed(s["avg"])})
			default:
				varying = append(varying, s.row(name, report.CSVText(g.key)))
			}
		}
	}
	return [][][]string{varying, constants, t.bases()}
}

// bases is a section of our own, there only if a card's values are not measurements.
func (t telemetry) bases() [][]string {
	rows := [][]string{{"GPU", "Basis"}}
	for _, g := range t {
		row := []string{report.CSVText(g.key), report.CSVText(string(g.device.Basis))}
		if g.device.Basis != sensor.Measured && !slices.ContainsFunc(rows, func(r []string) bool { return slices.Equal(r, row) }) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return rows
}
