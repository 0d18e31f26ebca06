package energy

import (
	"fmt"
	"math"
)

// This file resolves the edges that nothing is known to be quiet beside: a time
// that is picked in a recorded log or amid a load, and the seam between two pieces.

// interpolate reads the curve at t, and says how far past its ends that is.
func (c *curve) interpolate(t float64, side int) (e edge, beyond float64) {
	n := len(c.knots)
	i := c.stepAt(t)
	e = edge{joules: c.joulesAt(t), anchor: i, watts: c.watts(i, i+1), reach: t}
	if side == closing && t > c.knots[i].at {
		e.anchor++
	}
	return e, max(0, c.knots[0].at-t, t-c.knots[n-1].at)
}

// seamAt resolves the edge between two pieces. It adds no doubt: what one piece gains there, the next loses.
func (c *curve) seamAt(t float64, side int) (edge, error) {
	e, beyond := c.interpolate(t, side)
	if beyond > 0 {
		return e, fmt.Errorf("its readings stood still for too long, %.0f s into the run", t)
	}
	if c.coarse && c.method == Counter {
		// Only one of the pieces may hold the far end of a long step.
		e.joules = c.knots[c.lastAt(t)].joules
	}
	return e, nil
}

// cutAt resolves an edge amid work. It takes the readings as they are, and doubts them by as
// much as power changes within the sensor's delay of t.
//
// But if power is flat outside the window, and a step at t itself would explain the
// readings, then that is taken to be what happened, as it is in a live run. Not so where
// another window abuts, as both would be given the step.
func (c *curve) cutAt(t float64, side int, abuts bool) edge {
	e, beyond := c.interpolate(t, side)
	// A moving mean is placed half its length early, so the last row ends short.
	if beyond > c.delay+c.period || beyond > 0 && c.period > slowestPeriod && !c.coarse {
		e.blind = beyond
	}
	low, high := e.watts, e.watts
	for i := max(c.lastBefore(t-c.delay), 0); i < min(c.firstAfter(t), len(c.knots)-1); i++ {
		low = min(low, c.watts(i, i+1))
		high = max(high, c.watts(i, i+1))
	}
	// Once it is shifted, a moving mean misplaces an eighth of its length of a step.
	doubt := (high - low) * (c.delay - 7*c.smear/8)
	e.less, e.more = doubt, doubt
	e.variance = square(e.watts) * (square(c.knots[e.anchor].sd) + square(besideDrift*beyond))

	i := c.stepAt(t)
	longStep := c.knots[i+1].at-c.knots[i].at > max(outage*c.period, LongGap)
	if c.method == Counter && beyond == 0 && longStep {
		// Nothing says when in that step its energy was drawn.
		earlier := e.joules - c.knots[i].joules
		later := c.knots[i+1].joules - e.joules
		if side == closing {
			earlier, later = later, earlier
		}
		e.more = max(doubt, earlier)
		e.less = max(doubt, later)
		return e
	}
	if abuts {
		return e
	}
	return c.withStepAt(t, side, e, low, high)
}

// withStepAt changes a cut's edge, near which power runs from low to high, if a step at t
// from flat power outside explains the readings.
func (c *curve) withStepAt(t float64, side int, e edge, low, high float64) edge {
	const flatShare = 0.1 // of the change in power at the edge
	showsSteps := (c.lags || !c.coarse) && c.period <= slowestPeriod
	if !showsSteps {
		return e
	}
	outer := c.lastBefore(t)
	if side == closing {
		outer = c.firstAfter(t)
	}
	outside, ok := c.carry(outer, side, t, math.Inf(-1), math.Inf(1))
	flatW := flatShare * (high - low)
	explains := ok && outside.spread <= flatW && math.Abs(outside.joules-e.joules) <= e.more
	if !explains {
		return e
	}
	// The window now holds all of the step, and can only be given too much of it.
	e.joules = outside.joules
	e.watts = outside.watts
	e.variance = outside.variance
	if outside.watts-low < flatW {
		e.more = 0
	} else if high-outside.watts < flatW {
		e.less = 0
	}
	return e
}

// allowForLag widens the closing cut of a window, which holds those joules, to what it would hold if
// the sensor is as late as it may be.
func (c *curve) allowForLag(e edge, w Window, joules float64, l lag) edge {
	if c.guessed {
		l.most = slowestMeter
	}
	if l.most <= c.usualLag()+c.period/2+c.smear {
		return e
	}
	for lag := 0.0; lag <= l.most; lag += c.period / 4 {
		other := c.joulesAt(w.To.Seconds()+lag) - c.joulesAt(w.From.Seconds()+lag)
		// A step's energy may lie anywhere in it.
		blur := l.workW * c.period / 2
		e.less = max(e.less, joules-other+blur)
		e.more = max(e.more, other-joules+blur)
	}
	return e
}

// sameRound is how far apart, in seconds, the rows of a log's devices may begin or end.
const sameRound = 0.1

// endOf is the first or last row of a log, for a window that is all of it. Such a
// window holds what the readings describe, however late they came.
func (c *curve) endOf(t float64, side int) edge {
	i := 0
	if side == closing {
		i = len(c.knots) - 1
	}
	k := c.knots[i]
	watts := c.watts(i, i-side)
	return edge{joules: k.joules + watts*(t-k.latest), variance: square(watts * k.sd), anchor: i, watts: watts, reach: k.at}
}
