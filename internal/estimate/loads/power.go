package loads

import (
	"math"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file learns the energy above idle as a sum of the terms of a demand.
//
// A whole run may lie some per cent off any such sum, for its heat or its engine's choice of
// kernels. A plain fit would take that for the cost of tokens, and multiply it on the way to other
// loads. So a run's total counts as one loose observation, and its steps only say how power moved
// within it. What is then left of each total corrects the loads near that run.

const (
	// runSpread is the standard deviation of a run about the sum, until the runs show more.
	runSpread = 0.05
	// balancedBatch is about the batch at which a data-centre GPU's arithmetic takes as long as
	// reading the weights. Until the runs show otherwise, tokens may double the power there.
	balancedBatch = 150
	// coolingSpread is the share of a busy card's power that it may hold just after its work.
	coolingSpread = 0.1
	// independentSteps is the most that one run's steps count for, as power drifts slowly.
	independentSteps = 20
)

// A powerRun is a run, made ready for fitting.
type powerRun struct {
	*estimate.Run
	demand *demand
	total  stats.Vector
	joules float64
	place  place
	// scatter is that of its steps about the fit, as a share of its power when busy.
	scatter float64
	// excess is the logarithm of its energy over the fit's.
	excess float64
}

// A place is a kind of load. Two that are 1 apart have little to say of each other.
type place struct{ concurrency, inputPerOutput float64 }

func placeOf(d *demand) place {
	total := d.total()
	return place{d.concurrency(), (total[inputTerm] + 1) / (total[outputTerm] + 1)}
}

func (p place) distance(o place) float64 {
	return math.Hypot(2*math.Log(p.concurrency/o.concurrency), math.Log(p.inputPerOutput/o.inputPerOutput)/2)
}

type power struct {
	runs         []*powerRun
	squares      stats.Squares
	coefficients stats.Vector
	// spread is runSpread, after what the runs showed.
	spread float64
}

// fitPower gives nil if no run has an energy worth learning from.
func fitPower(runs []*estimate.Run, inputTokenS float64) *power {
	const mostError, firstScatter, rounds = 0.5, 0.1, 3
	p := &power{}
	for _, r := range runs {
		d := recordedDemand(r)
		if streamed(r) { // or it is not known when its prompts were read
			d.pauseForPrompts(r.Requests, inputTokenS)
		}
		run := &powerRun{Run: r, demand: d, total: d.total(), place: placeOf(d), scatter: firstScatter}
		for _, watts := range r.AboveIdleW {
			run.joules += watts * r.StepS
		}
		if run.joules > 0 && run.total[busyTerm] > 0 && r.Error <= mostError {
			p.runs = append(p.runs, run)
		}
	}
	if len(p.runs) == 0 {
		return nil
	}
	for range rounds {
		p.squares = p.expectations(quickestToken(runs))
		for _, r := range p.runs {
			r.observe(&p.squares)
		}
		p.coefficients = p.squares.NonNegative(powerTerms)
		for _, r := range p.runs {
			r.compare(p.coefficients)
		}
	}
	const believedRuns = 2 // how many runs runSpread counts for
	variance := believedRuns * runSpread * runSpread
	for _, r := range p.runs {
		variance += r.excess * r.excess
	}
	p.spread = math.Sqrt(variance / float64(believedRuns+len(p.runs)-1))
	return p
}

func recordedDemand(r *estimate.Run) *demand {
	return newDemand([][]estimate.Flight{r.Requests}, 0, r.StepS, len(r.AboveIdleW))
}

// expectations holds down the terms that the runs do not settle, and so bounds their doubt.
func (p *power) expectations(tokenS float64) (s stats.Squares) {
	var busyW float64
	for _, r := range p.runs {
		busyW += r.joules / r.total[busyTerm] / float64(len(p.runs))
	}
	tokenJ := busyW * tokenS / balancedBatch
	s.Add(stats.Vector{outputTerm: 1 / tokenJ}, 0, 1)
	s.Add(stats.Vector{inputTerm: 1 / tokenJ}, 0, 1)
	s.Add(stats.Vector{coolingTerm: 1 / (coolingSpread * busyW)}, 0, 1)
	return s
}

// busyStepJ is the mean energy of a step that is busy throughout.
func (r *powerRun) busyStepJ() float64 { return r.joules / r.total[busyTerm] * r.StepS }

func (r *powerRun) observe(s *stats.Squares) {
	spread := r.joules * math.Hypot(runSpread, r.Error/stats.Z95)
	s.Add(r.total, r.joules, 1/(spread*spread))

	stepSpread := r.scatter * r.busyStepJ()
	weight := min(1, independentSteps/float64(len(r.AboveIdleW))) / (stepSpread * stepSpread)
	for step, watts := range r.AboveIdleW {
		x := r.demand.at(step)
		share := x[busyTerm] / r.total[busyTerm]
		for i := range x {
			x[i] -= share * r.total[i]
		}
		s.Add(x, watts*r.StepS-share*r.joules, weight)
	}
}

func (r *powerRun) compare(coefficients stats.Vector) {
	const leastScatter = 0.03
	ratio := r.joules / coefficients.Dot(r.total)
	var squares float64
	for step, watts := range r.AboveIdleW {
		miss := watts*r.StepS - ratio*coefficients.Dot(r.demand.at(step))
		squares += miss * miss
	}
	r.scatter = max(leastScatter, math.Sqrt(squares/float64(len(r.AboveIdleW)))/r.busyStepJ())
	r.excess = math.Log(ratio)
}

// nearness is how much each run has to say of a place. The shares add up to under 1, and to
// nearly 1 at a run's own place.
func (p *power) nearness(at place) (shares []float64, sum float64) {
	const same = 1e-4
	for _, r := range p.runs {
		distance := at.distance(r.place)
		shares = append(shares, 1/(distance*distance+same))
		sum += shares[len(shares)-1]
	}
	for i := range shares {
		shares[i] /= sum + 1
	}
	return shares, sum / (sum + 1)
}

// bend is the variance of what power may do between the nearest run and a batch, as engines change
// kernels with the batch. It is set by the ML.ENERGY Leaderboard's sweeps, whose least batch is 8.
func (p *power) bend(batch float64) float64 {
	const smallBatch, perFactorOfE = 8, 0.07
	nearest, aboveAll := math.Inf(1), math.Inf(1)
	for _, r := range p.runs {
		above := math.Log((batch + smallBatch) / (r.place.concurrency + smallBatch))
		nearest = min(nearest, math.Abs(above))
		aboveAll = min(aboveAll, max(0, above))
	}
	// Past the highest run, a rise that no run showed may go on.
	return perFactorOfE * perFactorOfE * (nearest + aboveAll*aboveAll)
}

// predict gives a demand's energy above idle, and its highest power above idle in one step.
// Its servers work on at most so many requests at once.
func (p *power) predict(d *demand, slots int) (joules, peakW energy.Estimate) {
	// repeatShare is the part of the spread's variance that is left when a run is repeated.
	const repeatShare = 0.25
	total := d.total()
	plain := p.coefficients.Dot(total)
	if plain <= 0 {
		return joules, peakW
	}
	at := placeOf(d)
	shares, known := p.nearness(at)
	// lever is how the answer moves with each coefficient, as a share. The corrections take some of that back.
	var lever stats.Vector
	for i := range lever {
		lever[i] = total[i] / plain
	}
	var excess, measuring, scatter float64
	for k, r := range p.runs {
		excess += shares[k] * r.excess
		measuring += shares[k] / known * r.Error / stats.Z95
		scatter += shares[k] / known * r.scatter
		for i := range lever {
			lever[i] -= shares[k] * r.total[i] / p.coefficients.Dot(r.total)
		}
	}
	variance := p.squares.Leverage(lever) + p.spread*p.spread*(1-(1-repeatShare)*known) + measuring*measuring
	variance += p.bend(min(at.concurrency, float64(slots)))
	var peak float64
	for step := range d.inFlight {
		peak = max(peak, p.coefficients.Dot(d.at(step))/d.stepS)
	}
	correction := math.Exp(excess)
	return around(plain*correction, stats.Z95*math.Sqrt(variance)), around(peak*correction, stats.Z95*math.Sqrt(variance+scatter*scatter))
}

// around is a value whose logarithm is known to within a margin.
func around(value, margin float64) energy.Estimate {
	const mostMargin = 10
	factor := math.Exp(min(margin, mostMargin))
	return energy.Estimate{Value: value, Low: value / factor, High: value * factor}
}
