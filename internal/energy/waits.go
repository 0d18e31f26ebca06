package energy

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/stats"
)

// This file tells the time that a request waited from the time that it was worked on. A client
// sees neither, only when the first token came. There may be millions of flights, so each step
// moves their starts in one copy.

const (
	// startSteps is how many steps of decoding any first token may take besides its prompt's time:
	// the step under way, and its own.
	startSteps = 2
	// promptQuantile picks the requests that are taken to have been served at once.
	promptQuantile = 0.1
)

func (f Flight) timed() bool { return f.first() > f.From }

func (f Flight) toFirst() time.Duration { return f.first() - f.From }

// medianStep is the usual time between a request's tokens, or 0 if that is not known.
func medianStep(flights []Flight) time.Duration {
	steps := make([]float64, 0, len(flights))
	for _, f := range flights {
		if f.timed() && f.Output > 1 {
			steps = append(steps, (f.To-f.first()).Seconds()/float64(f.Output-1))
		}
	}
	if len(steps) == 0 {
		return 0
	}
	return duration(quantileOf(steps, 0.5))
}

// quantileOf sorts its values, of which there must be some.
func quantileOf(values []float64, share float64) float64 {
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}

// inOrderOf lists the flights that are picked, by a time of theirs.
func inOrderOf(flights []Flight, picked func(Flight) bool, at func(Flight) time.Duration) []uint32 {
	order := make([]uint32, len(flights))
	numberByTime(order, func(i uint32) time.Duration { return at(flights[i]) })
	return slices.DeleteFunc(order, func(i uint32) bool { return !picked(flights[i]) })
}

// skipQueue starts each flight when the server had a place for it. The server is taken to have
// as many as ever decoded at once, and to fill them in the order of the first tokens.
func skipQueue(flights []Flight, step time.Duration) {
	byFirst := inOrderOf(flights, Flight.timed, Flight.first)
	byEnd := inOrderOf(flights, Flight.timed, func(f Flight) time.Duration { return f.To })
	places, ended := 1, 0
	for begun, i := range byFirst {
		// The end of a reply may be seen a little after the server has gone on to the next.
		for ended < len(byEnd) && flights[byEnd[ended]].To-step/2 <= flights[i].first() {
			ended++
		}
		places = max(places, begun+1-ended)
	}
	for n := places; n < len(byFirst); n++ {
		f := &flights[byFirst[n]]
		freed := flights[byEnd[n-places]].To
		f.From = max(f.From, min(freed, f.first()-max(step, briefestPrefill)))
	}
}

// A promptCost is the time that prefilling takes, as the quickest requests show it.
type promptCost struct {
	start    time.Duration
	perToken float64 // seconds
	// seen says that the prompts varied enough to show how the time grows with them. Otherwise it
	// could as well be a wait that all had.
	seen bool
}

func promptCostOf(flights []Flight, step time.Duration) promptCost {
	cost := promptCost{start: max(startSteps*step, briefestPrefill)}
	shows := func(f Flight) bool { return f.timed() && f.Input > 0 }
	rates := make([]float64, 0, len(flights))
	for _, f := range flights {
		if shows(f) {
			rates = append(rates, f.toFirst().Seconds()/float64(f.Input))
		}
	}
	if len(rates) == 0 {
		return cost
	}
	cost.perToken = quantileOf(rates, promptQuantile)
	points := make([]stats.Point, 0, len(rates))
	for _, f := range flights {
		if shows(f) {
			points = append(points, stats.Point{X: float64(f.Input), Y: f.toFirst().Seconds()})
		}
	}
	slope, margin, fitted := stats.CommonSlope([][]stats.Point{points})
	if fitted && margin < cost.perToken/2 {
		cost.seen = true
		cost.perToken = min(cost.perToken, max(0, slope+margin))
	}
	return cost
}

// trim starts each flight no earlier than its prompt explains.
func (c promptCost) trim(flights []Flight) {
	for i, f := range flights {
		flights[i].From = c.earliest(f)
	}
}

func (c promptCost) earliest(f Flight) time.Duration {
	return max(f.From, f.first()-c.start-duration(c.perToken*float64(f.Input)))
}

