package energy

import "slices"

// This file keeps a counter's faults from being read as energy.

// withoutBadReads leaves out values that the counter goes on to contradict: a
// spike, or a few low ones. Taken as a restart, the way back up from a dip would
// count the card's whole life as one update.
//
// It also leaves out the first value after a true restart, which came with the
// restart and not with an update, and so cannot be placed in time.
func withoutBadReads(updates []update) []update {
	const longestDip = 5
	var kept []update
	for i := 0; i < len(updates); i++ {
		u, n := updates[i], len(kept)
		if n == 0 || u.value > kept[n-1].value {
			kept = append(kept, u)
			continue
		}
		before := kept[n-1].value
		ahead := updates[i+1 : min(len(updates), i+1+longestDip)]
		back := slices.IndexFunc(ahead, func(a update) bool { return a.value >= before })
		switch {
		case u.value == before:
		case n > 1 && u.value == kept[n-2].value:
			kept = kept[:n-1]
		case n > 1 && u.value > kept[n-2].value:
			kept[n-1] = u
		case back >= 0:
			i += back
		case len(ahead) > 0:
			kept = append(kept, ahead[0])
			i++
		}
	}
	return kept
}

// distrust bridges the steps that cannot be energy. Each knot still holds its own
// step, and not yet a running total.
func (c *curve) distrust() {
	const (
		// A card's limit is under a hundred times its idle power.
		impossible = 200
		// A counter that was silent for stallPeriods, and then moved on by no more
		// than stallUpdates, has lost that time and not merely hidden it.
		stallPeriods, stallUpdates = 4.5, 2.5
	)
	seconds := func(i int) float64 { return c.knots[i].at - c.knots[i-1].at }
	var powers []float64
	for i := 1; i < len(c.knots); i++ {
		if !c.knots[i].bridged {
			powers = append(powers, c.knots[i].joules/seconds(i))
		}
	}
	if len(powers) == 0 {
		return
	}
	slices.Sort(powers)
	ceiling := impossible * powers[(len(powers)-1)/2]
	long := func(i int) bool { return seconds(i) > stallPeriods*c.period }
	jumped := false
	for i := 1; i < len(c.knots); i++ {
		k := &c.knots[i]
		stalled := i > 1 && i+1 < len(c.knots) && long(i) && !long(i-1) && !long(i+1) &&
			k.joules <= stallUpdates*min(c.knots[i-1].joules, c.knots[i+1].joules)
		// A jump need not come with an update, so the step after it is as unsure.
		afterJump := jumped
		jumped = k.joules > ceiling*seconds(i)
		if stalled || jumped || afterJump {
			k.joules = 0
			k.variance = 0
			k.bridged = true
		}
	}
}

// No lone row of a meter is both over socketWatts, and loneFactor times its neighbours.
const socketWatts, loneFactor = 10_000, 20

// distrustJumps is distrust for a meter whose load may be a thousand times its standby.
// Only a lone step that no socket could have supplied is a jump.
func (c *curve) distrustJumps(resolutionJ float64) {
	watts := func(i int) float64 {
		if i < 1 || i >= len(c.knots) {
			return 0
		}
		return c.knots[i].joules / (c.knots[i].at - c.knots[i-1].at)
	}
	for i := 1; i < len(c.knots); i++ {
		beside := max(watts(i-1), watts(i+1))
		if k := &c.knots[i]; beside > 0 && watts(i) > max(socketWatts, loneFactor*beside) && k.joules > loneFactor*resolutionJ {
			k.joules, k.bridged = 0, true
		}
	}
}

// brokenFactor is the disagreement that only a counter in the wrong unit explains.
const brokenFactor = 2

// misscale compares a counter with integrated power over all the time that both
// measured, in the window or not. It returns their ratio as broken if that shows the
// counter to be so, and as skew if it is smaller but holds at most moments; else 0.
//
// Totals alone cannot show that: power sampled in step with a periodic load can
// miss most of it. Such aliasing cannot move the lowest power, so that must be out
// by brokenFactor too.
func misscale(counter, power *curve) (broken, skew float64) {
	var counted, integrated, seconds, above, below float64
	j := 1
	for i := 1; i < len(counter.knots); i++ {
		for ; j < len(power.knots); j++ {
			from := max(counter.knots[i-1].at, power.knots[j-1].at)
			to := min(counter.knots[i].at, power.knots[j].at)
			if to > from && !counter.knots[i].bridged && !power.knots[j].bridged {
				counted += counter.watts(i-1, i) * (to - from)
				integrated += power.watts(j-1, j) * (to - from)
				seconds += to - from
				if counter.watts(i-1, i) > (1+tolerated)*power.watts(j-1, j) {
					above += to - from
				} else if counter.watts(i-1, i) < (1-tolerated)*power.watts(j-1, j) {
					below += to - from
				}
			}
			if power.knots[j].at > counter.knots[i].at {
				break
			}
		}
	}
	apart := func(a, b float64) bool { return min(a, b) > 0 && max(a, b) > brokenFactor*min(a, b) }
	counterFloor, _ := counter.powerRange()
	powerFloor, _ := power.powerRange()
	if apart(counted, integrated) && apart(counterFloor, powerFloor) {
		return counted / integrated, 0
	}
	if ratio := counted / integrated; ratio > 1+tolerated && above > 2*seconds/3 || ratio < 1-tolerated && below > 2*seconds/3 {
		return 0, ratio
	}
	return 0, 0
}
