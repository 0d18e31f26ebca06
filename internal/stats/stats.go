// Package stats summarises samples. Its functions are pure, and none invents a
// value for an empty sample.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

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
	return &Summary{
		Count: len(values),
		Avg:   mean,
		Min:   values[0],
		Max:   values[len(values)-1],
		Std:   math.Sqrt(max(variance, 0)),
		P50:   percentile(values, 0.50),
		P75:   percentile(values, 0.75),
		P90:   percentile(values, 0.90),
		P95:   percentile(values, 0.95),
		P99:   percentile(values, 0.99),
	}
}

func percentile(sorted []float64, p float64) float64 {
	whole, part := math.Modf(p * float64(len(sorted)-1))
	i := int(whole)
	if part == 0 {
		return sorted[i]
	}
	return sorted[i] + part*(sorted[i+1]-sorted[i])
}

// MeanMargin is the half-width of the 95 % Student interval for the mean of two
// or more independent values.
func MeanMargin(values []float64) float64 {
	n := float64(len(values))
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return t * math.Sqrt(max(stat.Variance(values, nil), 0)/n)
}
