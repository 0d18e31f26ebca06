package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat"
)

// A model is a Gaussian process over a sweep. It only chooses what to run: no figure that
// is reported comes from it.
type model struct {
	view
	// For each setting tried: the mean of its values less the centre, and how many there are.
	y, n   []float64
	centre float64
	// within is the sum of squares among repeats, with its degrees of freedom.
	within, repeats float64

	variances []float64
	factor    blas64.Triangular
	solved    []float64
}

// The positions in a model's variances. A weight for each key follows them.
const (
	noise = iota // between runs of one setting
	quirk        // of a setting, which its neighbours do not share
	scale
	weights
)

// fit takes the values of each setting that has any, and finds the likeliest variances.
func fit(s space, values map[int][]float64, order []int) *model {
	m := &model{view: s.from(slices.DeleteFunc(slices.Clone(order), func(cell int) bool { return len(values[cell]) == 0 }))}
	for _, cell := range m.tried {
		mean := stat.Mean(values[cell], nil)
		for _, v := range values[cell] {
			m.within += (v - mean) * (v - mean)
		}
		m.y = append(m.y, mean)
		m.n = append(m.n, float64(len(values[cell])))
		m.repeats += float64(len(values[cell]) - 1)
	}
	if len(m.y) > 0 {
		m.centre = stat.Mean(m.y, nil)
	}
	floats.AddConst(-m.centre, m.y)

	// What is usual for the logarithm of energy or latency, and how far off that may be.
	usual := []float64{noise: 0.02 * 0.02, quirk: 0.015 * 0.015, scale: 1.5}
	doubt := []float64{noise: 1.5, quirk: 1.5, scale: 1.5}
	for range s.axes {
		usual = append(usual, 0.1)
		doubt = append(doubt, 0.8)
	}
	surprise := func() float64 {
		sum := m.solve()
		for i, k := range m.variances {
			z := math.Log(k/usual[i]) / doubt[i]
			sum += z * z
		}
		return sum
	}
	m.variances = slices.Clone(usual)
	least := surprise()
	turn := func(which int, by float64) (better bool) {
		kept := m.variances[which]
		m.variances[which] *= by
		if now := surprise(); now < least {
			least = now
			return true
		}
		m.variances[which] = kept
		return false
	}
	// The likelihood is flat enough that a factor of two is as close as matters.
	for _, step := range []float64{5, 2} {
		for which := range m.variances {
			by := step
			if !turn(which, by) {
				by = 1 / step
			}
			for going := true; going; {
				going = turn(which, by)
			}
		}
	}
	m.solve()
	return m
}

// solve factors the covariance, and returns minus twice the log likelihood.
func (m *model) solve() float64 {
	n := len(m.tried)
	if n == 0 {
		return 0
	}
	if m.solved == nil {
		m.factor.Data = make([]float64, n*n)
		m.solved = make([]float64, n)
	}
	a := blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: m.factor.Data}
	for i, cell := range m.tried {
		row := a.Data[i*n : i*n+i+1]
		m.covariance(row, cell, m.variances[weights:])
		floats.Scale(m.variances[scale], row)
		row[i] += m.variances[quirk] + m.variances[noise]/m.n[i]
	}
	var ok bool
	m.factor, ok = lapack64.Potrf(a)
	if !ok {
		return math.Inf(1)
	}
	copy(m.solved, m.y)
	blas64.Trsv(blas.NoTrans, m.factor, blas64.Vector{N: n, Inc: 1, Data: m.solved})
	sum := floats.Dot(m.solved, m.solved) + m.within/m.variances[noise] + m.repeats*math.Log(m.variances[noise])
	for i := range n {
		sum += 2 * math.Log(m.factor.Data[i*n+i])
	}
	return sum
}

// at is what a setting is believed to give without noise, and the variance of that belief.
func (m *model) at(cell int) (mean, variance float64) {
	variance = m.variances[scale]*m.variance(cell, m.variances[weights:]) + m.variances[quirk]
	if len(m.tried) == 0 {
		return 0, variance
	}
	row := make([]float64, len(m.tried))
	m.covariance(row, cell, m.variances[weights:])
	floats.Scale(m.variances[scale], row)
	if i := slices.Index(m.tried, cell); i >= 0 {
		row[i] += m.variances[quirk]
	}
	blas64.Trsv(blas.NoTrans, m.factor, blas64.Vector{N: len(row), Inc: 1, Data: row})
	const modesty = 1.5 // the variances are taken as known, and from so few runs they are not
	return m.centre + floats.Dot(row, m.solved), modesty * max(variance-floats.Dot(row, row), 1e-12)
}
