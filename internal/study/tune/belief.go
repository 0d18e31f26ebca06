package tune

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// runsNearALimit is about how many a setting there gets, and the most that go into searching it.
const runsNearALimit = 5

// A belief is what the models make of every setting.
type belief struct {
	standing
	// mean and variance are of the logarithm of energy, and noise is one run's variance.
	mean, variance []float64
	noise          float64
	// keepsChance is the chance that it truly keeps to the limits, and passes that its runs will show so.
	keepsChance, passes []float64
}

func (s search) believe(history []trial, st standing) belief {
	energy := map[int][]float64{}
	works := map[int][]float64{}
	strains := []map[int][]float64{}
	anyFailed := false
	for _, t := range history {
		explained := !t.unsound
		for k, strain := range t.strain {
			if k == len(strains) {
				strains = append(strains, map[int][]float64{})
			}
			if strain > 0 && !math.IsInf(strain, 1) {
				explained = explained || strain > 1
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
	b := belief{standing: st, noise: m.variances[noise]}
	for cell := range s.size {
		mean, variance := m.at(cell)
		b.mean = append(b.mean, mean)
		b.variance = append(b.variance, variance)
		b.passes = append(b.passes, 1)
		b.keepsChance = append(b.keepsChance, 1)
	}
	for _, values := range strains {
		m := fit(s.space, values, st.order)
		for cell := range s.size {
			mean, variance := m.at(cell)
			margin := math.Sqrt(m.variances[noise] / runsNearALimit) // the standard error that the verdict asks for
			b.keepsChance[cell] *= distuv.UnitNormal.CDF(-mean / math.Sqrt(variance))
			b.passes[cell] *= distuv.UnitNormal.CDF(-(mean + margin) / math.Sqrt(variance))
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
	return b
}

// incumbent is the cheapest of those that have been tried and are likely to pass, or -1.
func (b belief) incumbent() int {
	best := -1
	for _, cell := range b.order {
		likely := !b.out[cell] && b.passes[cell] >= 0.6
		if likely && (best < 0 || b.mean[cell] < b.mean[best]) {
			best = cell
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
	best := b.incumbent()
	most := -1.0
	for c, passes := range b.passes {
		if b.out[c] || c == best || b.runs[c] >= runsNearALimit {
			continue
		}
		gain := passes
		if best >= 0 {
			sd := math.Sqrt(b.variance[c])
			ahead := b.mean[best] - b.mean[c]
			gain *= ahead*distuv.UnitNormal.CDF(ahead/sd) + sd*distuv.UnitNormal.Prob(ahead/sd)
			gain *= 1 - math.Sqrt(b.noise/(b.noise+b.variance[c])) // a run tells little of what is known to within its noise
		}
		if gain > most {
			cell, most = c, gain
		}
	}
	return cell, most > negligible || best < 0 && most >= 0
}
