package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/stats"
)

// This file decides how much each row counts in a fit.

// A sample is a row, made ready for fitting.
type sample struct {
	x      vector
	joules float64
	place  place
	unit   int     // what is held out together
	share  float64 // of its unit; the shares of all samples add up to 1
	spread float64 // what its error is expected to be in proportion to
	trust  float64 // 1, or less for an outlier
}

func (s *sample) weight() float64 { return s.share * s.trust / (s.spread * s.spread) }

// noise says how errors grow: in proportion to the energy plus a floor.
type noise struct{ floorJ float64 }

func (n noise) spread(joules float64) float64 { return joules + n.floorJ }

// weigh sets each sample's spread and trust, from a fit of all n terms.
//
// Tasks span powers of ten, so a fit of absolute errors would serve only the largest. One
// of relative errors fails where the smallest drown in the noise of idle power. The
// floor lies between the two, and is the likeliest of a few.
func weigh(samples []sample, n int) noise {
	// evidence is the gain in log-likelihood for which a higher floor is believed.
	const evidence = 2
	var mean float64
	for _, s := range samples {
		mean += s.share * math.Abs(s.joules)
	}
	mean = cmp.Or(mean, 1)
	best := noise{}
	likeliest := math.Inf(-1)
	for _, floor := range []float64{1e-9, 0.003, 0.03, 0.3, 3} {
		candidate := noise{floor * mean}
		l := likelihood(samples, settle(samples, n, candidate))
		if l > likeliest+evidence {
			best, likeliest = candidate, l
		}
	}
	c := settle(samples, n, best)
	// With fewer rows, the fit passes so near to most that the others look like outliers.
	for round := 0; round < rounds && len(samples) >= 4*n; round++ {
		distrustOutliers(samples, c)
		c = refit(samples, n, best)
	}
	return best
}

const rounds = 4

// settle fits until the spreads are those of the fitted energies. Spreads from the
// measured ones would favour the rows that happened to read low.
func settle(samples []sample, n int, noise noise) (c vector) {
	for i := range samples {
		s := &samples[i]
		s.spread = noise.spread(math.Abs(s.joules))
		s.trust = 1
	}
	for range rounds {
		c = refit(samples, n, noise)
	}
	return c
}

func refit(samples []sample, n int, noise noise) vector {
	var all stats.Squares
	for i := range samples {
		all.Add(samples[i].x, samples[i].joules, samples[i].weight())
	}
	c := all.NonNegative(n)
	for i := range samples {
		samples[i].spread = noise.spread(c.Dot(samples[i].x))
	}
	return c
}

// exact is a relative error that is only rounding.
const exact = 1e-7

// likelihood is the logarithm of that of Laplace errors, less a constant.
func likelihood(samples []sample, c vector) float64 {
	var errors, logSpread float64
	for _, s := range samples {
		errors += s.share * math.Abs(s.joules-c.Dot(s.x)) / s.spread
		logSpread += s.share * math.Log(s.spread)
	}
	return -float64(len(samples)) * (math.Log(max(errors, exact)) + logSpread)
}

// distrustOutliers gives Huber's weights, so that a cold first call does not bend the fit.
// It stays among the errors that the interval is made from.
func distrustOutliers(samples []sample, c vector) {
	const limit = 1.345 * 1.4826 // Huber's constant, in median absolute errors
	errors := make([]stats.Weighted, len(samples))
	for i, s := range samples {
		errors[i] = stats.Weighted{Value: math.Abs(s.joules-c.Dot(s.x)) / s.spread, Share: s.share}
	}
	usual := max(limit*stats.Quantile(slices.Clone(errors), 0.5), exact)
	for i, e := range errors {
		samples[i].trust = usual / max(e.Value, usual)
	}
}
