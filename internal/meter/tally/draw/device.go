package draw

import (
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
)

const (
	// SlowSensor is the update period past which a sensor is worth speeding up.
	SlowSensor = 500 * time.Millisecond
	// idleTolerance is how far above its baseline a GPU that did no work may be.
	idleTolerance = 1.05
)

const noWindow = "the run ended before anything was measured"

// measureTotal returns the energy of the device at index, and how it was read.
func (m *measuring) measureTotal(index int) figures.Device {
	d := m.log.Devices[index]
	r := &m.scanned[index]
	out := figures.Device{
		ID: d.ID, Index: d.Index, Host: d.Host, Name: d.Name, Kind: d.Kind, Sensor: d.Sensor, Basis: d.Basis, SensorAccuracy: d.Accuracy,
		Scope: d.Scope, Method: r.Method, TotalJ: figures.Null(noWindow),
	}
	period := r.Period
	if period > 0 {
		out.UpdatePeriodMS = new(float64(period) / float64(time.Millisecond))
	}
	switch {
	case m.plan.Window == nil:
	case r.Err == nil:
		out.TotalJ = figures.Known(r.Joules)
		out.UnmeasuredS = new(r.Unmeasured)
	default:
		out.TotalJ = figures.Null(m.explain(index, r.Err, period))
	}
	for _, f := range r.Findings {
		if f.Code == notice.SensorGap && m.pausesExplain(r.Gaps) {
			continue
		}
		m.warnOf(d.Label(), f.Code, ": %s.", f.Message)
	}
	if period > SlowSensor && out.TotalJ.Estimate != nil && d.Kind != sensor.Wall {
		m.warnOf(d.Label(), notice.SensorStale, " showed a new reading only every %.1f s, which widens the interval%s.", period.Seconds(), clause(d.SlowFix))
	}
	if d.Basis == sensor.Modelled {
		m.warnOf(d.Label(), notice.Modelled, " is modelled, not measured, as %s. The interval does not cover the model's error.", d.Accuracy.Note)
	}
	return out
}

// measureDevice adds the figures that rest on its idle power.
func (m *measuring) measureDevice(index int) figures.Device {
	d := m.log.Devices[index]
	r := &m.scanned[index]
	out := m.measureTotal(index)
	out.IdleW = m.idlePower(d, r, out.TotalJ.Estimate)
	if out.IdleW.Estimate != nil {
		m.warnOfLooseIdle(d, *out.IdleW.Estimate)
		busy := cpumodel.Busy(d, out.IdleW.Estimate.Value)
		if busy != "" {
			m.Warnings.Add(notice.HostBusy, "%s", busy)
		}
	}
	total := out.TotalJ.Estimate
	idle := out.IdleW.Estimate
	drewIdle := total != nil && idle != nil && total.High/m.plan.Window.Seconds() < idleTolerance*idle.High
	if drewIdle && d.Kind == sensor.GPU && m.plan.Worked {
		m.warnOf(d.Label(), notice.DeviceIdle, " drew no more than its idle power, and is counted all the same. If the work does not use it, name the cards that it uses%s.",
			m.advise(" with %s", setting.GPUs))
	}
	out.Slices = m.splitCard(d, out, r)
	return out
}

// Unasked reports whether a gap in a sensor's readings is mostly a pause of wattmark's own.
func Unasked(log *journal.Sensed, gap energy.Window) bool { return log.PausedFor(0.5, gap) }

// pausesExplain reports whether a sensor has gaps only where nobody asked it.
func (m *measuring) pausesExplain(gaps []energy.Window) bool {
	asked := func(gap energy.Window) bool { return !Unasked(m.log, gap) }
	return len(gaps) > 0 && !slices.ContainsFunc(gaps, asked)
}

// explain gives the cause of a missing total, and warns of it.
func (m *measuring) explain(index int, err error, period time.Duration) string {
	d := m.log.Devices[index]
	code, cause := notice.SensorUnresolved, ""
	if period == 0 || period > SlowSensor {
		code = notice.SensorStale
		cause = d.SlowFix
	}
	for _, f := range m.log.Faults {
		if f.Device == index {
			code = notice.SensorLost
			cause = f.Message
		}
	}
	switch {
	case d.Traits.Recorded:
		code = notice.SensorUnresolved
		cause = m.advise("leave it out with %s, or choose a part that the log covers with %s and %s", setting.GPUs, setting.From, setting.To)
	case code == notice.SensorStale && len(m.scanned[index].metrics) > 0:
		defer m.warnOf(d.Label(), notice.TelemetryStale, " has telemetry as old as its power readings, which may be from before the run.")
	case code == notice.SensorUnresolved && m.plan.Window.Seconds() < SteadySeconds && !m.log.Header.Facts.PassingTraffic:
		cause = "measure for longer"
	}
	reason := fmt.Sprintf(" has no energy figure: %v%s", err, clause(cause))
	m.warnOf(d.Label(), code, "%s.", reason)
	return d.Label() + reason
}

func clause(s string) string {
	if s == "" {
		return ""
	}
	return "; " + s
}
