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

// edges resolves both ends of a piece, each in the way that suits it. floorW is the lowest power,
// and power the integral of the same sensor, or nil.
func (c *curve) edges(p piece, recorded bool, floorW float64, power *curve) (start, end edge, err error) {
	if len(c.knots) < 2 {
		return edge{}, edge{}, errTooFewUpdates
	}
	from := p.From.Seconds()
	to := p.To.Seconds()
	offEnds := max(math.Abs(from-c.knots[0].latest), math.Abs(to-c.knots[len(c.knots)-1].latest))
	if recorded && p.Window == p.whole && offEnds < sameRound {
		return c.endOf(from, opening), c.endOf(to, closing), nil
	}
	l := c.lagOf(from, to, floorW)
	if p.Window != p.whole { // the two edges are in different pieces, and must move together
		l.least = min(l.least, 0)
	}
	cut := recorded || p.cut
	resolve := func(t float64, side int, seam bool) (edge, error) {
		switch {
		case seam:
			return c.seamAt(t, side)
		case cut:
			return c.cutAt(t, side, p.abuts), nil
		}
		return c.edgeAt(from, to, side, l)
	}
	start, err = resolve(from, opening, p.From != p.whole.From)
	if err != nil {
		return start, end, err
	}
	end, err = resolve(to, closing, p.To != p.whole.To)
	switch {
	case err != nil || p.To != p.whole.To:
	case cut:
		end = c.allowForLag(end, p.Window, end.joules-start.joules, l)
	case end.blind == 0:
		// The lag beyond the usual cancels between the edges too, but for the difference in power.
		unusual := max(0, l.most-c.usualLag()-c.smear/2) / 1.5
		// No single step need show the power of short work.
		meanW := (end.joules - start.joules) / p.Seconds()
		end.less = c.hiddenJ(max(l.workW, meanW-floorW))
		if c.clearest(power).fallsGradually(from, to, floorW) {
			end = c.allowForFall(end, to, l, floorW)
		}
		end.variance += square((end.watts - start.watts) * unusual)
	}
	return start, end, err
}

// edgeAt resolves the end of the window [from, to] on the given side.
//
// The update that straddles an edge mixes the two sides in unknown shares. So it
// starts from the nearest update wholly outside, and takes out what was drawn
// between there and the edge at the power of the updates beside it. An error in
// time then costs the quiet power outside, not the load inside.
func (c *curve) edgeAt(from, to float64, side int, l lag) (edge, error) {
	shift := max(0, l.least)
	t := from + shift
	outer := c.lastBefore(t)
	if side == closing {
		t = to + shift
		outer = c.firstAfter(t)
	}
	ordinary := c.delay + (outage+1)*max(c.period, cardPeriod)
	if c.has(outer) && !c.slow() && math.Abs(t-c.knots[outer].at) <= ordinary {
		if side == closing {
			outer = max(outer, l.quiet)
		}
		e, ok := c.carry(outer, side, t, math.Inf(-1), math.Inf(1))
		if ok {
			e.reach = math.Inf(side)
			return e, nil
		}
	}

	// Nothing usable lies outside, as when a run is killed or the sensor is slow: carry the power
	// from inside instead, and count the distance as unmeasured.
	late := shift
	if c.guessed {
		late = max(late, c.stillAfter(from, to))
	}
	inner := c.firstAfter(from + late)
	if side == closing {
		inner = c.lastBefore(to + shift - late)
	}
	e, ok := c.carry(inner, -side, t, from+shift, to+shift)
	if !ok {
		return edge{}, errTooFewUpdates
	}
	e.blind = math.Abs(t - c.knots[inner].at)
	e.reach = math.Inf(side)
	if e.blind > ordinary+late && !c.has(outer) {
		if side == closing {
			return edge{}, fmt.Errorf("its readings stop %.1f s before the end of the window", e.blind)
		}
		return edge{}, fmt.Errorf("its readings begin %.1f s into the window", e.blind)
	}
	return e, nil
}

// clearest is the curve that best shows how power moves: c, or the integral, which may be nil.
func (c *curve) clearest(power *curve) *curve {
	if power != nil && power.smear == 0 && power.varies() && power.period < consecutive*max(c.period, cardPeriod) {
		return power
	}
	return c
}

// slow reports whether the sensor updates too seldom for what lies beside a window to be used.
func (c *curve) slow() bool { return c.period > slowestPeriod || c.guessed }

// stillAfter is the seconds for which power does not move after from, if it does by to and the
// slowest meter could be that late. Else it is 0.
func (c *curve) stillAfter(from, to float64) float64 {
	first := c.stepAt(from - c.delay)
	before := c.watts(first, first+1)
	for i := first + 1; i+1 < len(c.knots) && c.knots[i].latest < min(to, from+slowestMeter); i++ {
		if math.Abs(c.watts(i, i+1)-before) > holdStep*before {
			return max(0, c.knots[i].latest-from)
		}
	}
	return 0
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
