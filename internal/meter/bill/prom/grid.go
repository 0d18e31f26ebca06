package prom

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/bill"
)

// staleness is how old a counter's value may be at a step: 30 s of an exporter's refresh, and 30 s
// of scraping.
const staleness = time.Minute

// A grid is the moments at which series are read. They are multiples of the step, to which caching
// front ends would move them anyway. Step n is the time up to moment n.
type grid struct {
	bill  bill.Span
	start time.Time
	step  time.Duration
	steps int
	now   time.Time
}

// newGrid takes the finest step that gives about so many, up to the coarsest. It reaches past both
// ends of the bill, so that a gap in the scrapes there is bridged.
func newGrid(q bill.Query, about int, coarsest time.Duration) grid {
	g := grid{bill: bill.Span{From: q.From, To: q.To}, now: time.Now()}
	for _, step := range []time.Duration{time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour} {
		g.step = step
		if step >= coarsest || q.To.Sub(q.From)/step <= time.Duration(about) {
			break
		}
	}
	margin := max(2*g.step, min(120*g.step, 6*time.Hour))
	g.start = q.From.Add(-margin).Truncate(g.step)
	g.steps = int(q.To.Add(margin).Sub(g.start)/g.step) + 1
	return g
}

func (g grid) nominal(step int) time.Time { return g.start.Add(time.Duration(step) * g.step) }

// time is that of the values at a step, of which the last may not be over.
func (g grid) time(step int) time.Time {
	t := g.nominal(step)
	if t.After(g.now) && g.nominal(step-1).Before(g.now) {
		return g.now
	}
	return t
}

func (g grid) span(from, to int) bill.Span { return bill.Span{From: g.time(from), To: g.time(to)} }

func (g grid) stepAt(t time.Time) int {
	return int(math.Round(float64(t.Sub(g.start)) / float64(g.step)))
}

// touches reports whether any point is inside the bill.
func (g grid) touches(points []point) bool {
	return slices.ContainsFunc(points, func(p point) bool {
		at := g.time(p.step)
		return at.After(g.bill.From) && !at.After(g.bill.To)
	})
}

// estimate gives energy the doubt that stale values leave near the bill's ends.
func (g grid) estimate(joules float64, span bill.Span) energy.Estimate {
	first := bill.Span{From: g.bill.From, To: g.bill.From.Add(staleness)}
	last := bill.Span{From: g.bill.To.Add(-staleness), To: g.bill.To}
	inside := span.Within(g.bill)
	if inside.Seconds() == 0 {
		return energy.Exactly(joules)
	}
	doubt := min(1, (inside.Within(first).Seconds()+inside.Within(last).Seconds())/inside.Seconds())
	return energy.Estimate{Value: joules, Low: joules * (1 - doubt), High: joules * (1 + doubt)}
}
