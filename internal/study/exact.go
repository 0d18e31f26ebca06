package study

import (
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// AverageExact is AverageOf for a number that is not among Metrics, and to which a run
// gives no interval. lacking is the reason for a run in which it is nil.
func AverageExact(of func(*result.Result) *float64, lacking string, runs []*result.Result) (a Average) {
	if len(runs) == 0 {
		return Average{Mean: figures.Null(noneComplete), Measured: figures.Null(noneComplete)}
	}
	m := metric{of: func(r *result.Result) figures.Figure {
		v := of(r)
		if v != nil {
			return figures.Known(energy.Exactly(*v))
		}
		return figures.Null(lacking)
	}}
	a.Mean = m.mean(runs)
	a.Measured, a.Values = m.average(runs)
	return a
}
