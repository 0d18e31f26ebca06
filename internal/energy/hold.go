package energy

// A hold is a long stretch of a power sensor on one value.
type hold struct{ from, to, watts float64 }

const (
	// A hold is suspect if it outlasts holdUpdates and then ends in a step of over
	// holdStep, as a share of its power. Healthy logs show up to 14 repeats that
	// end without one.
	holdUpdates = 8
	holdStep    = 0.1
	// A restless sensor has changed more than rhythmChanges times, which the edges
	// of a load alone do not explain, and on restlessShare of its updates.
	rhythmChanges = 20
	restlessShare = 0.7
	// Any sensor is suspect after this long, and this many updates, on one value.
	stuckSeconds = 5
	stuckUpdates = 20
)

// varies reports whether the power has gone both to and from some value.
func (c *curve) varies() bool { return c.changes >= 2 }

func stuckTime(period float64) float64 { return max(stuckSeconds, stuckUpdates*period) }

// stuck returns the parts of the window in which the sensor seems to have frozen,
// and the longest time that it is suspected of that, or 0.
//
// Steady power and a frozen sensor look alike. So a hold is unmeasured time only
// if the sensor changes on most updates outside such holds; otherwise a long one is
// just worth a warning.
func (c *curve) stuck(from, to float64) (frozen []hold, longest float64) {
	var held float64
	for _, h := range c.holds {
		// The idle power before a window rightly shows for a while into it.
		if h.to <= from+c.delay || h.from >= to {
			continue
		}
		held += h.to - h.from
		frozen = append(frozen, hold{max(h.from, from), min(h.to, to), h.watts})
		longest = max(longest, h.to-h.from)
	}
	otherUpdates := (c.knots[len(c.knots)-1].at - c.knots[0].at - held) / c.period
	if c.changes > rhythmChanges && float64(c.changes) >= restlessShare*otherUpdates {
		return frozen, longest
	}
	if longest > stuckTime(c.period) {
		return nil, longest
	}
	return nil, 0
}
