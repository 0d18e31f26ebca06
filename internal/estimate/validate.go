package estimate

import (
	"math"

	"github.com/wattmark/wattmark/internal/stats"
)

// A part is what a fit needs of some samples.
type part struct {
	stats.Squares
	span span
}

// A validation predicts each sample from the folds that do not hold its unit.
type validation struct {
	samples []sample
	whole   part
	without []part // by fold
}

// newValidation deals the units out in turn, so that each fold has small and large ones.
func newValidation(samples []sample, units int) *validation {
	folds := make([]part, min(units, maxFolds))
	for i := range samples {
		s := &samples[i]
		f := &folds[s.unit%len(folds)]
		f.Add(s.x, s.joules, s.weight())
		f.span = f.span.with(s.place.span())
	}
	v := &validation{samples: samples, without: make([]part, len(folds))}
	for i := range folds {
		v.whole.include(&folds[i])
		for j := range folds {
			if j != i {
				v.without[j].include(&folds[i])
			}
		}
	}
	return v
}

func (p *part) include(o *part) {
	p.Merge(&o.Squares)
	p.span = p.span.with(o.span)
}

// each gives every sample's held-out prediction by the first n terms, and the span behind it.
func (v *validation) each(n int, each func(s *sample, joules float64, from span)) {
	fits := make([]vector, len(v.without))
	for i := range fits {
		fits[i] = v.without[i].NonNegative(n)
	}
	for i := range v.samples {
		s := &v.samples[i]
		fold := s.unit % len(fits)
		each(s, fits[fold].Dot(s.x), v.without[fold].span)
	}
}

// loss is the mean held-out error, in spreads that are the same for every form.
func (v *validation) loss(n int) (loss float64) {
	v.each(n, func(s *sample, joules float64, _ span) {
		loss += s.share * s.trust * math.Abs(s.joules-joules) / s.spread
	})
	return max(loss, exact)
}

// errors is the margin that each held-out sample needed.
func (v *validation) errors(n int, noise noise) (errors []stats.Weighted) {
	v.each(n, func(s *sample, joules float64, from span) {
		reach, _ := from.reach(s.place)
		errors = append(errors, stats.Weighted{Value: math.Abs(s.joules-joules) / (noise.spread(joules) * reach), Share: s.share})
	})
	return errors
}
