package draw

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file is the policy for idle power: it is that of the loaded, warmed device. A baseline
// comes before the work, so it is held against the quiet that follows.

const (
	// RestAfterLoad outlasts the raised power that follows work: about 1.8 s on an RTX 3090.
	RestAfterLoad = 2 * time.Second
	// LongestRest is how much of the quiet after the work is looked at.
	LongestRest = 8 * time.Second
	// A glance tells whether power is back at the baseline. Another level must hold for a stay.
	glance, stay = 450 * time.Millisecond, 3 * time.Second
	// sameLevel is the share by which two looks at one level may differ, and steadyShare and
	// unsteadyShare are the margins of a look that is to replace a baseline, and of a poor one.
	sameLevel, steadyShare, unsteadyShare = 0.01, 0.05, 0.1
	// busyFactor is how many times the later level a baseline must be to have held other work.
	busyFactor = 1.5
	// enoughReadings are sure to show the work, and not only the time before it.
	enoughReadings = 20
)

// restLooks is the last glance and the last stay of the quiet after the work, or nil.
func (m *measuring) restLooks() []energy.Window {
	if m.plan.QuietFrom == nil {
		return nil
	}
	from := *m.plan.QuietFrom
	to := min(m.log.LastReading, from+LongestRest)
	return []energy.Window{{From: max(from, to-glance), To: to}, {From: max(from+RestAfterLoad, to-stay), To: to}}
}

// idlePower is a device's idle power. total is its energy in the window, or nil.
func (m *measuring) idlePower(d sensor.Device, r *scanned, total *energy.Estimate) figures.Figure {
	before := m.baseline(d, r)
	if m.plan.QuietFrom == nil || d.Basis == sensor.Modelled || before.Estimate == nil && !r.busyBefore {
		return before
	}
	quiet := m.log.LastReading - *m.plan.QuietFrom
	latest := cmp.Or(r.QuietW...)
	// So short a quiet mostly shows the work's tail. Only a run that was cut off is doubted for it.
	if quiet < RestAfterLoad && (d.Traits.Recorded || m.log.Baseline == nil && !m.plan.Resting) {
		return before
	}
	if latest != nil && backAt(before.Estimate, *latest) {
		return before
	}
	// No idle power is over the mean of the work, nor therefore over its highest reading.
	most := math.Inf(1)
	if total != nil {
		most = total.High / m.plan.Window.Seconds()
	}
	readings := r.power.Summary()
	if readings != nil && readings.Count >= enoughReadings {
		most = min(most, readings.Max)
	}
	after := r.QuietW[1]
	if after != nil && quiet >= RestAfterLoad+stay && after.High-after.Value <= steadyShare*after.Value {
		switch {
		case after.Low > most*(1+sameLevel) || atWork(d, after.Value, &r.restUse):
			return before // other work has begun
		case !nearerToWork(before.Estimate, after.Value, most, readings):
			return m.settled(d, before.Estimate, *after)
		}
	} else {
		m.IdleOpen = true
	}
	// Nothing says that a log is quiet once its requests end.
	if before.Estimate == nil || latest == nil || d.Traits.Recorded && nearerToWork(before.Estimate, latest.Value, most, readings) {
		return before
	}
	both := reaching(*before.Estimate, min(latest.Value*(1+sameLevel), most))
	return figures.Known(reaching(both, min(latest.Value*(1-sameLevel), both.High)))
}

func backAt(before *energy.Estimate, latest energy.Estimate) bool {
	if before == nil || unsteady(*before) {
		return false
	}
	return latest.Value >= before.Low*(1-sameLevel) && latest.Value <= before.High*(1+sameLevel)
}

// nearerToWork reports whether a level is nearer to the work's highest power than to the baseline.
func nearerToWork(before *energy.Estimate, watts, meanW float64, readings *stats.Summary) bool {
	highest := meanW
	if readings != nil {
		highest = max(highest, readings.Max)
	}
	return before != nil && watts > before.Value && watts > (before.Value+highest)/2
}

