package attribution

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/energy"
)

// This file tells the time that a request waited from the time that it was worked on. A client
// sees neither, only when the first token came. There may be millions of flights, so each step
// moves their starts in one copy.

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
	return energy.Duration(quantileOf(steps, 0.5))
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
func withoutWaits(w energy.Window, sent []Flight) ([]Flight, service) {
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
