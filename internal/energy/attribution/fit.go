package attribution

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/stats"
)

const (
	// fitBlurs is the length of a cell of the fit. In shorter ones, the sensor's lag would
	// move much of a prefill into the next.
	fitBlurs = 3
	// leastCells leaves more to check the fit by than it has terms.
	leastCells = 12
	// vaguestPrefill is the widest interval, as a share of prefill's energy, that is given.
	vaguestPrefill = 0.5
)

// A fit is what requests add to the power, learnt from how both vary.
type fit struct {
	watts    stats.Vector // for each term
	squares  stats.Squares
	variance float64 // J² that it leaves unexplained, in a second
}

func (d Drawing) fit(t *timetable, pauses []energy.Window) (*fit, error) {
	step := fitBlurs * d.Blur
	grid := func(yield func(time.Duration) bool) {
		for at := d.From; at < d.To; at += d.Blur {
			if !yield(at) {
				return
			}
		}
	}
	cells := d.cellsOf(t, d.cutsAmong(grid, step, pauses))
	best := d.fitTo(cells)
	if best == nil {
		return nil, fmt.Errorf("the sensor shows too few steps of the work; it takes about %.0f s of steady requests", math.Ceil((leastCells+1)*step.Seconds()))
	}
	// A lag that is not allowed for makes prefill, which is brief, look cheap.
	for _, sixths := range []time.Duration{1, -1, 2, -2, 3, 4} {
		d.lag = sixths * d.Blur / 6
		d.measure(cells)
		f := d.fitTo(cells)
		if f.variance < best.variance {
			best = f
		}
	}
	return best, nil
}

// fitTo gives nil if too few of the cells have work.
func (d Drawing) fitTo(cells []cell) *fit {
	f := &fit{}
	aboveIdle := func(c cell) float64 { return c.joules - c.quietJ - d.IdleW*c.busy() }
	var used, noise float64
	for _, c := range cells {
		if c.busy() > 0 {
			f.squares.Add(c.work, aboveIdle(c), 1/c.Seconds())
			used++
			noise += square(energy.SensorNoise*c.joules) / c.Seconds()
		}
	}
	if used < leastCells {
		return nil
	}
	f.watts = f.squares.NonNegative(terms)
	for _, c := range cells {
		if c.busy() > 0 {
			f.variance += square(aboveIdle(c)-f.watts.Dot(c.work)) / c.Seconds()
		}
	}
	f.variance = max(f.variance, noise) / (used - terms - 1) // the lag is fitted too
	return f
}

// own is the joules that a cell's requests add, by the fit, and that of the prefilling ones.
func (f *fit) own(c cell) (all, prefill float64) {
	for term := prefillTerm; term < terms; term++ {
		prefill += f.watts[term] * c.work[term]
	}
	return prefill + f.watts[decodeTerm]*c.work[decodeTerm], prefill
}

// prefill puts an interval around the joules that the fit gives to prefilling.
func (f *fit) prefill(joules float64, cells []cell, served service) (energy.Estimate, error) {
	// A watt more in a term is taken from what is common, of which prefill has a share too.
	var moves stats.Vector
	var gained float64 // over equal sharing
	for _, c := range cells {
		if c.busy() > 0 {
			share := c.prefillSeconds / c.busy()
			for term := prefillTerm; term < terms; term++ {
				moves[term] += (1 - share) * c.work[term]
			}
			moves[decodeTerm] -= share * c.work[decodeTerm]
			all, prefill := f.own(c)
			gained += prefill - share*all
		}
	}
	noise := stats.Z95 * math.Sqrt(f.variance*f.squares.Leverage(moves))
	margin := math.Hypot(noise, misfit*gained)
	closeEnough := margin <= vaguestPrefill*joules // and so not NaN
	if !closeEnough || joules == 0 {
		return energy.Estimate{}, errors.New("power does not follow the requests closely enough, or their mix of phases never changes; vary the lengths, or run for longer")
	}
	sure := 1.0
	if gained <= noise { // power does not mark the time out as prefill
		sure = served.evident
	}
	if sure < leastExplained {
		return energy.Estimate{}, errors.New("neither power nor the prompts' lengths show that the time to the first token is prefill, and not waiting; vary the prompts' lengths")
	}
	margin = math.Hypot(margin, served.handover*joules)
	maybeWaiting := (1 - min(sure, served.explained)) * joules
	return energy.Estimate{Value: joules, Low: max(0, joules-math.Hypot(margin, maybeWaiting)), High: joules + margin}, nil
}

// misfit allows for power that is not linear in the batch, and for the sensor's blur: that
// share of what the fit moves between the phases may be wrong.
const misfit = 0.5

func square(x float64) float64 { return x * x }
