package stats

import (
	"cmp"
	"slices"
)

// Weighted is a value that stands for a share of a whole.
type Weighted struct{ Value, Share float64 }

// Quantile sorts values, whose shares add up to 1, and gives the least that has p at or below it.
func Quantile(values []Weighted, p float64) float64 {
	const rounding = 1e-9
	slices.SortFunc(values, func(a, b Weighted) int { return cmp.Compare(a.Value, b.Value) })
	for _, v := range values {
		p -= v.Share
		if p <= rounding {
			return v.Value
		}
	}
	return values[len(values)-1].Value
}
