package attribution

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/stats"
)

// The terms of the power that requests draw above idle.
const (
	commonTerm  = iota // while any is in flight
	decodeTerm         // for each that decodes
	prefillTerm        // for each that prefills; the terms from here on are prefill's
	tokenTerm          // for each input token a second, if prefills run side by side
	orderedTerm        // the same, if they queue
	terms
)

// A cell is a part of the window, long enough for the sensor to tell its energy.
type cell struct {
	energy.Window
	joules float64
	// work is each term's integral, which for the common term is the busy seconds.
	work stats.Vector
	// prefillSeconds is the part of those that equal sharing gives to prefilling requests.
	prefillSeconds float64
	// quietJ is what was drawn while none was in flight.
	quietJ float64
}

func (c *cell) busy() float64 { return c.work[commonTerm] }

// cutsAmong picks from the candidates cuts that are at least apart. The sensor smears the
// edge of a pause over its blur, so none is put there, and one is put just beyond.
func (d Drawing) cutsAmong(candidates iter.Seq[time.Duration], apart time.Duration, pauses []energy.Window) (cuts []time.Duration) {
	for _, p := range pauses {
		inner := energy.Window{From: p.From + d.Blur, To: p.To - d.Blur}
		if p.From == d.From {
			inner.From = d.From
		}
		if p.To == d.To {
			inner.To = d.To
		}
		if inner.From < inner.To {
			cuts = append(cuts, inner.From, inner.To)
		}
	}
	last := d.From
	for at := range candidates {
		if at-last < apart || d.To-at < apart {
			continue
		}
		next := sort.Search(len(pauses), func(i int) bool { return pauses[i].To+d.Blur > at })
		if next == len(pauses) || at <= pauses[next].From-d.Blur {
			cuts = append(cuts, at)
			last = at
		}
	}
	return d.innerCuts(d.aroundGaps(cuts))
}

// aroundGaps replaces the cuts in each gap by one on either side of it.
func (d Drawing) aroundGaps(cuts []time.Duration) []time.Duration {
	for _, gap := range d.Gaps {
		cuts = append(cuts, gap.From-d.Blur, gap.To+d.Blur)
	}
	return slices.DeleteFunc(cuts, func(at time.Duration) bool {
		return slices.ContainsFunc(d.Gaps, func(gap energy.Window) bool { return at > gap.From-d.Blur && at < gap.To+d.Blur })
	})
}

// innerCuts sorts cuts, and drops those that repeat or do not lie inside the window.
func (d Drawing) innerCuts(cuts []time.Duration) []time.Duration {
	slices.Sort(cuts)
	return slices.DeleteFunc(slices.Compact(cuts), func(at time.Duration) bool { return at <= d.From || at >= d.To })
}

// cellsOf measures the cells between the cuts.
func (d Drawing) cellsOf(t *timetable, cuts []time.Duration) []cell {
	cells := make([]cell, len(cuts)+1)
	t.walk(cuts, func(i int, w energy.Window, b batch) {
		c, seconds := &cells[i], w.Seconds()
		if b.size() > 0 {
			c.work[commonTerm] += seconds
			c.work[prefillTerm] += seconds * float64(b.prefilling)
			c.work[tokenTerm] += seconds * b.pace
			c.work[orderedTerm] += seconds * b.orderedPace
			c.work[decodeTerm] += seconds * float64(b.decoding)
			c.prefillSeconds += seconds * float64(b.prefilling) / b.size()
		}
	}, nil)
	bounds := slices.Concat([]time.Duration{d.From}, cuts, []time.Duration{d.To})
	for i := range cells {
		cells[i].Window = energy.Window{From: bounds[i], To: bounds[i+1]}
	}
	d.measure(cells)
	return cells
}

// measure fills in the cells' energy.
func (d Drawing) measure(cells []cell) {
	for i := range cells {
		cells[i].joules = d.drawn(cells[i].Window)
	}
	for i := range cells {
		cells[i].quietJ = d.quiet(cells, i)
	}
}

// drawn allows for the lag, but at the window's ends, which the traces have placed already.
func (d Drawing) drawn(w energy.Window) float64 {
	shown := func(at time.Duration) time.Duration {
		if at == d.From || at == d.To {
			return at
		}
		return min(max(at+d.lag, d.From), d.To)
	}
	return energy.Drawn(d.Traces, energy.Window{From: shown(w.From), To: shown(w.To)})
}

// quiet is what cell i drew in its pauses: beside a long one, what the sensor shows further
// into that, and else idle power.
func (d Drawing) quiet(cells []cell, i int) float64 {
	c := &cells[i]
	if c.busy() == 0 {
		return c.joules
	}
	seconds := max(0, c.Seconds()-c.busy())
	joules := seconds * d.IdleW
	beside := func(w energy.Window) { joules += min(d.Blur.Seconds(), seconds) * (d.drawn(w)/w.Seconds() - d.IdleW) }
	if i > 0 && cells[i-1].busy() == 0 && !slices.Contains(d.forced, c.From) {
		beside(energy.Window{From: max(cells[i-1].From, c.From-d.Blur), To: c.From})
	}
	if i+1 < len(cells) && cells[i+1].busy() == 0 && !slices.Contains(d.forced, c.To) {
		beside(energy.Window{From: c.To, To: min(cells[i+1].To, c.To+d.Blur)})
	}
	return min(max(joules, 0), c.joules*seconds/c.Seconds())
}
