package energy

import (
	"errors"
	"math"
)

// A hold is a long stretch of a power sensor on one value.
type hold struct {
	from, to, watts float64
	frozen          bool // the sensor has surely stopped, so this is unmeasured time
}

const (
	// A hold is suspect if it outlasts holdUpdates and then ends in a step of over
	// holdStep, as a share of its power. Under load, healthy logs show up to 14
	// repeats that end without one.
	holdUpdates = 8
	holdStep    = 0.1
	// A restless sensor has changed more than rhythmChanges times, which the edges
	// of a load alone do not explain, and on restlessShare of its updates.
	rhythmChanges = 20
	restlessShare = 0.7
	// Any sensor is suspect after this long, and this many updates, on one value.
	stuckSeconds = 5
	stuckUpdates = 20
	// patientSeconds takes the place of stuckSeconds where one value is to be
	// expected. A healthy A100 has idled on one for 33 s.
	patientSeconds = 60
	// idleBand is how far above its lowest power a card may still be idle.
	idleBand = 1.25
)

// varies reports whether the power has gone both to and from some value.
func (c *curve) varies() bool { return c.changes >= 2 }

var errUnmoved = errors.New("its reading did not move when the work began, so it is stuck or too slow; check that it follows the load")

// unmovedBy reports whether requests came in a window with quiet beside it, and a rounded meter
// showed no sign of them.
func (c *curve) unmovedBy(p piece) bool {
	return c.guessed && c.changes == 0 && !p.cut && p.From == p.whole.From && p.work != nil && len(p.work()) > 0
}

// stuckAfter is the seconds on one value after which a sensor is suspect.
func stuckAfter(period float64) float64 { return max(stuckSeconds, stuckUpdates*period) }

// A rhythm counts a sensor's changes, and the time in which they came.
type rhythm struct{ changes, seconds float64 }

func (r *rhythm) add(seconds float64) {
	r.changes++
	r.seconds += seconds
}

// restless reports whether the sensor changed on most of its updates.
func (r *rhythm) restless(period float64) bool {
	return r.changes > rhythmChanges && r.changes >= restlessShare*r.seconds/period
}

// findHolds lists the levels that are worth a warning. The last level only marks
// the end. coarse says that the sensor may show one value whatever its power.
//
// Steady power and a frozen sensor look alike. So a hold is frozen only if the
// sensor otherwise changes on most updates. At idle it must do so there, the hold
// must end in a step, and the sensor must have no habit of resting: A100s that are
// otherwise restless sit on one idle value for half a minute, again and again.
func findHolds(levels []level, period float64, coarse bool) (holds []hold) {
	end := len(levels) - 1
	lowest := math.Inf(1)
	for _, l := range levels {
		lowest = min(lowest, l.watts)
	}
	idle := func(watts float64) bool { return end > 1 && watts <= idleBand*lowest }
	var all, atIdle rhythm
	var suspects []hold
	rests := 0 // long holds at idle that ended gently
	for i, l := range levels[:end] {
		h := hold{from: l.from, to: levels[i+1].from, watts: l.watts}
		length := h.to - h.from
		long := length > holdUpdates*period
		// If the next value is much the same, a short hold hid nothing.
		abrupt := i+1 == end || math.Abs(levels[i+1].watts-l.watts) > holdStep*l.watts
		if long && !abrupt && idle(l.watts) {
			rests++
		}
		h.frozen = abrupt && i+1 < end || !idle(l.watts)
		switch {
		case l.bridged:
		case abrupt && long || length > stuckAfter(period):
			suspects = append(suspects, h)
		default:
			all.add(length)
			if idle(l.watts) {
				atIdle.add(length)
			}
		}
	}
	for _, h := range suspects {
		restless := !coarse && all.restless(period)
		patience := stuckAfter(period)
		if idle(h.watts) {
			restless = !coarse && h.frozen && atIdle.restless(period) && rests == 0
		}
		if coarse || idle(h.watts) && !restless {
			patience = max(patience, patientSeconds)
		}
		h.frozen = h.frozen && restless
		if h.frozen || h.to-h.from > patience {
			holds = append(holds, h)
		}
	}
	return holds
}

// holdsWithin returns the parts of the holds that lie in the window, and the length of the
// longest of them, or 0.
func (c *curve) holdsWithin(from, to float64) (inside []hold, longest float64) {
	for _, h := range c.holds {
		// The idle power before a window rightly shows for a while into it.
		if h.to > from+c.delay && h.from < to {
			longest = max(longest, h.to-h.from)
			inside = append(inside, hold{max(h.from, from), min(h.to, to), h.watts, h.frozen})
		}
	}
	return inside, longest
}
