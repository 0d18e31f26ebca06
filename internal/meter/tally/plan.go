package tally

import (
	"cmp"
	"math"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
)

// PlanOf is the plan for the whole of a log's window.
func PlanOf(log *runlog.Log) draw.Plan {
	plan := draw.PlanOf(&log.Sensed, windowOf(log), lastRequest(log))
	plan.Work = workOf(log)
	return plan
}

// windowOf is the window that the log states, or else runs from the first measured
// request to the end of the last. One that a killed run left open runs to the last
// thing that was recorded.
func windowOf(log *runlog.Log) *energy.Window {
	var w energy.Window
	reach := func(end *time.Duration) { w.To = max(w.To, *cmp.Or(end, &log.LastReading)) }
	switch {
	case log.Window != nil:
		w.From = log.Window.From
		reach(log.Window.To)
		if log.End == nil && log.LastReading > 0 {
			w.To = min(w.To, log.LastReading) // it was killed before the end that it planned
		}
		// Traffic that went on without a sensor still counts.
		last := max(lastRequest(log), log.LastServed)
		if log.End == nil && (log.LastReading == 0 || last > log.LastReading+sensorGone) {
			w.To = min(last, *cmp.Or(log.Window.To, &last))
		}
	default:
		w.From = math.MaxInt64
		for _, table := range []*runlog.Requests{&log.Requests, &log.Unmeasured} {
			for _, r := range table.All() {
				if r.Phase == journal.Outside || r.Phase == journal.Measured {
					w.From = min(w.From, r.Start)
					w.To = max(w.To, r.Start)
					reach(r.End)
				}
			}
		}
	}
	if w.To <= w.From {
		return nil
	}
	return &w
}

// sensorGone is a silence that is not merely the wait for a sensor's next poll.
const sensorGone = time.Second

// lastRequest is when a request last began or ended.
func lastRequest(log *runlog.Log) (last time.Duration) {
	for _, table := range []*runlog.Requests{&log.Requests, &log.Unmeasured} {
		for _, r := range table.All() {
			last = max(last, *cmp.Or(r.End, &r.Start))
		}
	}
	return last
}

// workOf lists, when it is first asked, the times for which the log's measured requests were in flight.
func workOf(log *runlog.Log) func() []energy.Window {
	return sync.OnceValue(func() []energy.Window {
		work := make([]energy.Window, 0, log.Requests.Len())
		for _, r := range log.Requests.All() {
			work = append(work, energy.Window{From: r.Start, To: *cmp.Or(r.End, &log.LastReading)})
		}
		return energy.Joined(work)
	})
}
