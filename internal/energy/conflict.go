package energy

import "github.com/wattmark/wattmark/internal/notice"

// This file holds a device's counter against its power.

const (
	// tolerated is how far apart, beyond their intervals, a counter and integrated
	// power may be: twice the 5 % that NVIDIA states for a power reading.
	tolerated = 0.10
	// brokenFactor is the disagreement that only a counter in the wrong unit explains.
	brokenFactor = 2
)

// An overlap is what a counter and integrated power say of the time that both measured.
type overlap struct {
	countedJ, integratedJ float64
	seconds               float64
	// These are the seconds in which the counter was further than tolerated from power.
	above, below float64
}

func overlapOf(counter, power *curve) (o overlap) {
	j := 1
	for i := 1; i < len(counter.knots); i++ {
		for ; j < len(power.knots); j++ {
			from := max(counter.knots[i-1].at, power.knots[j-1].at)
			to := min(counter.knots[i].at, power.knots[j].at)
			if to > from && !counter.knots[i].bridged && !power.knots[j].bridged {
				o.add(to-from, counter.watts(i-1, i), power.watts(j-1, j))
			}
			if power.knots[j].at > counter.knots[i].at {
				break
			}
		}
	}
	return o
}

func (o *overlap) add(seconds, counterW, powerW float64) {
	o.countedJ += counterW * seconds
	o.integratedJ += powerW * seconds
	o.seconds += seconds
	if counterW > (1+tolerated)*powerW {
		o.above += seconds
	} else if counterW < (1-tolerated)*powerW {
		o.below += seconds
	}
}

// scaleErrors compares a counter with integrated power over all the time that both
// measured, in the window or not. It returns their ratio as broken if that shows the
// counter to be so, and as skew if it is smaller but holds at most moments; else 0.
//
// Totals alone cannot show that: power sampled in step with a periodic load can
// miss most of it. Such aliasing cannot move the lowest power, so that must be out
// by brokenFactor too.
func scaleErrors(counter, power *curve) (broken, skew float64) {
	o := overlapOf(counter, power)
	ratio := o.countedJ / o.integratedJ
	apart := func(a, b float64) bool { return min(a, b) > 0 && max(a, b) > brokenFactor*min(a, b) }
	counterFloor, _ := counter.powerRange()
	powerFloor, _ := power.powerRange()
	if apart(o.countedJ, o.integratedJ) && apart(counterFloor, powerFloor) {
		return ratio, 0
	}
	most := 2 * o.seconds / 3
	runsHigh := ratio > 1+tolerated && o.above > most
	runsLow := ratio < 1-tolerated && o.below > most
	if runsHigh || runsLow {
		return 0, ratio
	}
	return 0, 0
}

// reconcile keeps the counter unless it conflicts with integrated power and is
// doubtful. In a conflict the interval covers both.
func reconcile(counter, power Measurement, skew float64, doubtful bool) Measurement {
	c, p := counter.Joules, power.Joules
	if skew != 0 { // it is surer than the integral of a short window
		p = c.Times(1 / skew)
	} else if max(c.Low-p.High, p.Low-c.High) <= tolerated*c.Value {
		return counter
	}
	m, used := counter, "the counter"
	if doubtful {
		m, used = power, "power"
	}
	m.Joules.Low = min(c.Low, p.Low, power.Joules.Low)
	m.Joules.High = max(c.High, p.High, power.Joules.High)
	m.Findings.Add(notice.SensorConflict,
		"its counter gives %.1f J but its power integrates to %.1f J; %s is used, and the interval covers both", c.Value, p.Value, used)
	return m
}
