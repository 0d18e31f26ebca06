package study

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/stats"
)

// A metric is a figure of a run that a study averages, and puts in its table.
type metric struct {
	name   string
	of     func(*result.Result) figures.Figure
	pooled func(*aggregate.Summary) *figures.Figure
	// exact says that a run gives it no interval, and fromIdle that it rests on the baseline.
	exact, fromIdle bool
}

func metrics() []metric {
	type (
		run     = *result.Result
		summary = *aggregate.Summary
		figure  = figures.Figure
	)
	number := func(v *float64, reason string) figure {
		if v == nil {
			return figures.Null(reason)
		}
		return figures.Known(energy.Exactly(*v))
	}
	median := func(s *stats.Summary) figure {
		if s == nil {
			return figures.Null("no request had that time taken")
		}
		return number(&s.P50, "")
	}
	return []metric{
		{name: "j_per_output_token", of: func(r run) figure { return r.Energy.JPerOutputToken }, pooled: func(s summary) *figure { return &s.JPerOutputToken }},
		{name: "j_per_token", of: func(r run) figure { return r.Energy.JPerToken }, pooled: func(s summary) *figure { return &s.JPerToken }},
		{name: "j_per_request", of: func(r run) figure { return r.Energy.JPerRequest }, pooled: func(s summary) *figure { return &s.JPerRequest }},
		{name: "total_j", of: func(r run) figure { return r.Energy.TotalJ }, pooled: func(s summary) *figure { return &s.TotalJ }},
		{name: "mean_w", of: func(r run) figure { return r.Energy.MeanW }, pooled: func(s summary) *figure { return &s.MeanW }},
		{name: "idle_w", fromIdle: true, of: func(r run) figure { return r.Energy.IdleW }, pooled: func(s summary) *figure { return &s.IdleW }},
		{name: "above_idle_j", fromIdle: true, of: func(r run) figure { return r.Energy.AboveIdleJ }, pooled: func(s summary) *figure { return &s.AboveIdleJ }},
		{name: "above_idle_j_per_output_token", fromIdle: true, of: func(r run) figure { return r.Energy.AboveIdleJPerOutputToken }, pooled: func(s summary) *figure { return &s.AboveIdleJPerOutputToken }},
		{name: "seconds", exact: true, of: func(r run) figure { return number(r.Window.Seconds, "it has no window") }, pooled: func(s summary) *figure { return &s.Seconds }},
		{name: "output_tokens_per_second", exact: true, of: func(r run) figure { return number(r.Requests.OutputTokensPerSecond, "no tokens were counted") }, pooled: func(s summary) *figure { return &s.OutputTokensPerSecond }},
		{name: "latency_p50_ms", exact: true, of: func(r run) figure { return median(r.LatencyMS.Request) }, pooled: func(s summary) *figure { return &s.LatencyP50MS }},
		{name: "ttft_p50_ms", exact: true, of: func(r run) figure { return median(r.LatencyMS.TTFT) }, pooled: func(s summary) *figure { return &s.TTFTP50MS }},
	}
}

// metricsOf adds those of a wall meter, if one stood beside the devices of any of the runs.
func metricsOf(runs []*result.Result) []metric {
	hasWall := func(r *result.Result) bool { return r != nil && r.Energy.Wall != nil }
	if !slices.ContainsFunc(runs, hasWall) {
		return metrics()
	}
	wall := func(r *result.Result) *figures.Wall {
		if hasWall(r) {
			return r.Energy.Wall
		}
		noWall := figures.Null("no wall meter stood beside its devices")
		return &figures.Wall{TotalJ: noWall, JPerOutputToken: noWall}
	}
	return append(metrics(),
		metric{name: "wall_j", of: func(r *result.Result) figures.Figure { return wall(r).TotalJ }, pooled: func(s *aggregate.Summary) *figures.Figure { return &s.WallJ }},
		metric{
			name:   "wall_j_per_output_token",
			of:     func(r *result.Result) figures.Figure { return wall(r).JPerOutputToken },
			pooled: func(s *aggregate.Summary) *figures.Figure { return &s.WallJPerOutputToken },
		},
	)
}

func sameBaseline(a, b *result.Result) bool {
	return a.Energy.IdleW.Estimate != nil && b.Energy.IdleW.Estimate != nil && *a.Energy.IdleW.Estimate == *b.Energy.IdleW.Estimate
}

// average gives the runs' values, and their mean with only the runs' own intervals. Those
// average down like any noise, unless some time was filled in, a sensor is in doubt or a
// baseline served several runs, which may err the same way in each.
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
		if m.fromIdle && slices.ContainsFunc(runs[:i], func(other *result.Result) bool { return sameBaseline(r, other) }) ||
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
