package tally

import (
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// widenForEdges makes a figure for a token or a request cover the other ways in which replies with no
// token times may have come: early, as in a batch that waits for its longest, or late, as after a
// queue. In steady traffic, what one edge of the window gains the other loses.
func (t *tally) widenForEdges(f figures.Figure, weigh func(journal.Request) float64) figures.Figure {
	if f.Estimate == nil || !t.cut {
		return f
	}
	// counted takes such tokens to come between two shares of their request's time.
	counted := func(from, to float64) (sum float64) {
		for _, r := range t.log.Requests.All() {
			if !r.OK() {
				continue
			}
			if r.FirstToken == nil {
				length := float64(*r.End - r.Start)
				r.FirstToken = new(r.Start + time.Duration(from*length))
				r.LastToken = new(r.Start + time.Duration(to*length))
			}
			sum += t.share(r) * weigh(r)
		}
		return sum
	}
	even := counted(0, 1)
	early := counted(0, 0.5)
	late := counted(0.5, 1)
	fewest := min(even, early, late)
	most := max(even, early, late)
	if fewest == most {
		return f
	}
	if fewest == 0 {
		return figures.Null("the window is shorter than its requests, whose tokens have no times; lengthen it, or stream the replies")
	}
	e := *f.Estimate
	below := math.Hypot(e.Value-e.Low, e.Value*(1-even/most))
	above := math.Hypot(e.High-e.Value, e.Value*(even/fewest-1))
	return figures.Known(energy.Estimate{Value: e.Value, Low: max(0, e.Value-below), High: e.Value + above})
}