// afterLastEnd starts each flight no earlier than the last end before its first token. That is
// what let it in, on a server whose room is not a number of places.
func afterLastEnd(flights []Flight, step time.Duration) {
	ends := make([]time.Duration, len(flights))
	for i, f := range flights {
		ends[i] = f.To
	}
	slices.Sort(ends)
	for i, f := range flights {
		before, _ := slices.BinarySearch(ends, f.first()-step)
		if f.timed() && before > 0 {
			flights[i].From = max(f.From, ends[before-1])
		}
	}
}

// trimUntimed is for flights with no first token. Where much of their time has nothing to do with
// their lengths, it was waiting, and each keeps a time in proportion to its tokens.
func trimUntimed(flights []Flight) {
	const inputWeight = 0.01 // about what an input token takes of an output token's time on a GPU
	counted := func(f Flight) bool { return !f.timed() && f.Output > 0 }
	size := func(f Flight) float64 { return float64(f.Output) + inputWeight*float64(f.Input) }
	if !showsWaiting(flights, counted) {
		return
	}
	rates := make([]float64, 0, len(flights))
	for _, f := range flights {
		if counted(f) {
			rates = append(rates, f.Seconds()/size(f))
		}
	}
	perToken := quantileOf(rates, promptQuantile)
	for i, f := range flights {
		if counted(f) {
			flights[i].From = max(f.From, f.To-duration(perToken*size(f)))
		}
	}
}

// showsWaiting fits the flights' times to a constant and their lengths.
func showsWaiting(flights []Flight, counted func(Flight) bool) bool {
	const (
		fewest      = 12
		leastSpread = 0.2  // of lengths, over their mean
		much        = 0.25 // of the mean time
		following   = 0.7  // the correlation of a time that is the request's own
	)
	var squares stats.Squares
	var seconds, inputs, outputs []float64
	for _, f := range flights {
		if !counted(f) {
			continue
		}
		squares.Add(stats.Vector{1, float64(f.Input), float64(f.Output)}, f.Seconds(), 1)
		seconds = append(seconds, f.Seconds())
		inputs = append(inputs, float64(f.Input))
		outputs = append(outputs, float64(f.Output))
	}
	varies := func(lengths []float64) bool { return stat.StdDev(lengths, nil) > leastSpread*stat.Mean(lengths, nil) }
	if len(seconds) < fewest || !varies(outputs) {
		return false
	}
	if !varies(inputs) { // a constant may then be their prefill, but scatter is not
		followsReply := stat.Correlation(seconds, outputs, nil) > following
		return !followsReply
	}
	terms := squares.NonNegative(3)
	constant := terms[0]
	ofPrompts := terms[1] * stat.Mean(inputs, nil)
	mean := stat.Mean(seconds, nil)
	return constant > much*mean && ofPrompts < much*mean
}

// keepBusy gives flights back, as far as their starts before trimming, the time in which no other
// would be left in flight: what was drawn then was drawn for them.
func keepBusy(flights []Flight, starts []time.Duration) {
	all := func(Flight) bool { return true }
	busyUntil := time.Duration(math.MinInt64)
	for _, i := range inOrderOf(flights, all, func(f Flight) time.Duration { return f.From }) {
		f := &flights[i]
		f.From = max(starts[i], min(f.From, busyUntil))
		busyUntil = max(busyUntil, f.To)
	}
}

// timesWithin fills times with one of each flight's, in order and kept to the window, and then its end.
func timesWithin(times []time.Duration, w Window, flights []Flight, at func(Flight) time.Duration) {
	for i, f := range flights {
		times[i] = min(max(at(f), w.From), w.To)
	}
	times[len(flights)] = w.To
	slices.Sort(times)
}

