package energy

import "math"

// fromCounter builds the curve of a cumulative counter in joules. It returns nil
// if the counter changed too seldom to learn its rhythm.
func fromCounter(samples []Sample, traits Traits) *curve {
	c := &curve{method: Counter, current: traits.Current}
	var updates []update
	if traits.Current {
		for _, s := range samples {
			at := s.At.Seconds()
			updates = append(updates, update{at, at, at, s.Value})
		}
	} else {
		updates = withoutDrops(changes(samples))
	}
	if c.period = learnPeriod(updates); c.period == 0 {
		return nil
	}
	var lag float64
	if !traits.Current {
		lag, c.delay = c.period/2, lagBound(c.period)
		place(updates, c.period)
	}

	var last float64 // the counter at the last knot
	restarted := false
	for i, u := range updates {
		restarted = restarted || i > 0 && u.value < updates[i-1].value
		bracket := u.seen - u.since
		if bracket > outage*c.period {
			continue // its age is unknown, and the next update includes it
		}
		k := knot{
			at:       u.placed - lag,
			sd:       math.Hypot(2*lag, bracket) / math.Sqrt(12),
			earliest: u.since - c.delay,
			latest:   u.seen,
		}
		if len(c.knots) > 0 {
			if k.bridged = restarted; !restarted {
				k.joules = u.value - last
				k.variance = square(sensorNoise * k.joules)
			}
		}
		if c.add(k) {
			last, restarted = u.value, false
		}
	}
	c.accumulate()
	return c
}

// withoutDrops leaves out the first value after each drop. If the counter goes on
// from where it was, that was a bad read: taken as a restart, the way back up would
// count the card's whole life as one update. If it did restart, that value came
// with the restart and not with an update, and cannot be placed in time.
func withoutDrops(updates []update) []update {
	var kept []update
	dropped := false
	for _, u := range updates {
		n := len(kept)
		if dropped = n > 0 && u.value < kept[n-1].value && !dropped; !dropped && (n == 0 || u.value != kept[n-1].value) {
			kept = append(kept, u)
		}
	}
	return kept
}

// accumulate turns each knot's own step into a running total, and fills a
// bridged step with the mean power of the measured steps on either side.
func (c *curve) accumulate() {
	for i := 1; i < len(c.knots); i++ {
		if !c.knots[i].bridged {
			continue
		}
		var joules, seconds float64
		for _, n := range []int{i - 1, i + 1} {
			if n >= 1 && n < len(c.knots) && !c.knots[n].bridged {
				joules += c.knots[n].joules
				seconds += c.knots[n].at - c.knots[n-1].at
			}
		}
		if seconds > 0 {
			c.knots[i].joules = joules / seconds * (c.knots[i].at - c.knots[i-1].at)
		}
	}
	for i := 1; i < len(c.knots); i++ {
		c.knots[i].joules += c.knots[i-1].joules
	}
}
