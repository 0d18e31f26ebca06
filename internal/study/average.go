package study

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file takes the mean of a metric over runs.

func sameBaseline(a, b *result.Result) bool {
	return a.Energy.IdleW.Estimate != nil && b.Energy.IdleW.Estimate != nil && *a.Energy.IdleW.Estimate == *b.Energy.IdleW.Estimate
}

// average gives the runs' values, and their mean with only the runs' own intervals. Those
// average down like any noise, unless some time was filled in, a sensor is in doubt or a
// baseline served several runs, which may err the same way in each. Nor do a score's.
//
// If a run lacks the figure there is no mean: the runs that lack it may be the low ones.
func (m metric) average(runs []*result.Result) (figures.Figure, []float64) {
	n := float64(len(runs))
	values := make([]float64, len(runs))
	shrink := math.Sqrt(n)
	var sum energy.Estimate
	for i, r := range runs {
		f := m.of(r)
		if f.Estimate == nil {
			return figures.Null(fmt.Sprintf("run %d has none: %s", i+1, f.Reason)), nil
		}
		values[i] = f.Estimate.Value
		sum = sum.Plus(*f.Estimate)
		if m.scored || m.fromIdle && slices.ContainsFunc(runs[:i], func(other *result.Result) bool { return sameBaseline(r, other) }) ||
			slices.ContainsFunc(r.Energy.Devices, func(d figures.Device) bool { return d.UnmeasuredS != nil && *d.UnmeasuredS > 0 }) ||
			slices.ContainsFunc(r.Warnings, func(w notice.Notice) bool { return w.Code == notice.SensorConflict || w.Code == notice.SensorStuck }) {
			shrink = 1
		}
	}
	e := sum.Times(1 / n)
	return figures.Known(energy.Estimate{Value: e.Value, Low: e.Value - (e.Value-e.Low)/shrink, High: e.Value + (e.High-e.Value)/shrink}), values
}

// mean adds two doubts in quadrature: Student's interval for the spread of the runs,
// and the runs' own intervals.
func (m metric) mean(runs []*result.Result) figures.Figure {
	if m.scored {
		return m.scoreMean(runs)
	}
	f, values := m.average(runs)
	if len(values) < 2 {
		return f
	}
	e := *f.Estimate
	spread := stats.MeanMargin(values)
	e.Low = max(min(0, e.Low), e.Value-math.Hypot(spread, e.Value-e.Low))
	e.High = e.Value + math.Hypot(spread, e.High-e.Value)
	return figures.Known(e)
}
