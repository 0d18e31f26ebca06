package energy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/stats"
)

// This file tells the time that a request waited from the time that it was worked on. A client
// sees neither, only when the first token came.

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
	var steps []float64
	for _, f := range flights {
		if f.timed() && f.Output > 1 {
			steps = append(steps, (f.To-f.first()).Seconds()/(f.Output-1))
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
func inOrderOf(flights []Flight, picked func(Flight) bool, at func(Flight) time.Duration) (order []int) {
	for i, f := range flights {
		if picked(f) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(at(flights[a]), at(flights[b])), cmp.Compare(a, b)) })
	return order
}

// withoutQueue starts each flight when the server had a place for it. The server is taken to have
// as many as ever decoded at once, and to fill them in the order of the first tokens.
func withoutQueue(flights []Flight, step time.Duration) []Flight {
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
	admitted := slices.Clone(flights)
	for n := places; n < len(byFirst); n++ {
		f := &admitted[byFirst[n]]
		freed := flights[byEnd[n-places]].To
		f.From = max(f.From, min(freed, f.first()-max(step, briefestPrefill)))
	}
	return admitted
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
	var points []stats.Point
	var rates []float64
	for _, f := range flights {
		if f.timed() && f.Input > 0 {
			points = append(points, stats.Point{X: f.Input, Y: f.toFirst().Seconds()})
			rates = append(rates, f.toFirst().Seconds()/f.Input)
		}
	}
	if len(rates) == 0 {
		return cost
	}
	cost.perToken = quantileOf(rates, promptQuantile)
	slope, margin, fitted := stats.CommonSlope([][]stats.Point{points})
	if fitted && margin < cost.perToken/2 {
		cost.seen = true
		cost.perToken = min(cost.perToken, max(0, slope+margin))
	}
	return cost
}

// trim starts each flight no earlier than its prompt explains.
func (c promptCost) trim(flights []Flight) []Flight {
	trimmed := slices.Clone(flights)
	for i, f := range trimmed {
		if f.timed() {
			trimmed[i].From = max(f.From, f.first()-c.start-duration(c.perToken*f.Input))
		}
	}
	return trimmed
}

// afterLastEnd starts each flight no earlier than the last end before its first token. That is
// what let it in, on a server whose room is not a number of places.
func afterLastEnd(flights []Flight, step time.Duration) []Flight {
	ends := make([]time.Duration, len(flights))
	for i, f := range flights {
		ends[i] = f.To
	}
	slices.Sort(ends)
	admitted := slices.Clone(flights)
	for i, f := range admitted {
		before, _ := slices.BinarySearch(ends, f.first()-step)
		if f.timed() && before > 0 {
			admitted[i].From = max(f.From, ends[before-1])
		}
	}
	return admitted
}

// trimUntimed is for flights with no first token. Where much of their time has nothing to do with
// their lengths, it was waiting, and each keeps a time in proportion to its tokens.
func trimUntimed(flights []Flight) []Flight {
	const inputWeight = 0.01 // about what an input token takes of an output token's time on a GPU
	counted := func(f Flight) bool { return !f.timed() && f.Output > 0 }
	size := func(f Flight) float64 { return f.Output + inputWeight*f.Input }
	var untimed []Flight
	var rates []float64
	for _, f := range flights {
		if counted(f) {
			untimed = append(untimed, f)
			rates = append(rates, f.Seconds()/size(f))
		}
	}
	if !showsWaiting(untimed) {
		return flights
	}
	perToken := quantileOf(rates, promptQuantile)
	trimmed := slices.Clone(flights)
	for i, f := range trimmed {
		if counted(f) {
			trimmed[i].From = max(f.From, f.To-duration(perToken*size(f)))
			trimmed[i].First = trimmed[i].From
		}
	}
	return trimmed
}

// showsWaiting fits the flights' times to a constant and their lengths.
func showsWaiting(flights []Flight) bool {
	const (
		fewest      = 12
		leastSpread = 0.2  // of lengths, over their mean
		much        = 0.25 // of the mean time
		following   = 0.7  // the correlation of a time that is the request's own
	)
	if len(flights) < fewest {
		return false
	}
	var squares stats.Squares
	var seconds, inputs, outputs []float64
	for _, f := range flights {
		squares.Add(stats.Vector{1, f.Input, f.Output}, f.Seconds(), 1)
		seconds = append(seconds, f.Seconds())
		inputs = append(inputs, f.Input)
		outputs = append(outputs, f.Output)
	}
	varies := func(lengths []float64) bool { return stat.StdDev(lengths, nil) > leastSpread*stat.Mean(lengths, nil) }
	if !varies(outputs) {
		return false
	}
	if !varies(inputs) { // a constant may then be their prefill, but scatter is not
		followsReply := stat.Correlation(seconds, outputs, nil) > following
		return !followsReply
	}
	terms := squares.NonNegative(3)
	constant, ofPrompts, mean := terms[0], terms[1]*stat.Mean(inputs, nil), stat.Mean(seconds, nil)
	return constant > much*mean && ofPrompts < much*mean
}

// keepBusy gives trimmed flights back the time in which no other would be left in flight: what was
// drawn then was drawn for them.
func keepBusy(trimmed, whole []Flight) []Flight {
	all := func(Flight) bool { return true }
	busyUntil := time.Duration(math.MinInt64)
	kept := slices.Clone(trimmed)
	for _, i := range inOrderOf(trimmed, all, func(f Flight) time.Duration { return f.From }) {
		kept[i].From = max(whole[i].From, min(kept[i].From, busyUntil))
		busyUntil = max(busyUntil, kept[i].To)
	}
	return kept
}

// prefillSeconds is the part of the window that equal sharing gives to prefilling.
func (t *timetable) prefillSeconds() (seconds float64) {
	t.walk(nil, func(_ int, w Window, b batch) {
		if b.size() > 0 {
			seconds += w.Seconds() * float64(b.prefilling) / b.size()
		}
	}, nil)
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
	served := withoutWaits(d.Window, flights)
	if withoutPhases != nil || served.explained == 1 && slices.Equal(served.flights, flights) {
		return served
	}
	whole := newTimetable(d.Window, flights)
	if d.unexplained(whole) < farBetter*d.unexplained(served.timetable) {
		return service{timetable: whole, explained: 1, evident: 1}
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

func withoutWaits(w Window, flights []Flight) service {
	step := medianStep(flights)
	admitted := withoutQueue(flights, step)
	cost := promptCostOf(admitted, step)
	trimmed := cost.trim(admitted)
	var counted, explained, brief, handovers float64
	for i, f := range admitted {
		counted += f.toFirst().Seconds()
		explained += trimmed[i].toFirst().Seconds()
		brief += min(f.toFirst(), cost.start).Seconds()
		if f.From > flights[i].From {
			handovers += step.Seconds()
		}
	}
	s := service{explained: 1, evident: 1}
	if !cost.seen && counted > 0 {
		s.evident = brief / counted
	}
	if handovers > 0 {
		s.handover = handovers / counted
	}
	s.timetable = newTimetable(w, keepBusy(trimUntimed(admitted), admitted))
	if explained == counted {
		return s
	}
	prefillSeconds := s.prefillSeconds()
	if prefillSeconds > 0 {
		s.explained = min(1, newTimetable(w, trimmed).prefillSeconds()/prefillSeconds)
	}
	if s.explained < leastExplained {
		s.timetable = newTimetable(w, keepBusy(trimUntimed(afterLastEnd(trimmed, step)), admitted))
	}
	return s
}
