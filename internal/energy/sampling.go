package energy

import (
	"errors"
	"math"
	"slices"
	"sort"
)

// This file bounds what a power sensor misses if it does not look all the time. It is not known at
// which point of an update the sensor looks, so every point is tried against the times of the work.

// mostCardW is the limit of a card that gives none. No GPU is rated higher.
const mostCardW = 1500

var errInStep = errors.New("it has no usable energy counter, and the work is so short, or so nearly in step with its power readings, that they may have missed it; " +
	"read its counter, or space the work at random")

// workSeen is the least and the most of the work that readings may have shown, as shares of it.
// count gives the number of updates up to a moment, with its fraction.
func workSeen(work []Window, count func(seconds float64) float64) (least, most float64) {
	const points = 16
	var seen [points]float64
	var all float64
	for _, w := range work {
		from, to := count(w.From.Seconds()), count(w.To.Seconds())
		all += to - from
		for i := range seen {
			point := float64(i) / points
			seen[i] += math.Floor(to+point) - math.Floor(from+point)
		}
	}
	if all == 0 {
		return 1, 1
	}
	return min(1, slices.Min(seen[:])/all), max(1, slices.Max(seen[:])/all)
}

// updatesUntil counts an integral's updates.
func (c *curve) updatesUntil(seconds float64) float64 {
	i := min(max(sort.SearchFloat64s(c.beats, seconds), 1), len(c.beats)-1)
	return float64(i) + (seconds-c.beats[i])/max(c.beats[i]-c.beats[i-1], c.period/2)
}

// allowForSampling widens an integral's interval by the work that its readings may have missed, or
// counted twice. It refuses one that may be only a small part of the truth.
func (c *curve) allowForSampling(m Measurement, p piece, traits Traits) (Measurement, error) {
	const (
		mostMissed = 2 // times the value
		fewUpdates = 20
		manySwings = 5
	)
	if c.unmovedBy(p) {
		return Measurement{}, errUnmoved
	}
	swings, swingW := c.swingsIn(p.Window)
	erratic := p.Seconds() < fewUpdates*c.period || swings >= manySwings
	if traits.Sensing == SensesPart || erratic && c.smear == 0 {
		m.flaws.aliased = traits.Sensing
	}
	// The mean of an A100 is one of its glances, so it covers only the time between slower readings.
	averaged := c.smear >= c.period/consecutive && (traits.Sensing != SensesPart || c.period > c.smear/2)
	// Nothing says that the rows of a log are means.
	sampled := traits.Sensing != "" || traits.Recorded
	if !sampled || averaged || len(c.beats) < 2 {
		return m, nil
	}
	work, worked := p.workWithin(traits.Recorded)
	j := &m.Joules
	if len(work) <= 1 && swings >= manySwings && traits.Sensing != "" {
		// Work that is nearly in step shows as a slow beat, whose mean is right only over whole swings.
		part := swingW * p.Seconds() / float64(swings) / 2
		*j = j.covering(Estimate{Low: j.Value - part, High: j.Value + part})
	}
	least, most := workSeen(work, c.updatesUntil)
	// An exporter or a logger blurs the times of the card's own updates, or hides most of them.
	hidden := c.smear == 0 && c.period > consecutive*cardPeriod || math.Abs(c.period/cardPeriod-1) < 0.004
	if hidden && traits.Sensing != "" {
		cardLeast, cardMost := workSeen(work, func(seconds float64) float64 { return seconds / cardPeriod })
		least = min(least, cardLeast)
		most = max(most, cardMost)
	}
	limitW := traits.LimitW
	if limitW == 0 {
		_, highestW := c.powerRange()
		limitW = max(mostCardW, limitFactor*highestW)
	}
	aboveFloor := max(0, j.Value-m.Trace.floorW*p.Seconds())
	missed := worked * (1 - least) * (limitW - m.Trace.floorW)
	if least > 0.1 { // else noise is all that it would be scaled from
		missed = min(missed, aboveFloor*(1/least-1))
	}
	if missed > mostMissed*j.Value {
		return Measurement{}, errInStep
	}
	j.Low = min(j.Low, j.Value-aboveFloor*(1-1/most))
	j.High = max(j.High, j.Value+missed)
	return m, nil
}

// swingsIn counts how often power turns back by much in a window, and gives the mean size of the turns.
func (c *curve) swingsIn(w Window) (swings int, meanW float64) {
	const swingShare = 0.3 // of the higher of its two powers
	first := c.stepAt(w.From.Seconds())
	rising := true
	turn := c.watts(first, first+1)
	lastTurn := turn
	for i := first + 1; i <= c.stepAt(w.To.Seconds()); i++ {
		watts := c.watts(i, i+1)
		switch {
		case (watts > turn) == rising:
			turn = watts
		case min(watts, turn) < (1-swingShare)*max(watts, turn):
			swings++
			meanW += (math.Abs(turn-lastTurn) - meanW) / float64(swings)
			rising = !rising
			lastTurn, turn = turn, watts
		}
	}
	return swings, meanW
}

// workWithin is the work in a piece, and its seconds. A window with quiet on both sides is all
// work, unless more is known.
func (p piece) workWithin(recorded bool) (within []Window, seconds float64) {
	var work []Window
	if p.work != nil {
		work = p.work()
	}
	if len(work) == 0 && !p.cut && !recorded {
		work = []Window{p.whole}
	}
	for _, w := range work {
		w = Window{max(w.From, p.From), min(w.To, p.To)}
		if w.To > w.From {
			within = append(within, w)
			seconds += w.Seconds()
		}
	}
	return within, seconds
}

// beatsOf lists the times of a sensor's updates, given the levels that they showed.
func beatsOf(levels []level, period float64) (beats []float64) {
	for i, l := range levels[:len(levels)-1] {
		length := levels[i+1].from - l.from
		steps := min(max(1, math.Round(length/period)), bridgeSteps)
		for n := range int(steps) {
			beats = append(beats, l.from+length*float64(n)/steps)
		}
	}
	return beats
}
