package attribution

import (
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/stats/trend"
)

// This file finds the waits that are left: the time to a first token that its prompt does not explain.

const (
	// startSteps is how many steps of decoding any first token may take besides its prompt's time:
	// the step under way, and its own.
	startSteps = 2
	// promptQuantile picks the requests that are taken to have been served at once.
	promptQuantile = 0.1
)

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
	points := make([]trend.Point, 0, len(rates))
	for _, f := range flights {
		if shows(f) {
			points = append(points, trend.Point{X: float64(f.Input), Y: f.toFirst().Seconds()})
		}
	}
	slope, margin, fitted := trend.CommonSlope([][]trend.Point{points})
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
	return max(f.From, f.first()-c.start-energy.Duration(c.perToken*float64(f.Input)))
}

// timesWithin fills times with one of each flight's, in order and kept to the window, and then its end.
func timesWithin(times []time.Duration, w energy.Window, flights []Flight, at func(Flight) time.Duration) {
	for i, f := range flights {
		times[i] = min(max(at(f), w.From), w.To)
	}
	times[len(flights)] = w.To
	slices.Sort(times)
}

// trimmedShare trims the flights, and gives the share of prefill's time that is left. It sorts bare
// times, which is quicker than making a timetable.
func (c promptCost) trimmedShare(w energy.Window, flights []Flight) float64 {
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
func prefillSeconds(w energy.Window, times [3][]time.Duration) (seconds float64) {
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
