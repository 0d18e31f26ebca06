package tally

import (
	"cmp"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// windowOf is the window that the log states, or else runs from the first measured
// request to the end of the last. One that a killed run left open runs to the last
// thing that was recorded.
func windowOf(log *journal.Log) *energy.Window {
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
		if last := lastRequest(log); log.End == nil && (log.LastReading == 0 || last > log.LastReading+sensorGone) {
			w.To = min(last, *cmp.Or(log.Window.To, &last))
		}
	default:
		w.From = math.MaxInt64
		for _, table := range []*journal.Requests{&log.Requests, &log.Unmeasured} {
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
func lastRequest(log *journal.Log) (last time.Duration) {
	for _, table := range []*journal.Requests{&log.Requests, &log.Unmeasured} {
		for _, r := range table.All() {
			last = max(last, *cmp.Or(r.End, &r.Start))
		}
	}
	return last
}

// A portion is the part of a finished request that counts in the window. from and to are
// the shares of its output that had arrived at the window's two edges.
type portion struct {
	from, to float64
	// whole rounds each count at the edges, so that its parts in adjoining windows add up to it.
	whole bool
}

func (p portion) of(count int) float64 {
	n := float64(count)
	if p.whole {
		return math.Round(n*p.to) - math.Round(n*p.from)
	}
	return n * (p.to - p.from)
}

// portion takes a request's output tokens to come evenly.
func (t *tally) portion(r journal.Request) portion {
	w := t.window
	if w == nil || r.Start >= w.From && *r.End <= w.To {
		return portion{to: 1}
	}
	first := *cmp.Or(r.FirstToken, &r.Start)
	last := *cmp.Or(r.LastToken, r.End)
	arrivedBy := func(at time.Duration) float64 { return min(1, max(0, float64(at-first)/float64(last-first))) }
	switch {
	case last > first:
		return portion{from: arrivedBy(w.From), to: arrivedBy(w.To), whole: t.passingTraffic()}
	case last >= w.From && last <= w.To:
		return portion{to: 1}
	}
	return portion{}
}

// share is the size of a request's portion.
func (t *tally) share(r journal.Request) float64 {
	p := t.portion(r)
	return p.to - p.from
}

func (t *tally) inWindow(at time.Duration) bool {
	return t.window != nil && at >= t.window.From && at <= t.window.To
}
