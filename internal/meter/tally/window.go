package tally

import (
	"cmp"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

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
