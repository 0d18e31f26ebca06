package loads

import (
	"math"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/stats"
)

// Latency is in milliseconds, and named as in a result.
type Latency struct {
	Request Percentiles `json:"request"`
	TTFT    Percentiles `json:"ttft"`
	ITL     Percentiles `json:"itl"`
}

// Percentiles describes one of the requests' times.
type Percentiles struct {
	Avg figures.Figure `json:"avg"`
	P50 figures.Figure `json:"p50"`
	P90 figures.Figure `json:"p90"`
	P99 figures.Figure `json:"p99"`
}

func noPercentiles(null figures.Figure) Percentiles { return Percentiles{null, null, null, null} }

func (p *Percentiles) figures() []*figures.Figure {
	return []*figures.Figure{&p.Avg, &p.P50, &p.P90, &p.P99}
}

const msPerSecond = 1000

// TTFTMS is a request's wait for its first token, if that is known.
func TTFTMS(f estimate.Flight) (ms float64, ok bool) { return msPerSecond * f.TTFTS, f.TTFTS > 0 }

// ITLMS is a request's mean time between tokens, if it has one.
func ITLMS(f estimate.Flight) (ms float64, ok bool) {
	if f.TTFTS == 0 || f.Output < 2 {
		return 0, false
	}
	return msPerSecond * (f.LatencyS - f.TTFTS) / float64(f.Output-1), true
}

func latencyOf(replicas [][]estimate.Flight) Latency {
	summarize := func(of func(estimate.Flight) (float64, bool)) Percentiles {
		var sample stats.Sample
		for _, flights := range replicas {
			for _, f := range flights {
				ms, ok := of(f)
				if ok {
					sample.Add(ms)
				}
			}
		}
		s := sample.Summary()
		if s == nil {
			return noPercentiles(figures.Null("no request has this time"))
		}
		known := func(ms float64) figures.Figure { return figures.Known(energy.Exactly(ms)) }
		return Percentiles{known(s.Avg), known(s.P50), known(s.P90), known(s.P99)}
	}
	return Latency{
		Request: summarize(func(f estimate.Flight) (float64, bool) { return msPerSecond * f.LatencyS, true }),
		TTFT:    summarize(TTFTMS),
		ITL:     summarize(ITLMS),
	}
}

// allowFor widens the intervals by how far single requests lay from the fit.
func (l *Latency) allowFor(s speed) {
	l.Request.widen(s.wholeScatter)
	l.TTFT.widen(s.firstScatter)
	l.ITL.widen(s.wholeScatter)
}

func (p *Percentiles) widen(margin float64) {
	for _, figure := range p.figures() {
		e := figure.Estimate
		if e != nil {
			*figure = widened(*e, -e.Value*math.Expm1(-margin), e.Value*math.Expm1(margin))
		}
	}
}
