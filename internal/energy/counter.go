package energy

import (
	"cmp"
	"math"
	"slices"
)

// fineStepJ is a step of a counter that is well under what a card at rest draws in one update.
const fineStepJ = 2

// fromCounter builds the curve of a cumulative counter in joules. It returns nil
// if the counter changed too seldom to learn its rhythm.
func fromCounter(samples []Sample, traits Traits) *curve {
	c := &curve{method: Counter}
	var updates []update
	if traits.Current {
		for _, s := range samples {
			at := s.At.Seconds()
			updates = append(updates, update{since: at, seen: at, placed: at, value: s.Value})
		}
	} else {
		updates = withoutBadReads(changes(samples))
	}
	c.period = learnPeriod(updates, usualBracket(updates))
	stepJ, single := learnStep(updates)
	c.stepJ = cmp.Or(traits.ResolutionJ, stepJ)
	if c.period == 0 {
		return nil
	}
	var lag float64
	if !traits.Current {
		punctual := withoutLateReads(updates, c.period)
		period := learnPeriod(punctual, usualBracket(punctual))
		if period > 0 {
			updates = punctual
			c.period = period
		}
		lag = c.period / 2
		c.delay = lagBound(c.period)
		if !single || stepJ <= fineStepJ { // else its changes keep the load's rhythm, not the sensor's
			placeBetweenRestarts(updates, c.period)
		}
	}

	var last float64 // the counter at the last knot
	restarted, steppedBack := false, false
	for i, u := range updates {
		restarted = restarted || i > 0 && u.value < updates[i-1].value
		steppedBack = steppedBack || u.steppedBack
		bracket := u.seen - u.since
		if bracket > outage*c.period {
			continue // its age is unknown, and the next update includes it
		}
		k := knot{
			at:       u.placed - lag,
			sd:       math.Hypot(2*lag, bracket) / math.Sqrt(12),
			earliest: u.since - c.delay,
			latest:   u.seen,

			steppedBack: steppedBack,
		}
		if len(c.knots) > 0 {
			k.bridged = restarted
			if !restarted {
				k.joules = u.value - last
				k.variance = square(SensorNoise * k.joules)
			}
		}
		if c.add(k) {
			last = u.value
			restarted, steppedBack = false, false
		}
	}
	if !traits.Current {
		c.bridgeFaults(traits)
	}
	c.accumulate()
	return c
}

// learnStep is the largest step, in joules, that a counter's every move is a whole number of. It
// also reports whether any move was of only one.
func learnStep(updates []update) (stepJ float64, single bool) {
	const perJoule = 1000 // a finer step does not matter
	var moves []int64
	for i := 1; i < len(updates); i++ {
		if updates[i].value > updates[i-1].value {
			moves = append(moves, int64(math.Round(perJoule*(updates[i].value-updates[i-1].value))))
		}
	}
	if len(moves) == 0 {
		return 0, false
	}
	var step int64
	for _, move := range moves {
		step = commonDivisor(step, move)
	}
	// Perfectly steady power moves a counter by a few such steps too, but from any origin.
	if slices.Max(moves) <= outage*step {
		step = commonDivisor(step, int64(math.Round(perJoule*updates[0].value)))
	}
	return float64(step) / perJoule, slices.Contains(moves, step)
}

func commonDivisor(a, b int64) int64 {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

// placeBetweenRestarts places each life of the counter by itself. An update is lost with a
// restart, and late polls can make its neighbours look consecutive, which would lose its energy.
func placeBetweenRestarts(updates []update, period float64) {
	first := 0
	for i := 1; i <= len(updates); i++ {
		if i == len(updates) || updates[i].value < updates[i-1].value {
			place(updates[first:i], period)
			first = i
		}
	}
}

// accumulate turns each knot's own step into a running total, and fills a
// bridged step with the mean power of the measured steps on either side.
func (c *curve) accumulate() {
	for i := 1; i < len(c.knots); i++ {
		if c.knots[i].bridged {
			c.knots[i].joules = c.wattsBeside(i) * (c.knots[i].at - c.knots[i-1].at)
		}
	}
	for i := 1; i < len(c.knots); i++ {
		c.knots[i].joules += c.knots[i-1].joules
	}
}

// wattsBeside is the mean power of the measured steps on either side of step i, or 0. Each knot
// still holds its own step.
func (c *curve) wattsBeside(i int) float64 {
	var joules, seconds float64
	for _, n := range []int{i - 1, i + 1} {
		if n >= 1 && n < len(c.knots) && !c.knots[n].bridged {
			joules += c.knots[n].joules
			seconds += c.knots[n].at - c.knots[n-1].at
		}
	}
	if seconds == 0 {
		return 0
	}
	return joules / seconds
}
