package energy

import "math"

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
	c.period = learnPeriod(updates)
	if c.period == 0 {
		return nil
	}
	var lag float64
	if !traits.Current {
		punctual := withoutLateReads(updates, c.period)
		period := learnPeriod(punctual)
		if period > 0 {
			updates = punctual
			c.period = period
		}
		lag = c.period / 2
		c.delay = lagBound(c.period)
		placeBetweenRestarts(updates, c.period)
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
			k.bridged = restarted
			if !restarted {
				k.joules = u.value - last
				k.variance = square(SensorNoise * k.joules)
			}
		}
		if c.add(k) {
			last = u.value
			restarted = false
		}
	}
	if !traits.Current {
		c.bridgeFaults()
	}
	c.accumulate()
	return c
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