// trimmedShare trims the flights, and gives the share of prefill's time that is left. It sorts bare
// times, which is quicker than making a timetable.
func (c promptCost) trimmedShare(w Window, flights []Flight) float64 {
	starts := make([]time.Duration, len(flights)+1)
	firsts := make([]time.Duration, len(flights)+1)
	ends := make([]time.Duration, len(flights)+1)
	start := func(f Flight) time.Duration { return f.From }
	timesWithin(starts, w, flights, start)
	timesWithin(firsts, w, flights, Flight.first)
	timesWithin(ends, w, flights, func(f Flight) time.Duration { return max(f.From, f.To) })
	before := prefillSeconds(w, [...][]time.Duration{starts, firsts, ends})
	c.trim(flights) // which moves no first token and no end
	timesWithin(starts, w, flights, start)
	after := prefillSeconds(w, [...][]time.Duration{starts, firsts, ends})
	if after < before {
		return after / before
	}
	return 1
}

// prefillSeconds is the part of a window that equal sharing gives to prefilling.
func prefillSeconds(w Window, times [3][]time.Duration) (seconds float64) {
	const starts, firsts, ends = 0, 1, 2
	var passed [3]int
	for now := w.From; now < w.To; {
		next := w.To
		for kind := range times {
			for times[kind][passed[kind]] <= now {
				passed[kind]++
			}
			next = min(next, times[kind][passed[kind]])
		}
		prefilling := passed[starts] - passed[firsts]
		inFlight := passed[starts] - passed[ends]
		if inFlight > 0 {
			seconds += (next - now).Seconds() * float64(prefilling) / float64(inFlight)
		}
		now = next
	}
	return seconds
}

// A service is when the requests were worked on, and how far that can be trusted.
type service struct {
	*timetable
	// explained is the share of what counts as prefill that the prompts explain. The rest may be waiting.
	explained float64
	// evident is the share that the times alone show to be prefill. If the prompts were all alike,
	// that is only the first steps, and it takes power to show more.
	evident float64
	// handover is the share that is in doubt because a freed place is filled only to within a step.
	handover float64
}

// leastExplained is the share below which the time to the first token is no measure of prefill.
const leastExplained = 0.5

// serviceOf takes the waits out of the flights, unless power shows that there were none: it follows
// the flights far better as they are, as when images set the time of prefill.
func (d Drawing) serviceOf(flights []Flight, withoutPhases error) service {
	const farBetter = 0.25 // of the variance
	trimmed, served := withoutWaits(d.Window, flights)
	if withoutPhases != nil || served.explained == 1 && slices.Equal(trimmed, flights) {
		served.timetable = newTimetable(d.Window, trimmed)
		return served
	}
	// Only one timetable is held at a time, so this one is made again in the rare case that it wins.
	asSent := d.unexplained(newTimetable(d.Window, flights))
	served.timetable = newTimetable(d.Window, trimmed)
	if asSent < farBetter*d.unexplained(served.timetable) {
		return service{timetable: newTimetable(d.Window, flights), explained: 1, evident: 1}
	}
	return served
}

// unexplained is the variance of the power that a fit to the timetable leaves.
func (d Drawing) unexplained(t *timetable) float64 {
	f, err := d.fit(t, d.pauses(t))
	if err != nil {
		return math.Inf(1)
	}
	return f.variance
}

// withoutWaits gives the flights with later starts, and a service that lacks their timetable.
func withoutWaits(w Window, sent []Flight) ([]Flight, service) {
	step := medianStep(sent)
	flights := slices.Clone(sent)
	skipQueue(flights, step)
	cost := promptCostOf(flights, step)
	admitted := make([]time.Duration, len(flights))
	var counted, unexplained, brief, handovers time.Duration
	for i, f := range flights {
		admitted[i] = f.From
		counted += f.toFirst()
		unexplained += cost.earliest(f) - f.From
		brief += min(f.toFirst(), cost.start)
		if f.From > sent[i].From {
			handovers += step
		}
	}
	s := service{explained: 1, evident: 1}
	if counted > 0 {
		s.handover = handovers.Seconds() / counted.Seconds()
	}
	if counted > 0 && !cost.seen {
		s.evident = brief.Seconds() / counted.Seconds()
	}
	if unexplained > 0 {
		s.explained = cost.trimmedShare(w, flights)
	}
	if s.explained < leastExplained {
		afterLastEnd(flights, step)
	} else {
		for i := range flights {
			flights[i].From = admitted[i]
		}
	}
	trimUntimed(flights)
	keepBusy(flights, admitted)
	return flights, s
}
