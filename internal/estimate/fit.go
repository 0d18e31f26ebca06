package estimate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wattmark/wattmark/internal/stats"
)

const (
	// MinRows is the fewest that an interval is given for.
	MinRows = 5
	// AmpleRows is just past the 19 from which an interval assumes nothing of the noise.
	AmpleRows = 20
	// minSizes is the fewest different sizes of which one can be held out to test a form.
	minSizes = 4
	maxFolds = 40
	level    = 0.95
)

// A model is the fit of one profile's rows.
type model struct {
	family
	coefficients vector
	noise        noise
	// margin is the interval's half-width, in spreads.
	margin  float64
	span    span
	sizes   int
	anchors []Size // recorded sizes, from all over the span
}

// fit takes rows that have been checked, and are of one kind. Its error completes "no
// estimate, because".
func fit(rows []Row) (*model, error) {
	if len(rows) < MinRows {
		return nil, fmt.Errorf("too few rows are recorded to give a margin: %d, where it takes %d; record more", len(rows), MinRows)
	}
	// So that the order in which files were merged changes nothing.
	rows = slices.SortedFunc(slices.Values(rows), func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Magnitude, b.Magnitude), cmp.Compare(a.Input, b.Input), cmp.Compare(a.Output, b.Output), cmp.Compare(*a.Joules, *b.Joules))
	})
	m := &model{family: familyOf(rows[0].Size), anchors: anchorsOf(rows)}
	samples, units := m.prepare(rows)
	m.noise = weigh(samples, len(m.names))

	v := newValidation(samples, units)
	m.span = v.whole.span
	terms, best := 0, math.Inf(1)
	// Even held out, a needless term sometimes wins by chance, the more so among few sizes.
	toll := 1 + max(0.03, 2/float64(units))
	for n := m.simplest; n <= len(m.names); n++ {
		c := v.whole.NonNegative(n)
		score := v.loss(n) * math.Pow(toll, float64(max(termsUsed(c), m.simplest)))
		if score < best {
			terms = n
			best = score
			m.coefficients = c
		}
	}
	m.margin = margin(v.errors(terms, m.noise), units, termsUsed(m.coefficients))
	return m, nil
}

// termsUsed counts the coefficients that are not 0.
func termsUsed(c vector) int {
	return len(slices.DeleteFunc(c[:], func(v float64) bool { return v == 0 }))
}

// prepare makes each size a unit, so that one that was repeated often counts no more than
// another. With too few sizes, each row is one.
func (m *model) prepare(rows []Row) (samples []sample, units int) {
	counts := map[cell]int{}
	for _, r := range rows {
		p := placeOf(r.Size)
		samples = append(samples, sample{x: m.terms(r.Size), joules: *r.Joules, place: p, unit: len(samples), share: 1 / float64(len(rows))})
		counts[p.cell()]++
	}
	m.sizes = len(counts)
	if m.sizes < minSizes {
		return samples, len(rows)
	}
	numbers := map[cell]int{}
	for i, c := range slices.SortedFunc(maps.Keys(counts), func(a, b cell) int { return slices.Compare(a[:], b[:]) }) {
		numbers[c] = i
	}
	for i := range samples {
		c := samples[i].place.cell()
		samples[i].unit, samples[i].share = numbers[c], 1/float64(counts[c]*m.sizes)
	}
	return samples, m.sizes
}

func anchorsOf(sorted []Row) []Size {
	const most = 256
	var sizes []Size
	for _, r := range sorted {
		sizes = append(sizes, r.Size)
	}
	return stats.Thin(slices.Compact(sizes), most)
}

// margin is the conformal quantile of the held-out errors: a new unit is as likely to
// take any rank among those seen. Under 19 units no rank is high enough, so Student's
// interval stands in wherever it is wider. It loses a degree of freedom to each term, and
// one to the choice of the form.
func margin(errors []stats.Weighted, units, terms int) float64 {
	n := float64(units)
	p := level * (n + 1) / n
	if p <= 1 {
		return stats.Quantile(errors, p)
	}
	var meanSquare float64
	for _, e := range errors {
		meanSquare += e.Share * e.Value * e.Value
	}
	t := distuv.StudentsT{Sigma: 1, Nu: max(n-float64(terms)-1, 1)}.Quantile((1 + level) / 2)
	return max(t*math.Sqrt(meanSquare), stats.Quantile(errors, level))
}
