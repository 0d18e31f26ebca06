package compare

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/stats"
)

// ratioMargin is the half-width of Welch's 95 % interval for the logarithm of the ratio of
// two samples' means, which must be positive. A sample of one is taken to vary as the
// other does, relative to its size. Between two such the spread is unknown, and this is 0.
func ratioMargin(a, b []float64) float64 {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) == 1 {
		return 0
	}
	relative := func(values []float64) float64 {
		mean, variance := stat.MeanVariance(values, nil)
		return max(variance, 0) / (mean * mean)
	}
	na := float64(len(a))
	nb := float64(len(b))
	va := relative(a) / na
	vb := relative(a)
	freedom := na - 1
	if len(b) > 1 {
		vb = relative(b) / nb
		freedom = (va + vb) * (va + vb) / (va*va/(na-1) + vb*vb/(nb-1))
	}
	if va+vb == 0 {
		return 0
	}
	return stats.Student95(freedom) * math.Sqrt(va+vb)
}
