package energy

import "math"

// A level is a power that holds from a moment until the next level.
type level struct {
	from, watts float64
	bridged     bool
}

// A rounded meter that shows no rhythm is taken to update every guessedPeriod seconds, and to be up
// to slowestMeter late.
const guessedPeriod, slowestMeter = 1.0, 60.0

// bridgeSteps bounds the knots that fill a gap, which may last for days.
const bridgeSteps = 1000

// fromPower builds a curve by integrating watts, each held until the next
// update. counter is the same sensor's, or nil: it shows the sensor's period, and
// that it is alive, while power is steady. fromPower returns nil if the period is
// neither known nor learnable.
func fromPower(power possiblePower, traits Traits, counter *curve) *curve {
	samples := power.samples
	updates := changes(samples)
	known := traits.Period.Seconds()
	aliveUntil := math.Inf(1)
	if known == 0 && !traits.Rounded {
		// An exporter goes on serving its last value after it has lost the card.
		aliveUntil = 0
		if counter != nil && len(counter.knots) > 0 {
			known = counter.period
			aliveUntil = counter.knots[len(counter.knots)-1].latest
		}
	}
	// Steady power repeats its value, so it can only make the period look longer.
	period, rhythmic := powerPeriod(updates)
	guessed := traits.Rounded && known == 0 && !rhythmic
	if guessed {
		period = guessedPeriod
	}
	if known > 0 && (period == 0 || period > consecutive*known) {
		period = known
	}
	if period == 0 || len(samples) < 2 {
		return nil
	}
	place(updates, period)

	span := period
	if traits.Sensing != "" { // a card's value is of one update of its own, however seldom it is passed on
		span = min(period, cardPeriod)
	}
	span = max(span, traits.Averaging.Seconds())
	c := &curve{
		method:  Integral,
		period:  period,
		changes: len(updates),
		delay:   period + span + lagBound(period),
		smear:   traits.Averaging.Seconds(),
		coarse:  traits.Rounded,
		guessed: guessed,
	}
	if len(updates) > 0 {
		c.lastChange = updates[len(updates)-1].seen
	}
	// Half an update each for the hold and the lag, and half the sensor's span.
	behind := period + span/2
	var joules float64
	mark := func(t, variance float64, bridged bool) {
		c.add(knot{
			joules: joules, variance: variance, bridged: bridged,
			at: t - behind, sd: period / math.Sqrt(6), earliest: t - c.delay, latest: t,
		})
	}

	levels := levelsOf(power, updates, period)
	end := len(levels) - 1
	believed := max(cachedUpdates*period, c.delay+2*besideSeconds) // at least what an edge needs
	levels[end].from = min(levels[end].from, max(aliveUntil, levels[end-1].from+believed))
	c.holds = findHolds(levels, period, c.coarse)
	if guessed && len(updates) == 0 { // nothing shows that it works
		c.holds = []hold{{from: levels[0].from, to: levels[end].from, watts: levels[0].watts}}
	}
	mark(levels[0].from, 0, false)
	for i, l := range levels[:end] {
		length := levels[i+1].from - l.from
		steps := max(1, math.Round(length/period))
		if l.bridged {
			steps = min(steps, bridgeSteps)
		}
		variance := samplingVariance(levels, i) * square(period)
		for n := 1.0; n <= steps; n++ {
			step := l.watts * length / steps
			joules += step
			mark(l.from+length*n/steps, variance+square(SensorNoise*step), l.bridged)
			variance = 0
		}
	}
	c.beats = beatsOf(levels, period)
	return c
}

// powerPeriod is learnPeriod for a power that may change only with the load. Such
// changes keep no rhythm, and show only that the sensor is as fast as the closest two.
func powerPeriod(updates []update) (period float64, rhythmic bool) {
	period = learnPeriod(updates, 0)
	var regular int
	for i := 1; i < len(updates); i++ {
		spacing := updates[i].placed - updates[i-1].placed
		if spacing > period/consecutive && spacing < period*consecutive {
			regular++
		}
	}
	if period == 0 || len(updates) >= rhythmChanges {
		return period, period > 0
	}
	// The rhythm of a sensor fills much of its record; that of a load's edges, little.
	lasted := updates[len(updates)-1].placed - updates[0].placed
	if float64(regular)*period < lasted/2 {
		return min(period, closestOf(updates)), false
	}
	return period, true
}

// cachedUpdates is how long a last value is believed, from a sensor that may cache.
const cachedUpdates = 10

// levelsOf lists the held values in order. The last entry only marks the end.
func levelsOf(power possiblePower, updates []update, period float64) []level {
	samples := power.samples
	levels := []level{{from: samples[0].At.Seconds(), watts: samples[0].Value}}
	begin := func(l level) {
		l.from = max(l.from, levels[len(levels)-1].from)
		levels = append(levels, l)
	}
	next := 0
	for i := 1; i < len(samples); i++ {
		s := samples[i]
		before := samples[i-1]
		changed := s.Value != before.Value
		switch {
		case (s.At-s.Since).Seconds() > max(outage*period, minLag) || power.resumed[s.At]:
			begin(level{from: s.Since.Seconds(), watts: (before.Value + s.Value) / 2, bridged: true})
			begin(level{from: s.At.Seconds(), watts: s.Value})
		case changed:
			begin(level{from: updates[next].placed, watts: s.Value})
		}
		if changed {
			next++
		}
	}
	last := samples[len(samples)-1]
	begin(level{from: last.At.Seconds(), watts: last.Value})
	return levels
}

// samplingVariance is the uncertainty, in W², of level i standing for its whole
// update: some cards sense only a quarter of it. A step may have come at any
// point in the update, and a spike (up, then down) may have lasted any time.
func samplingVariance(levels []level, i int) float64 {
	if i == 0 {
		return 0
	}
	in := levels[i].watts - levels[i-1].watts
	out := levels[i+1].watts - levels[i].watts
	return square(in)/12 + max(0, -in*out)
}
