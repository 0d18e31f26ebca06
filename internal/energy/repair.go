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
	steppedBack := false
	for i := 0; i < len(updates); i++ {
		u := updates[i]
		n := len(kept)
		if n == 0 || u.value > kept[n-1].value {
			u.steppedBack = steppedBack
			steppedBack = false
			kept = append(kept, u)
			continue
		}
		before := kept[n-1].value
		steppedBack = true
		ahead := updates[i+1 : min(len(updates), i+1+longestDip)]
		back := slices.IndexFunc(ahead, func(a update) bool { return a.value >= before })
		switch {
		case u.value == before: // it is back where it was
		case n > 1 && u.value == kept[n-2].value: // the value before was a spike
			kept = kept[:n-1]
		case n > 1 && u.value > kept[n-2].value: // likewise, and the counter has moved on
			kept[n-1] = u
			kept[n-1].steppedBack = true
		case back >= 0: // a dip
			i += back
		case len(ahead) > 0: // a restart
			kept = append(kept, ahead[0])
			i++
		}
	}
	return kept
}

// bridgeFaults bridges the steps that cannot be energy. Each knot still holds its own
// step, and not yet a running total.
func (c *curve) bridgeFaults(traits Traits) {
	const (
		// A card's limit is under a hundred times its idle power.
		impossible = 200
		// A counter that was silent for stallPeriods, and then moved on by no more
		// than stallUpdates, has lost that time and not merely hidden it.
		stallPeriods, stallUpdates = 4.5, 2.5
		// One that fell has lost energy if it then shows under madeUp of the power beside it.
		madeUp = 0.9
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
	usualW := powers[(len(powers)-1)/2]
	long := func(i int) bool { return seconds(i) > stallPeriods*c.period }
	jumped := false
	for i := 1; i < len(c.knots); i++ {
		k := &c.knots[i]
		stalled := i > 1 && i+1 < len(c.knots) && long(i) && !long(i-1) && !long(i+1) &&
			k.joules <= stallUpdates*min(c.knots[i-1].joules, c.knots[i+1].joules)
		// A jump need not come with an update, so the step after it is as unsure.
		afterJump := jumped
		jumped = k.joules > impossible*usualW*seconds(i)
		// One step's time is known only to within an update, but not that of most of them.
		watts := (k.joules - c.stepJ) / seconds(i)
		if traits.Impossible(watts) && (traits.Impossible(usualW) || traits.Impossible(watts/2)) {
			jumped = true
			c.impossibleW = k.joules / seconds(i)
		}
		lost := k.steppedBack && k.joules < madeUp*seconds(i)*c.wattsBeside(i)
		if stalled || jumped || afterJump || lost {
			k.joules = 0
			k.variance = 0
			k.bridged = true
		}
	}
}

// bridgeJumps is bridgeFaults for a meter whose load may be a thousand times its standby.
// Only a lone step that no socket could have supplied is a jump.
func (c *curve) bridgeJumps() {
	watts := func(i int) float64 {
		if i < 1 || i >= len(c.knots) {
			return 0
		}
		return c.knots[i].joules / (c.knots[i].at - c.knots[i-1].at)
	}
	for i := 1; i < len(c.knots); i++ {
		beside := max(watts(i-1), watts(i+1))
		lone := beside > 0 && watts(i) > max(socketWatts, loneFactor*beside)
		k := &c.knots[i]
		if lone && k.joules > loneFactor*c.stepJ {
			k.joules = 0
			k.bridged = true
		}
	}
}
