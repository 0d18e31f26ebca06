package stats

import (
	"cmp"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// MaxTerms is the most terms that a fit has.
const MaxTerms = 6

// Vector is a value for each term.
type Vector [MaxTerms]float64

// Dot is the sum of the products.
func (v Vector) Dot(o Vector) (sum float64) {
	for i := range v {
		sum += v[i] * o[i]
	}
	return sum
}

// Squares is the normal equations of a weighted least-squares problem.
type Squares struct {
	xx [MaxTerms]Vector
	xy Vector
}

// Add takes an observation.
func (s *Squares) Add(x Vector, y, weight float64) {
	for i := range x {
		for j := range x {
			s.xx[i][j] += weight * x[i] * x[j]
		}
		s.xy[i] += weight * x[i] * y
	}
}

// Merge takes all of o's observations.
func (s *Squares) Merge(o *Squares) {
	for i := range s.xx {
		for j := range s.xx {
			s.xx[i][j] += o.xx[i][j]
		}
		s.xy[i] += o.xy[i]
	}
}

// NonNegative gives the best coefficients of the first n terms, none of them negative.
//
// The optimum is the plain least-squares fit on some subset of the terms, and there are
// at most 63. Trying them all is exact, and cannot cycle on collinear terms as an
// active-set search can.
func (s *Squares) NonNegative(n int) (best Vector) {
	const rounding = 1e-12
	explained := 0.0
	scratch := make([]float64, MaxTerms*(MaxTerms+1))
	for count := 1; count <= n; count++ {
		for subset := uint(1); subset < 1<<n; subset++ {
			if bits.OnesCount(subset) != count {
				continue
			}
			c, ok := s.solveOn(subset, scratch)
			if ok && c.Dot(s.xy) > explained*(1+rounding) {
				best, explained = c, c.Dot(s.xy)
			}
		}
	}
	return best
}

// solveOn fails if a coefficient is not positive, or a term adds nothing to the others.
func (s *Squares) solveOn(subset uint, scratch []float64) (c Vector, ok bool) {
	const collinear = 1e-5
	terms := make([]int, 0, MaxTerms)
	var norm Vector // terms differ by many powers of ten
	for i := range MaxTerms {
		if subset>>i&1 == 1 {
			terms = append(terms, i)
			norm[i] = math.Sqrt(s.xx[i][i])
			if norm[i] == 0 {
				return c, false
			}
		}
	}
	n := len(terms)
	a := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: scratch[:n*n]}
	b := blas64.General{Rows: n, Cols: 1, Stride: 1, Data: scratch[n*n:][:n]}
	for row, i := range terms {
		for column, j := range terms {
			a.Data[row*n+column] = s.xx[i][j] / norm[i] / norm[j]
		}
		b.Data[row] = s.xy[i] / norm[i]
	}
	factor, ok := lapack64.Potrf(a)
	if !ok {
		return c, false
	}
	lapack64.Potrs(factor, b)
	for row, i := range terms {
		c[i] = b.Data[row] / norm[i]
		if c[i] <= 0 || factor.Data[row*n+row] < collinear {
			return c, false
		}
	}
	return c, true
}

// Leverage is the variance of the coefficients' product with g, in a plain fit whose
// observations of weight 1 have variance 1. It is vast if they do not settle that product.
func (s *Squares) Leverage(g Vector) float64 {
	const ridge = 1e-12 // so that what is unsettled but has no bearing on g does no harm
	a := mat.NewSymDense(MaxTerms, nil)
	b := mat.NewVecDense(MaxTerms, nil)
	norm := func(i int) float64 { return cmp.Or(math.Sqrt(s.xx[i][i]), 1) }
	for i := range MaxTerms {
		for j := range i {
			a.SetSym(i, j, s.xx[i][j]/norm(i)/norm(j))
		}
		a.SetSym(i, i, s.xx[i][i]/norm(i)/norm(i)+ridge)
		b.SetVec(i, g[i]/norm(i))
	}
	var factor mat.Cholesky
	var solved mat.VecDense
	if !factor.Factorize(a) || factor.SolveVecTo(&solved, b) != nil {
		return math.Inf(1)
	}
	return mat.Dot(b, &solved)
}
