package study

import (
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file is the one table of the figures that are averaged, tabulated, compared and gated.

// A metric is a figure of a run, and its place in a summary of several.
type metric struct {
	name   string
	of     func(ofRun) figure
	pooled func(ofRuns) *figure
	// applies, if set, says whether a run was asked for it. Tables and summaries have it only if one was.
	applies func(ofRun) bool
	// exact says that a run gives it no interval, and fromIdle that it rests on the baseline.
	exact, fromIdle bool
	// rising says that more is better.
	rising bool
	// scored says that it rests on the replies to some questions, which every run may share.
	scored bool
}

type (
	ofRun  = *result.Result
	ofRuns = *aggregate.Summary
	figure = figures.Figure
)

// metrics are in the order to show them.
func metrics() []metric {
	return slices.Concat(energyMetrics(), scoreMetrics(result.BuiltInScores()), speedMetrics(), latencyMetrics(), limitMetrics(), wallMetrics())
}

// metricsOf keeps those that apply to any of the runs, among which may be nil.
func metricsOf(runs []*result.Result) []metric {
	all := append(metrics(), scoreMetrics(ownScores(runs))...)
	return slices.DeleteFunc(all, func(m metric) bool {
		return m.applies != nil && !slices.ContainsFunc(runs, func(r ofRun) bool { return r != nil && m.applies(r) })
	})
}

func energyMetrics() []metric {
	return []metric{
		{name: "j_per_output_token", of: func(r ofRun) figure { return r.Energy.JPerOutputToken }, pooled: func(s ofRuns) *figure { return &s.JPerOutputToken }},
		{name: "j_per_token", of: func(r ofRun) figure { return r.Energy.JPerToken }, pooled: func(s ofRuns) *figure { return &s.JPerToken }},
		{name: "j_per_request", of: func(r ofRun) figure { return r.Energy.JPerRequest }, pooled: func(s ofRuns) *figure { return &s.JPerRequest }},
		{name: "total_j", of: func(r ofRun) figure { return r.Energy.TotalJ }, pooled: func(s ofRuns) *figure { return &s.TotalJ }},
		{name: "mean_w", of: func(r ofRun) figure { return r.Energy.MeanW }, pooled: func(s ofRuns) *figure { return &s.MeanW }},
		{name: "idle_w", fromIdle: true, of: func(r ofRun) figure { return r.Energy.IdleW }, pooled: func(s ofRuns) *figure { return &s.IdleW }},
		{name: "above_idle_j", fromIdle: true, of: func(r ofRun) figure { return r.Energy.AboveIdleJ }, pooled: func(s ofRuns) *figure { return &s.AboveIdleJ }},
		{
			name: "above_idle_j_per_output_token", fromIdle: true,
			of:     func(r ofRun) figure { return r.Energy.AboveIdleJPerOutputToken },
			pooled: func(s ofRuns) *figure { return &s.AboveIdleJPerOutputToken },
		},
	}
}

func speedMetrics() []metric {
	return []metric{
		{
			name: "seconds", exact: true,
			of:     func(r ofRun) figure { return exactly(r.Window.Seconds, "it has no window") },
			pooled: func(s ofRuns) *figure { return &s.Seconds },
		},
		{
			name: "output_tokens_per_second", exact: true, rising: true,
			of:     func(r ofRun) figure { return exactly(r.Requests.OutputTokensPerSecond, "no tokens were counted") },
			pooled: func(s ofRuns) *figure { return &s.OutputTokensPerSecond },
		},
		{
			name: "requests_per_second", exact: true, rising: true,
			of:     func(r ofRun) figure { return exactly(r.Requests.PerSecond, "it has no requests") },
			pooled: func(s ofRuns) *figure { return &s.RequestsPerSecond },
		},
	}
}

func latencyMetrics() []metric {
	whole := func(r ofRun) *stats.Summary { return r.LatencyMS.Request }
	firstToken := func(r ofRun) *stats.Summary { return r.LatencyMS.TTFT }
	betweenTokens := func(r ofRun) *stats.Summary { return r.LatencyMS.ITL }
	p50 := func(s *stats.Summary) *float64 { return &s.P50 }
	p90 := func(s *stats.Summary) *float64 { return &s.P90 }
	p99 := func(s *stats.Summary) *float64 { return &s.P99 }
	percentile := func(name string, times func(ofRun) *stats.Summary, pick func(*stats.Summary) *float64, pooled func(ofRuns) *figure) metric {
		of := func(r ofRun) figure {
			if times(r) == nil {
				return figures.Null("no request had that time taken")
			}
			return exactly(pick(times(r)), "")
		}
		return metric{name: name, exact: true, of: of, pooled: pooled}
	}
	return []metric{
		percentile("latency_p50_ms", whole, p50, func(s ofRuns) *figure { return &s.LatencyP50MS }),
		percentile("latency_p90_ms", whole, p90, func(s ofRuns) *figure { return &s.LatencyP90MS }),
		percentile("latency_p99_ms", whole, p99, func(s ofRuns) *figure { return &s.LatencyP99MS }),
		percentile("ttft_p50_ms", firstToken, p50, func(s ofRuns) *figure { return &s.TTFTP50MS }),
		percentile("ttft_p90_ms", firstToken, p90, func(s ofRuns) *figure { return &s.TTFTP90MS }),
		percentile("ttft_p99_ms", firstToken, p99, func(s ofRuns) *figure { return &s.TTFTP99MS }),
		percentile("itl_p50_ms", betweenTokens, p50, func(s ofRuns) *figure { return &s.ITLP50MS }),
		percentile("itl_p90_ms", betweenTokens, p90, func(s ofRuns) *figure { return &s.ITLP90MS }),
		percentile("itl_p99_ms", betweenTokens, p99, func(s ofRuns) *figure { return &s.ITLP99MS }),
	}
}

// limitMetrics are those by which an SLO and goodput limits are judged.
func limitMetrics() []metric {
	judgedOn := func(name string, verdict func(result.SLO) *result.Verdict, pooled func(ofRuns) *figure) metric {
		applies := func(r ofRun) bool { return verdict(valueOf(r.SLO)) != nil }
		of := func(r ofRun) figure {
			if !applies(r) {
				return figures.Null("it has no such limit")
			}
			return exactly(verdict(*r.SLO).ObservedMS, "the request at the SLO's percentile failed, or did not have that time taken")
		}
		return metric{name: name, exact: true, applies: applies, of: of, pooled: pooled}
	}
	good := func(name string, pick func(*result.Goodput) *float64, pooled func(ofRuns) *figure) metric {
		applies := func(r ofRun) bool { return r.Goodput != nil }
		of := func(r ofRun) figure {
			if !applies(r) {
				return figures.Null("it has no goodput limits")
			}
			return exactly(pick(r.Goodput), r.Goodput.Reason)
		}
		return metric{name: name, exact: true, rising: true, applies: applies, of: of, pooled: pooled}
	}
	return []metric{
		judgedOn("slo_ttft_ms", func(s result.SLO) *result.Verdict { return s.TTFT }, func(s ofRuns) *figure { return &s.SLOTTFTMS }),
		judgedOn("slo_tpot_ms", func(s result.SLO) *result.Verdict { return s.TPOT }, func(s ofRuns) *figure { return &s.SLOTPOTMS }),
		good("goodput_per_second", func(g *result.Goodput) *float64 { return g.PerSecond }, func(s ofRuns) *figure { return &s.GoodputPerSecond }),
	}
}

func wallMetrics() []metric {
	hasWall := func(r ofRun) bool { return r.Energy.Wall != nil }
	wall := func(r ofRun) *figures.Wall {
		if hasWall(r) {
			return r.Energy.Wall
		}
		noWall := figures.Null("no wall meter stood beside its devices")
		return &figures.Wall{TotalJ: noWall, JPerOutputToken: noWall}
	}
	return []metric{
		{name: "wall_j", applies: hasWall, of: func(r ofRun) figure { return wall(r).TotalJ }, pooled: func(s ofRuns) *figure { return &s.WallJ }},
		{
			name: "wall_j_per_output_token", applies: hasWall,
			of:     func(r ofRun) figure { return wall(r).JPerOutputToken },
			pooled: func(s ofRuns) *figure { return &s.WallJPerOutputToken },
		},
	}
}

// exactly is a number that has no interval, or else why it is lacking.
func exactly(v *float64, lacking string) figure {
	if v == nil {
		return figures.Null(lacking)
	}
	return figures.Known(energy.Exactly(*v))
}
