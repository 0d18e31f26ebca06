// Package stats summarises samples. Its functions are pure, and none invents a
// value for an empty sample.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Z95 is the half-width of a 95 % normal interval, in standard deviations.
const Z95 = 1.96

// Summary describes one sample. Std and the percentiles follow NumPy's defaults
// (population deviation, linear interpolation), as GenAI-Perf's figures do.
type Summary struct {
	Count int     `json:"count"`
	Avg   float64 `json:"avg"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
	Std   float64 `json:"std"`
	P50   float64 `json:"p50"`
	P75   float64 `json:"p75"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
}

// Summarize sorts values in place and describes them. It returns nil for none.
func Summarize(values []float64) *Summary {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	mean, variance := stat.PopMeanVariance(values, nil)
	return describe(len(values), mean, variance, func(rank int) float64 { return values[rank] })
}

// describe summarises n values, which ranked gives in order.
func describe(n int, mean, variance float64, ranked func(int) float64) *Summary {
	return &Summary{
		Count: n,
		Avg:   mean,
		Min:   ranked(0),
		Max:   ranked(n - 1),
		Std:   math.Sqrt(max(variance, 0)),
		P50:   percentile(0.50, n, ranked),
		P75:   percentile(0.75, n, ranked),
		P90:   percentile(0.90, n, ranked),
		P95:   percentile(0.95, n, ranked),
		P99:   percentile(0.99, n, ranked),
	}
}

// Percentile is the one at a share, from 0 to 1, of values that are sorted. There must be some.
func Percentile(sorted []float64, share float64) float64 {
	return percentile(share, len(sorted), func(rank int) float64 { return sorted[rank] })
}

func percentile(share float64, n int, ranked func(int) float64) float64 {
	whole, part := math.Modf(share * float64(n-1))
	below := ranked(int(whole))
	if part == 0 {
		return below
	}
	return below + part*(ranked(int(whole)+1)-below)
}

// Student95 is the half-width of Student's 95 % interval, in standard errors.
func Student95(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}

// MeanMargin is the half-width of the 95 % Student interval for the mean of two
// or more independent values.
func MeanMargin(values []float64) float64 {
	n := float64(len(values))
	return Student95(n-1) * math.Sqrt(max(stat.Variance(values, nil), 0)/n)
}