func unsteady(watts energy.Estimate) bool { return watts.High-watts.Value > unsteadyShare*watts.Value }

func reaching(e energy.Estimate, watts float64) energy.Estimate {
	return energy.Estimate{Value: e.Value, Low: min(e.Low, watts), High: max(e.High, watts)}
}

// settled is idle power where the device came to rest at another level than its baseline, if it
// had one. A lower level may be that of a model which has been unloaded, as a log's often is.
func (m *measuring) settled(d sensor.Device, before *energy.Estimate, after energy.Estimate) figures.Figure {
	if before == nil {
		return figures.Known(after)
	}
	fell := after.Value < before.Value
	if fell && d.Traits.Recorded {
		return figures.Known(reaching(*before, after.Low))
	}
	if math.Abs(after.Value-before.Value) > unsteadyShare*before.Value {
		m.warnOf(d.Label(), notice.IdleChanged, " rested at %.0f W after the work, and at %.0f W before it. The later is taken as its idle power.", after.Value, before.Value)
	}
	if fell && !unsteady(*before) && before.Value < busyFactor*after.Value {
		return figures.Known(reaching(after, before.High))
	}
	return figures.Known(after)
}

// baseline is the idle power that was known before the work.
func (m *measuring) baseline(d sensor.Device, r *scanned) figures.Figure {
	i := slices.IndexFunc(m.log.Idle, func(idle journal.Idle) bool { return idle.Device == d.ID })
	switch {
	case i >= 0:
		return figures.Known(m.log.Idle[i].Watts)
	case m.log.Baseline == nil && m.log.Header.Facts.PassingTraffic:
		return figures.Null("idle power was not yet known; it is learnt when no request is in flight for some seconds")
	case m.log.Baseline == nil:
		r.busyBefore = m.plan.Resting
		return figures.Null("no idle baseline was taken" + m.advise("; set one with %s", setting.Baseline))
	case r.IdleErr != nil:
		return figures.Null(fmt.Sprintf("%s has no idle figure: %v", d.Label(), m.log.Header.Facts.Names.Spell(r.IdleErr)))
	case atWork(d, r.IdleW.Value, &r.baselineUse):
		r.busyBefore = true
		m.warnOf(d.Label(), notice.BaselineBusy, " was at work during the baseline, at %.0f W, so that is not taken as its idle power. Stop whatever else uses it.", r.IdleW.Value)
		return figures.Null(d.Label() + " was at work during the baseline; stop whatever else uses it")
	}
	return figures.Known(r.IdleW)
}

// atWork reports whether a GPU is plainly busy. Utilization alone does not show it, as an engine
// may spin while it waits. Nor does power, where that is known too: a small card idles at two
// fifths of its limit, and any card may under a limit that has been lowered.
func atWork(d sensor.Device, watts float64, utilization *stats.Sample) bool {
	const busyPercent, raisedShare, fullShare = 50, 0.45, 0.75
	if d.Kind != sensor.GPU {
		return false
	}
	use := utilization.Summary()
	if use == nil {
		return d.PowerLimitW != nil && watts > fullShare**d.PowerLimitW
	}
	return use.Avg >= busyPercent && (d.PowerLimitW == nil || watts > raisedShare**d.PowerLimitW)
}

// warnOfLooseIdle says so if the figures above idle will be loose.
func (m *measuring) warnOfLooseIdle(d sensor.Device, idle energy.Estimate) {
	if m.log.Baseline != nil && d.Basis != sensor.Modelled && unsteady(idle) {
		m.warnOf(d.Label(), notice.BaselineUnsteady, " has an idle power known only to %.0f to %.0f W, so the figures above idle are loose. "+
			"Lengthen %s, and let it rest first if it was in use.", idle.Low, idle.High, cmp.Or(m.advise("%s", setting.Baseline), "the baseline"))
	}
}
