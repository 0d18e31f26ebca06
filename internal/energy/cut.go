package energy

import (
	"fmt"
	"math"
)

// This file resolves the edges that nothing is known to be quiet beside: a time
// that is picked in a recorded log or amid a load, and the seam between two pieces.

// interpolate reads the curve at t, and says how far past its ends that is.
func (c *curve) interpolate(t float64, side int) (e edge, beyond float64, err error) {
	n := len(c.knots)
	if n < 2 {
		return edge{}, 0, errTooFewUpdates
	}
	i := min(max(c.lastAt(t), 0), n-2)
	e = edge{anchor: i, watts: c.watts(i, i+1), reach: t}
	e.joules = c.knots[i].joules + e.watts*(t-c.knots[i].at)
	if side == closing && t > c.knots[i].at {
		e.anchor++
	}
	return e, max(0, c.knots[0].at-t, t-c.knots[n-1].at), nil
}

// seamAt resolves the edge between two pieces. It adds no doubt: what one piece gains there, the next loses.
func (c *curve) seamAt(t float64, side int) (edge, error) {
	e, beyond, err := c.interpolate(t, side)
	if err != nil {
		return e, err
	}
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
func (c *curve) cutAt(t float64, side int, abuts bool) (edge, error) {
	e, beyond, err := c.interpolate(t, side)
	if err != nil {
		return edge{}, err
	}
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

	i := min(max(c.lastAt(t), 0), len(c.knots)-2)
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
		return e, nil
	}
	if abuts {
		return e, nil
	}
	return c.withStepAt(t, side, e, low, high), nil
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
