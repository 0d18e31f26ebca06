package tally

import (
	"cmp"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

const (
	// slowSensor is the update period past which a sensor is worth speeding up.
	slowSensor = 500 * time.Millisecond
	// idleTolerance is how far above its baseline a GPU that did no work may be.
	idleTolerance = 1.05
	// unsteadyShare is the baseline's margin, relative to it, that earns a warning.
	unsteadyShare = 0.1
)

// Timeline assembles one device's readings for the arithmetic.
func Timeline(device sensor.Device, readings []journal.Reading) *energy.Timeline {
	return energy.NewTimeline(
		samples(readings, func(r journal.Reading) *float64 { return r.Joules }),
		samples(readings, func(r journal.Reading) *float64 { return r.Watts }),
		device.Traits)
}

// samples picks out one quantity. Polls that lacked it were no polls of it.
func samples(readings []journal.Reading, value func(journal.Reading) *float64) []energy.Sample {
	var out []energy.Sample
	var since time.Duration
	missed := false
	for _, r := range readings {
		if !missed {
			since = r.Since
		}
		v := value(r)
		if missed = v == nil; !missed {
			out = append(out, energy.Sample{Since: since, At: r.At, Value: *v})
		}
	}
	return out
}

const noWindow = "the run ended before anything was measured"

// measureDevice returns the figures of the device at index and, with a total, its trace.
func (t *tally) measureDevice(index int, readings []journal.Reading) (result.Device, energy.Trace) {
	d := t.log.Devices[index]
	timeline := Timeline(d, readings)
	out := result.Device{
		ID: d.ID, Index: d.Index, Host: d.Host, Name: d.Name, Kind: d.Kind, Sensor: d.Sensor, Basis: d.Basis, SensorAccuracy: d.Accuracy,
		Method: timeline.Method(), TotalJ: result.Null(noWindow),
	}
	period := timeline.Period()
	if period > 0 {
		out.UpdatePeriodMS = new(milliseconds(period))
	}
	var m energy.Measurement
	if t.window != nil {
		var err error
		if m, err = timeline.Energy(*t.window); err == nil {
			out.TotalJ, out.Method = result.Known(m.Joules), m.Method
		} else {
			out.TotalJ = result.Null(t.explain(index, err, period))
		}
	}
	for _, f := range m.Findings {
		t.warn(f.Code, "%s: %s.", label(d), f.Detail)
	}
	if period > slowSensor && out.TotalJ.Estimate != nil {
		t.warn("sensor_stale", "%s showed a new reading only every %.1f s, which widens the interval%s.", label(d), period.Seconds(), clause(d.SlowFix))
	}
	if d.Basis == sensor.Modelled {
		t.warn("modelled", "%s is modelled, not measured, as %s. The interval does not cover the model's error.", label(d), d.Accuracy.Note)
	}
	out.IdleW = t.idlePower(d, timeline, out.Method)
	if total, idle := out.TotalJ.Estimate, out.IdleW.Estimate; total != nil && idle != nil && t.res.Requests.OK > 0 &&
		d.Kind == sensor.GPU && total.High/t.window.Seconds() < idleTolerance*idle.High {
		t.warn("device_idle", "%s drew no more than its idle power, and is counted all the same. If the server does not use it, name the cards that it uses with --gpus.", label(d))
	}
	return out, m.Trace
}

// explain gives the cause of a missing total, and warns of it.
func (t *tally) explain(index int, err error, period time.Duration) string {
	d := t.log.Devices[index]
	code, cause := "sensor_unresolved", ""
	if period == 0 || period > slowSensor {
		code, cause = "sensor_stale", d.SlowFix
	}
	for _, f := range t.log.Faults {
		if f.Device == index {
			code, cause = "sensor_lost", f.Message
		}
	}
	if code == "sensor_unresolved" && t.window.Seconds() < steadySeconds {
		cause = "measure for longer"
	}
	reason := fmt.Sprintf("%s has no energy figure: %v%s", label(d), err, clause(cause))
	t.warn(code, "%s.", reason)
	return reason
}

func (t *tally) idlePower(d sensor.Device, timeline *energy.Timeline, method energy.Method) result.Figure {
	b := t.log.Baseline
	if b == nil {
		return result.Null("no idle baseline was taken; set one with --baseline")
	}
	idle, err := timeline.Idle(energy.Window{From: b.From, To: b.To}, method)
	if err != nil {
		return result.Null(fmt.Sprintf("%s has no idle figure: %v", label(d), err))
	}
	if d.Basis != sensor.Modelled && idle.High-idle.Value > unsteadyShare*idle.Value {
		t.warn("baseline_unsteady", "%s has an idle power known only to %.0f to %.0f W, so the figures above idle are loose. "+
			"Lengthen --baseline, and let it rest first if it was in use.", label(d), idle.Low, idle.High)
	}
	return result.Known(idle)
}

// telemetry gives no statistics for readings that gave no energy: they may be stale.
func (t *tally) telemetry(d result.Device, readings []journal.Reading) result.Telemetry {
	out := result.Telemetry{ID: d.ID, Metrics: map[string]*stats.Summary{}}
	if d.Kind == sensor.GPU {
		var watts []float64
		for _, r := range readings {
			if w := t.window; d.TotalJ.Estimate != nil && r.Watts != nil && r.At >= w.From && r.At <= w.To {
				watts = append(watts, *r.Watts)
			}
		}
		out.Metrics[result.PowerMetric] = stats.Summarize(watts)
	}
	return out
}

func label(d sensor.Device) string {
	if d.Kind == sensor.GPU {
		return fmt.Sprintf("GPU %s on %s", cmp.Or(d.Index, d.ID), d.Host)
	}
	return "The CPU of " + d.Host
}

func clause(s string) string {
	if s == "" {
		return ""
	}
	return "; " + s
}
