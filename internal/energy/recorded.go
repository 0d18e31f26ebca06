package energy

import (
	"math"
	"slices"
)

// This file builds curves from the rows of a log that another program kept. Such a
// log may be far slower than its sensor, so each row is a point and not a level.

// rowSpacing is the seconds between rows that a share of them do not exceed.
func rowSpacing(rows []Sample, share float64) float64 {
	spacings := make([]float64, len(rows)-1)
	for i := range spacings {
		spacings[i] = (rows[i+1].At - rows[i].At).Seconds()
	}
	slices.Sort(spacings)
	return spacings[int(share*float64(len(spacings)-1))]
}

// newRowCurve sets out what the rows show of their sensor's timing. It returns nil
// if there are too few.
func newRowCurve(method Method, rows []Sample, traits Traits) (c *curve, spacing float64) {
	if len(rows) < 2 {
		return nil, 0
	}
	spacing = rowSpacing(rows, 0.5)
	if spacing <= 0 {
		return nil, 0
	}
	updates := changes(rows)
	known := traits.Period.Seconds()
	// Only a GPU's period is known. Any other meter may round to whole watts.
	c = &curve{method: method, period: max(known, spacing), changes: len(updates), coarse: known == 0}
	// Rows that repeat in a steady rhythm were read more often than they were refreshed.
	learnt := learnPeriod(updates, 0)
	many := len(updates) > rhythmChanges
	steady := closestOf(updates) > learnt/consecutive && (known > 0 || method == Counter && learnt <= slowestMeter)
	_, rhythmic := powerPeriod(updates)
	if steady && rhythmic || many && (known == 0 || learnt <= consecutive*c.period) {
		c.period = max(learnt, spacing)
	}
	if len(updates) > 0 {
		c.lastChange = updates[len(updates)-1].seen
	}
	// A meter's row may describe any time since the one before it.
	c.delay = c.period
	c.lags = known > 0 || c.period > consecutive*spacing
	// A GPU's rows then came from a cache, as an exporter's do. So may any slow log's.
	cached := method == Counter || c.period > min(slowestPeriod, consecutive*max(known, spacing))
	if known > 0 && !(cached && c.period > consecutive*known) {
		period := min(c.period, known)
		c.delay = period + max(period, traits.Averaging.Seconds()) + lagBound(period)
	} else if c.lags {
		c.delay += lagBound(c.period)
	}
	return c, spacing
}

// fromPowerRows integrates by the trapezoid rule.
func fromPowerRows(power possiblePower, traits Traits) *curve {
	rows := power.samples
	c, spacing := newRowCurve(Integral, rows, traits)
	if c == nil {
		return nil
	}
	// A logger on a busy host is often a few rows late, and one that writes on each
	// change has a far slower beat for when there is none.
	gap := max(5*spacing, 1.5*rowSpacing(rows, 0.9), LongGap)
	c.smear = traits.Averaging.Seconds()
	c.knots = make([]knot, 0, len(rows))
	levels := []level{{from: rows[0].At.Seconds(), watts: rows[0].Value}}
	var joules float64
	for i, r := range rows {
		t := r.At.Seconds()
		k := knot{at: t - c.smear/2, earliest: t - c.delay, latest: t}
		if i > 0 {
			before := rows[i-1]
			seconds := t - before.At.Seconds()
			joules += (before.Value + r.Value) / 2 * seconds
			k.bridged = seconds > gap || power.resumed[r.At]
			// The error of an update is shared by all the rows that repeat it.
			span := max(seconds, c.period)
			k.variance = square(SensorNoise*r.Value) * seconds * span
			switch {
			case k.bridged:
				levels = append(levels, level{from: before.At.Seconds(), watts: before.Value, bridged: true})
				levels = append(levels, level{from: t, watts: r.Value})
			case r.Value != before.Value:
				k.variance += square((r.Value-before.Value)*span) / 12
				if len(levels) > 1 { // a spike may have lasted any part of its row
					earlier := levels[len(levels)-2].watts
					k.variance += max(0, (before.Value-earlier)*(before.Value-r.Value)) * square(span)
				}
				levels = append(levels, level{from: t, watts: r.Value})
			}
		}
		k.joules = joules
		c.add(k)
	}
	last := rows[len(rows)-1]
	levels = append(levels, level{from: last.At.Seconds(), watts: last.Value})
	c.holds = findHolds(levels, c.period, c.coarse)
	c.beats = beatsOf(levels, c.period)
	return c
}

// fromCounterRows puts a knot at the first and last rows, and at each change.
func fromCounterRows(rows []Sample, traits Traits) *curve {
	c, spacing := newRowCurve(Counter, rows, traits)
	if c == nil || c.changes == 0 && !c.coarse {
		return nil
	}
	first := rows[0].At.Seconds()
	end := rows[len(rows)-1].At.Seconds()
	updates := withoutBadReads(append([]update{{seen: first, value: rows[0].Value}}, changes(rows)...))
	last := updates[len(updates)-1]
	updates = append(updates, update{seen: end, value: last.value})
	c.stepJ = traits.ResolutionJ
	if !c.coarse {
		stepJ, _ := learnStep(updates)
		c.stepJ = max(c.stepJ, stepJ)
	}
	// A row may come at any time between two updates: those that a GPU is known to make, or
	// those that rows show by repeating a value.
	age := traits.Period.Seconds() / math.Sqrt(12)
	if c.period > consecutive*spacing {
		age = c.period / math.Sqrt(12)
	}
	for i, u := range updates {
		k := knot{at: u.seen, sd: age, earliest: u.seen - c.delay, latest: u.seen, steppedBack: u.steppedBack}
		k.repeat = i == len(updates)-1 && end-last.seen < c.period
		if i > 0 {
			k.bridged = u.value < updates[i-1].value
			if !k.bridged {
				k.joules = u.value - updates[i-1].value
			}
		}
		c.add(k)
	}
	if c.coarse {
		c.bridgeJumps()
	} else {
		c.bridgeFaults(traits)
	}
	c.accumulate()
	still := end - last.seen
	unusual := !c.coarse || still > stuckUpdates*(last.seen-first)/float64(max(c.changes, 1))
	if still > stuckAfter(c.period) && unusual {
		c.holds = []hold{{from: last.seen, to: end, frozen: !c.coarse}}
	}
	return c
}
