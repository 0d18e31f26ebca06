package energy

import (
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file holds a device's counter against its power.

const (
	// leastSkew is the smallest steady disagreement that is looked for, as a share.
	leastSkew = 0.01
	// tolerated is the disagreement that the interval covers without a warning.
	tolerated = 0.03
	// brokenFactor is the disagreement that only a faulty counter explains.
	brokenFactor = 2
)

// A stretch is the mean power over some time, by the counter and by the power reading.
type stretch struct{ counterW, powerW float64 }

func (s stretch) plus(o stretch) stretch {
	return stretch{s.counterW + o.counterW, s.powerW + o.powerW}
}

// skew is the logarithm of their ratio.
func (s stretch) skew() float64 { return math.Log(s.counterW / s.powerW) }

// stretchesOf cuts the time that both measured into stretches of a few updates.
func stretchesOf(counter, power *curve) (stretches []stretch) {
	const updates = 5
	for i := updates; i < len(counter.knots); i += updates {
		from := counter.knots[i-updates].at
		to := counter.knots[i].at
		first := power.lastAt(from)
		last := power.lastAt(to) + 1
		if !power.has(first) || !power.has(last) || power.bridges(first, last) || counter.bridges(i-updates, i) {
			continue
		}
		powerW := (power.joulesAt(to) - power.joulesAt(from)) / (to - from)
		if powerW > 0 {
			stretches = append(stretches, stretch{counter.watts(i-updates, i), powerW})
		}
	}
	return stretches
}

// skewOf is the factor by which a counter steadily differs from power, in the window or not, or 1.
//
// Three stretches in four must differ in the same way, by more than luck explains. The sums
// must bear that out too, and not only over all: power that is sampled in step with a load can
// differ steadily, but not while the card is at its quietest.
func skewOf(counter, power *curve) float64 {
	stretches := stretchesOf(counter, power)
	n := len(stretches)
	if n < 3 {
		return 1
	}
	lowestW := math.Inf(1)
	for _, s := range stretches {
		lowestW = min(lowestW, s.counterW)
	}
	var all, atRest stretch
	var skews []float64
	for _, s := range stretches {
		skews = append(skews, s.skew())
		all = all.plus(s)
		if s.counterW <= idleBand*lowestW {
			atRest = atRest.plus(s)
		}
	}
	slices.Sort(skews)
	median := skews[n/2]
	steady := skews[n/4] > 0 || skews[n-1-n/4] < 0
	// This is how far out one stretch may be. Power that is passed on seldom samples little of it.
	luck := min(1, 0.15*max(1, counter.period/cardPeriod))
	borneOut := min(all.skew()/median, atRest.skew()/median) > 0.5
	if steady && borneOut && math.Abs(median) > leastSkew+luck/float64(n) {
		return math.Exp(median)
	}
	return 1
}

// apart is how far two intervals are from meeting. It is negative if they overlap.
func apart(a, b Estimate) float64 { return max(a.Low-b.High, b.Low-a.High) }

// conflict reports whether two estimates are further apart than the second's bad luck explains.
func conflict(a, b Estimate) bool { return apart(a, b) > b.width()/2+leastSkew*a.Value }

// covering widens e to hold another estimate of the same thing.
func (e Estimate) covering(o Estimate) Estimate {
	return Estimate{e.Value, min(e.Low, o.Low), max(e.High, o.High)}
}

// reconcile settles a conflict between a counter and integrated power. The interval covers both.
func (t *Timeline) reconcile(counter, power Measurement) Measurement {
	c, p := counter.Joules, power.Joules
	serious := apart(c, p) > 2*tolerated*c.Value || math.Abs(t.skew-1) > tolerated
	if t.skew != 1 { // it is surer than the integral of a short window
		p = c.Times(1 / t.skew)
	}
	m, used := counter, "the counter"
	if t.runsLow() || serious && t.traits.Doubtful && power.Method == Integral {
		m, used = power, "power"
	}
	m.Joules = m.Joules.covering(c).covering(p).covering(power.Joules)
	if serious {
		m.Findings.Add(notice.SensorConflict,
			"its counter gives %.1f J but its power integrates to %.1f J; %s is used, and the interval covers both", c.Value, p.Value, used)
	}
	return m
}
