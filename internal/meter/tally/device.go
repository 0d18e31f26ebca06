package tally

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
)

const (
	// slowSensor is the update period past which a sensor is worth speeding up.
	slowSensor = 500 * time.Millisecond
	// idleTolerance is how far above its baseline a GPU that did no work may be.
	idleTolerance = 1.05
	// unsteadyShare is the baseline's margin, relative to it, that earns a warning.
	unsteadyShare = 0.1
)

const noWindow = "the run ended before anything was measured"

// measureDevice returns the figures of the device at index.
func (t *tally) measureDevice(index int) result.Device {
	d := t.log.Devices[index]
	r := &t.records[index]
	out := result.Device{
		ID: d.ID, Index: d.Index, Host: d.Host, Name: d.Name, Kind: d.Kind, Sensor: d.Sensor, Basis: d.Basis, SensorAccuracy: d.Accuracy,
		Method: r.Method, TotalJ: result.Null(noWindow),
	}
	period := r.Period
	if period > 0 {
		out.UpdatePeriodMS = new(milliseconds(period))
	}
	switch {
	case t.window == nil:
	case r.Err == nil:
		out.TotalJ = result.Known(r.Joules)
		out.UnmeasuredS = &r.Unmeasured
	default:
		out.TotalJ = result.Null(t.explain(index, r.Err, period))
	}
	for _, f := range r.Findings {
		if f.Code == notice.SensorGap && t.pausesExplain(r.Gaps) {
			continue
		}
		t.warnOf(d.Label(), f.Code, ": %s.", f.Message)
	}
	if period > slowSensor && out.TotalJ.Estimate != nil && d.Kind != sensor.Wall {
		t.warnOf(d.Label(), notice.SensorStale, " showed a new reading only every %.1f s, which widens the interval%s.", period.Seconds(), clause(d.SlowFix))
	}
	if d.Basis == sensor.Modelled {
		t.warnOf(d.Label(), notice.Modelled, " is modelled, not measured, as %s. The interval does not cover the model's error.", d.Accuracy.Note)
	}
	out.IdleW = t.idlePower(d, r)
	if out.IdleW.Estimate != nil {
		if busy := cpumodel.Busy(d, out.IdleW.Estimate.Value); busy != "" {
			t.res.Warnings.Add(notice.HostBusy, "%s", busy)
		}
	}
	total := out.TotalJ.Estimate
	idle := out.IdleW.Estimate
	if total != nil && idle != nil && t.worked() &&
		d.Kind == sensor.GPU && total.High/t.window.Seconds() < idleTolerance*idle.High {
		t.warnOf(d.Label(), notice.DeviceIdle, " drew no more than its idle power, and is counted all the same. If the work does not use it, name the cards that it uses%s.",
			t.advise(" with %s", setting.GPUs))
	}
	out.Slices = t.splitCard(d, out, r)
	return out
}

// worked reports whether the window is known to hold some work.
func (t *tally) worked() bool { return t.served() || t.res.ExitStatus != nil }

// explain gives the cause of a missing total, and warns of it.
func (t *tally) explain(index int, err error, period time.Duration) string {
	d := t.log.Devices[index]
	code, cause := notice.SensorUnresolved, ""
	if period == 0 || period > slowSensor {
		code = notice.SensorStale
		cause = d.SlowFix
	}
	for _, f := range t.log.Faults {
		if f.Device == index {
			code = notice.SensorLost
			cause = f.Message
		}
	}
	switch {
	case d.Traits.Recorded:
		code = notice.SensorUnresolved
		cause = t.advise("leave it out with %s, or choose a part that the log covers with %s and %s", setting.GPUs, setting.From, setting.To)
	case code == notice.SensorStale && len(t.records[index].metrics) > 0:
		defer t.warnOf(d.Label(), notice.TelemetryStale, " has telemetry as old as its power readings, which may be from before the run.")
	case code == notice.SensorUnresolved && t.window.Seconds() < steadySeconds:
		cause = t.forSender("measure for longer")
	}
	reason := fmt.Sprintf(" has no energy figure: %v%s", err, clause(cause))
	t.warnOf(d.Label(), code, "%s.", reason)
	return d.Label() + reason
}

func (t *tally) idlePower(d sensor.Device, r *record) result.Figure {
	if i := slices.IndexFunc(t.log.Idle, func(idle journal.Idle) bool { return idle.Device == d.ID }); i >= 0 {
		return result.Known(t.log.Idle[i].Watts)
	}
	if t.log.Baseline == nil && t.passingTraffic() {
		return result.Null("idle power was not yet known; it is learnt when no request is in flight for some seconds")
	}
	if t.log.Baseline == nil {
		return result.Null("no idle baseline was taken" + t.advise("; set one with %s", setting.Baseline))
	}
	if r.IdleErr != nil {
		return result.Null(fmt.Sprintf("%s has no idle figure: %v", d.Label(), t.log.Header.Facts.Names.Spell(r.IdleErr)))
	}
	idle := r.IdleW
	if d.Basis != sensor.Modelled && idle.High-idle.Value > unsteadyShare*idle.Value {
		t.warnOf(d.Label(), notice.BaselineUnsteady, " has an idle power known only to %.0f to %.0f W, so the figures above idle are loose. "+
			"Lengthen %s, and let it rest first if it was in use.", idle.Low, idle.High, cmp.Or(t.advise("%s", setting.Baseline), "the baseline"))
	}
	return result.Known(idle)
}

func clause(s string) string {
	if s == "" {
		return ""
	}
	return "; " + s
}
