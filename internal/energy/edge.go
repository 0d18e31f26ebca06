package energy

import (
	"errors"
	"fmt"
	"math"
)

const (
	// slowestPeriod is the longest update period, in seconds, for which a run
	// waits beside its window. Past it, what lies there need not have been quiet.
	slowestPeriod = 1.5
	// Power beside an edge is judged from this many updates, and this long.
	besideUpdates = 3
	besideSeconds = 0.3
	// besideDrift is the least that power in the unresolved moment at an edge is
	// taken to differ from the power beside it, as a share of that power.
	besideDrift = 0.05
)

// Which way from an edge the outside of the window lies, as a step in knots.
const (
	opening = -1
	closing = +1
)

// An edge is the cumulative energy at one end of a window.
type edge struct {
	joules   float64
	variance float64 // J²
	anchor   int     // the knot it was carried from
	watts    float64 // the power it was carried with
	blind    float64 // seconds of the window that no update covers
	// For a cut: how much less and more the window may hold than this edge gives it.
	less, more float64
	spread     float64 // of the power that it was carried with
	reach      float64 // how far out the steps beside it count
}

// edges resolves both ends of a piece, each in the way that suits it.
func (c *curve) edges(p piece, recorded bool) (start, end edge, err error) {
	if len(c.knots) < 2 {
		return edge{}, edge{}, errTooFewUpdates
	}
	from := p.From.Seconds()
	to := p.To.Seconds()
	offEnds := max(math.Abs(from-c.knots[0].latest), math.Abs(to-c.knots[len(c.knots)-1].latest))
	if recorded && p.Window == p.whole && offEnds < sameRound {
		return c.endOf(from, opening), c.endOf(to, closing), nil
	}
	resolve := func(t float64, side int, seam bool) (edge, error) {
		switch {
		case seam:
			return c.seamAt(t, side)
		case recorded || p.cut:
			return c.cutAt(t, side, p.abuts)
		}
		return c.edgeAt(from, to, side)
	}
	start, err = resolve(from, opening, p.From != p.whole.From)
	if err != nil {
		return start, end, err
	}
	end, err = resolve(to, closing, p.To != p.whole.To)
	return start, end, err
}

// edgeAt resolves the end of the window [from, to] on the given side.
//
// The update that straddles an edge mixes the two sides in unknown shares. So it
// starts from the nearest update wholly outside, and takes out what was drawn
// between there and the edge at the power of the updates beside it. An error in
// time then costs the quiet power outside, not the load inside.
func (c *curve) edgeAt(from, to float64, side int) (edge, error) {
	t := from
	outer := c.lastBefore(from)
	inner := c.firstAfter(from)
	if side == closing {
		t = to
		outer = c.firstAfter(to)
		inner = c.lastBefore(to)
	}
	ordinary := c.delay + (outage+1)*c.period
	if c.has(outer) && c.period <= slowestPeriod && math.Abs(t-c.knots[outer].at) <= ordinary {
		if e, ok := c.carry(outer, side, t, math.Inf(-1), math.Inf(1)); ok {
			e.reach = math.Inf(side)
			return e, nil
		}
	}

	// Nothing usable lies outside, as when a run is killed: carry the power from
	// inside instead, and count the distance as unmeasured.
	e, ok := c.carry(inner, -side, t, from, to)
	if !ok {
		return edge{}, errTooFewUpdates
	}
	e.blind = math.Abs(t - c.knots[inner].at)
	e.reach = math.Inf(side)
	if e.blind > ordinary && !c.has(outer) {
		if side == closing {
			return edge{}, fmt.Errorf("its readings stop %.1f s before the end of the window", e.blind)
		}
		return edge{}, fmt.Errorf("its readings begin %.1f s into the window", e.blind)
	}
	return e, nil
}

var errTooFewUpdates = errors.New("its readings changed too seldom to cover the window")

// carry extends the curve from the anchor knot to t, at the power of the
// measured steps that follow the anchor in direction dir within [from, to].
func (c *curve) carry(anchor, dir int, t, from, to float64) (edge, bool) {
	if !c.has(anchor) {
		return edge{}, false
	}
	k := c.knots[anchor]
	far := anchor
	var powers []float64
	for len(powers) < besideUpdates || math.Abs(c.knots[far].at-k.at) < besideSeconds {
		next := far + dir
		if !c.has(next) || c.knots[max(far, next)].bridged || c.knots[next].at < from || c.knots[next].at > to {
			break
		}
		if c.knots[next].repeat {
			break
		}
		powers = append(powers, c.watts(far, next))
		far = next
	}
	if len(powers) == 0 {
		return edge{}, false
	}
	watts := c.watts(anchor, far)
	var spread float64
	for _, w := range powers {
		spread += square(w-watts) / float64(max(len(powers)-1, 1))
	}
	return edge{
		joules:   k.joules + watts*(t-k.at),
		variance: square(watts*k.sd) + max(spread, square(besideDrift*watts))*square(t-k.at),
		spread:   math.Sqrt(spread),
		anchor:   anchor,
		watts:    watts,
	}, true
}
