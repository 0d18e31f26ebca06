package energy

import (
	"math"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/stats"
)

// idleBatches is how many parts a baseline is cut into. Neighbouring updates
// share their noise, so the interval comes from the spread of longer parts.
const idleBatches = 5

// Idle is the mean power, in watts, over a window in which the device was left
// quiet. It uses the method that measured the run, so that the two share their
// calibration. The error completes "no idle figure, because".
//
// Where the other method disagrees, the interval covers both.
func (t *Timeline) Idle(w Window, method Method) (Estimate, error) {
	used, other := t.counter, t.integral
	if method == Integral {
		used, other = other, used
	}
	watts, err := used.idle(w)
	if err != nil || t.broken() {
		return watts, err
	}
	otherW, otherErr := other.idle(w)
	if otherErr == nil && (t.skew != 1 || conflict(watts, otherW)) {
		watts = watts.covering(otherW)
	}
	return watts, nil
}

// idle is the mean power of a curve, which may be nil, over a quiet window.
func (c *curve) idle(w Window) (Estimate, error) {
	errShort := notice.Errorf("the time at idle holds too few sensor updates").Fix("lengthen %s", setting.Baseline)
	if c == nil {
		return Estimate{}, errShort
	}
	first, last := c.longestMeasured(c.lastBefore(w.From.Seconds())+1, c.lastBefore(w.To.Seconds()))
	steps := last - first
	if steps < 2 {
		return Estimate{}, errShort
	}
	powers := make([]float64, min(idleBatches, steps))
	for i := range powers {
		powers[i] = c.watts(first+steps*i/len(powers), first+steps*(i+1)/len(powers))
	}
	watts := c.watts(first, last)
	// Both ends lag alike, so only the part of their timing that varies counts.
	a := c.knots[first]
	b := c.knots[last]
	ends := math.Hypot(watts*math.Hypot(a.sd, b.sd)/2, c.stepJ/math.Sqrt(6))
	margin := math.Hypot(stats.MeanMargin(powers), stats.Z95*ends/(b.at-a.at))
	return Estimate{watts, max(0, watts-margin), watts + margin}, nil
}

// longestMeasured is the longest run of knots within from..to with no bridged step.
func (c *curve) longestMeasured(from, to int) (first, last int) {
	for i := from + 1; i <= to; i++ {
		if c.knots[i].bridged {
			from = i
		} else if i-from > last-first {
			first, last = from, i
		}
	}
	return first, last
}
