package tune

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// A belief is what the models make of every setting.
type belief struct {
	standing
	// mean and variance are of the logarithm of energy, and noise is one run's variance.
	mean, variance []float64
	noise          float64
	// passes is the chance of getting through the repeats.
	passes []float64
	// best is the one to confirm if the search stopped now, or -1.
	best int
}

func (s search) believe(history []trial, st standing) belief {
	energy := map[int][]float64{}
	works := map[int][]float64{}
	strains := []map[int][]float64{}
	anyFailed := false
	for _, t := range history {
		explained := t.met
		for k, strain := range t.strain {
			if k == len(strains) {
				strains = append(strains, map[int][]float64{})
			}
			explained = explained || strain > 1
			if strain > 0 {
				strains[k][t.cell] = append(strains[k][t.cell], temper(math.Log(strain)))
			}
		}
		if t.joules > 0 {
			energy[t.cell] = append(energy[t.cell], math.Log(t.joules))
		}
		works[t.cell] = []float64{0.5}
		if t.joules == 0 || !explained {
			works[t.cell] = []float64{-0.5}
			anyFailed = true
		}
	}
	m := fit(s.space, energy, st.order)
	b := belief{standing: st, noise: m.variances[noise], best: -1}
	for cell := range s.size {
		mean, variance := m.at(cell)
		b.mean = append(b.mean, mean)
		b.variance = append(b.variance, variance)
		b.passes = append(b.passes, 1)
	}
	// The worst of the repeats lies about this many deviations above their mean (Blom).
	worst := distuv.UnitNormal.Quantile((float64(s.repeats) - 0.375) / (float64(s.repeats) + 0.25))
	for _, values := range strains {
		m := fit(s.space, values, st.order)
		for cell := range s.size {
			mean, variance := m.at(cell)
			b.passes[cell] *= distuv.UnitNormal.CDF(-(mean + worst*math.Sqrt(m.variances[noise])) / math.Sqrt(variance+m.variances[noise]/2))
		}
	}
	if anyFailed {
		const benefitOfDoubt = 0.15 // one failure must not write off all that is like it
		m := fit(s.space, works, st.order)
		for cell := range s.size {
			if mean, variance := m.at(cell); st.runs[cell] == 0 {
				b.passes[cell] *= benefitOfDoubt + (1-benefitOfDoubt)*distuv.UnitNormal.CDF(mean/math.Sqrt(variance))
			}
		}
	}
	b.best = b.cheapest(0)
	return b
}

// cheapest is the best of those that have been tried and are not out, or -1. risk is what
// failing the repeats would cost, as a share of the energy.
func (b belief) cheapest(risk float64) int {
	best, least := -1, math.Inf(1)
	for _, cell := range b.order {
		if cost := b.mean[cell] + risk*(1-b.passes[cell]); !b.out[cell] && cost < least {
			best, least = cell, cost
		}
	}
	return best
}

// temper keeps a server that is swamped from setting the scale for those near the limit.
func temper(logStrain float64) float64 {
	if logStrain > 1 {
		return 1 + math.Log(logStrain)
	}
	return logStrain
}

// mostPromising weighs each setting's expected improvement by its chance of passing.
func (b belief) mostPromising() (cell int, worth bool) {
	const negligible = 1e-4
	most := -1.0
	for c, passes := range b.passes {
		if b.out[c] || c == b.best {
			continue
		}
		gain := passes
		if b.best >= 0 {
			sd := math.Sqrt(b.variance[c])
			ahead := b.mean[b.best] - b.mean[c]
			gain *= ahead*distuv.UnitNormal.CDF(ahead/sd) + sd*distuv.UnitNormal.Prob(ahead/sd)
			gain *= 1 - math.Sqrt(b.noise/(b.noise+b.variance[c])) // a run tells little of what is known to within its noise
		}
		if gain > most {
			cell, most = c, gain
		}
	}
	return cell, most > negligible || b.best < 0 && most >= 0
}
