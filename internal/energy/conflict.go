package energy

import (
	"fmt"
	"math"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file holds a device's counter against its power.

const (
	// leastSkew is the smallest steady disagreement that is looked for, as a share.
	leastSkew = 0.01
	// tolerated is the disagreement that the interval covers without a warning.
	tolerated = 0.03
	// brokenFactor is the disagreement that only a faulty counter explains.
	brokenFactor = 2
	// longestQuietStep is the seconds between two readings beyond which whole requests fit there.
	// Both may then show rest, and a counter that is above them is right.
	longestQuietStep = 2
)

// A stretch is the mean power over some time, by the counter and by the power reading.
type stretch struct{ counterW, powerW float64 }

// stretchesOf cuts the time that both measured into stretches of half a second, or of one update.
func stretchesOf(counter, power *curve) (stretches []stretch) {
	updates := max(1, int(math.Round(0.5/counter.period)))
	for i := updates; i < len(counter.knots); i += updates {
		from := counter.knots[i-updates].at
		to := counter.knots[i].at
		first := power.lastAt(from)
		last := power.lastAt(to) + 1
		if !power.has(first) || !power.has(last) || power.bridges(first, last) || counter.bridges(i-updates, i) {
			continue
		}
		s := stretch{counter.watts(i-updates, i), (power.joulesAt(to) - power.joulesAt(from)) / (to - from)}
		if s.counterW > 0 && s.powerW > 0 {
			stretches = append(stretches, s)
		}
	}
	return stretches
}

// skewOf is the factor by which a counter steadily differs from power, in the window or not, or 1.
// lowAtRest reports a counter that is well under power at rest, though not under load.
//
// It is judged where the card is quietest, as sampled power may miss or overstate a load.
func skewOf(counter, power *curve) (skew float64, lowAtRest bool) {
	stretches := stretchesOf(counter, power)
	lowest := stretch{math.Inf(1), math.Inf(1)}
	for _, s := range stretches {
		lowest = stretch{min(lowest.counterW, s.counterW), min(lowest.powerW, s.powerW)}
	}
	// A coarse counter's lowest stretch is low by up to a step.
	restingW := idleBand*lowest.counterW + counter.stepJ/max(0.5, counter.period)
	var all, resting []float64 // logarithms of the ratio
	for _, s := range stretches {
		all = append(all, math.Log(s.counterW/s.powerW))
		if s.counterW <= restingW && s.powerW <= idleBand*lowest.powerW {
			resting = append(resting, math.Log(s.counterW/s.powerW))
		}
	}
	if len(resting) == 0 {
		return 1, false
	}
	atRest := stats.Summarize(resting).Avg
	if atRest > 0 && counter.period > longestQuietStep {
		return 1, false
	}
	luck := math.Log(idleBand) + counter.stepJ/lowest.counterW
	if len(resting) >= 3 {
		luck = 1.5 * stats.MeanMargin(resting)
	}
	if math.Abs(atRest) <= leastSkew+luck {
		return 1, false
	}
	overall := stats.Summarize(all).P50
	switch {
	case overall/atRest < 0.5:
		return 1, atRest < -2*tolerated
	case overall/atRest > 2:
		return math.Exp(atRest), false
	}
	return math.Exp(overall), false
}

// apart is how far two intervals are from meeting. It is negative if they overlap.
func apart(a, b Estimate) float64 { return max(a.Low-b.High, b.Low-a.High) }

// conflict reports whether two estimates are further apart than the second's bad luck explains.
func conflict(a, b Estimate) bool { return apart(a, b) > b.width()/2+leastSkew*a.Value }

// covering widens e to hold another estimate of the same thing.
func (e Estimate) covering(o Estimate) Estimate {
	return Estimate{e.Value, min(e.Low, o.Low), max(e.High, o.High)}
}

// broken reports whether the counter is so far out that it says nothing.
func (t *Timeline) broken() bool { return max(t.skew, 1/t.skew) > brokenFactor }

// runsLow reports whether the counter loses energy, as some do each time that they are read.
func (t *Timeline) runsLow() bool { return t.skew < 1-tolerated || t.lowAtRest }

func (t *Timeline) counterFault() string {
	if t.lowAtRest {
		return "its counter runs below its power reading at rest, and is taken to be faulty"
	}
	return fmt.Sprintf("its counter runs at %.3g times its power reading, and is taken to be faulty", t.skew)
}

func (t *Timeline) agree(counter, power Measurement) bool {
	return t.skew == 1 && !t.lowAtRest && !conflict(counter.Joules, power.Joules)
}

// reconcile chooses between a counter and integrated power. In a conflict the interval covers both.
// A counter that is well under power is not believed, as reading it can make it lose energy.
func (t *Timeline) reconcile(counter, power Measurement) Measurement {
	c, p := counter.Joules, power.Joules
	if t.agree(counter, power) {
		if t.counter.stepJ > fineStepJ && p.width() < c.width() {
			return power
		}
		return counter
	}
	serious := apart(c, p) > 2*tolerated*c.Value || math.Abs(t.skew-1) > tolerated || t.lowAtRest
	if t.skew != 1 { // it is surer than the integral of a short window
		p = c.Times(1 / t.skew)
	}
	m, used := counter, "the counter"
	if t.runsLow() || serious && (t.traits.Doubtful || c.Value < p.Value) && power.Method == Integral {
		m, used = power, "power"
	}
	m.Joules = m.Joules.covering(c).covering(p).covering(power.Joules)
	if t.lowAtRest {
		m.Findings.Add(notice.SensorConflict, "%s; power is used, and the intervals cover both", t.counterFault())
	} else if serious {
		m.Findings.Add(notice.SensorConflict,
			"its counter gives %.1f J but its power integrates to %.1f J; %s is used, and the interval covers both", c.Value, p.Value, used)
	}
	return m
}
