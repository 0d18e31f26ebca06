package tally

import (
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
)

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Timed picks the requests whose latency counts: the ones that began in the window, as
// the others met the ramp, and that wattmark saw through. If none began in it, as within
// one batch, the window rules none out.
func Timed(log *runlog.Log, windowStart time.Duration) func(journal.Request) bool {
	began := func(r journal.Request) bool { return r.Start >= windowStart }
	anyBegan := log.Requests.Any(began)
	return func(r journal.Request) bool { return (!anyBegan || began(r)) && !metPause(log, r) }
}

func (t *tally) timedRequests() func(journal.Request) bool {
	if t.window == nil || !t.cut {
		return Timed(t.log, math.MinInt64)
	}
	return Timed(t.log, t.window.From)
}

func latency(r journal.Request) (ms float64, ok bool) { return milliseconds(*r.End - r.Start), true }

func firstTokenDelay(r journal.Request) (ms float64, ok bool) {
	if r.FirstToken == nil {
		return 0, false
	}
	return milliseconds(*r.FirstToken - r.Start), true
}

func secondTokenGap(r journal.Request) (ms float64, ok bool) {
	if r.FirstToken == nil || r.SecondToken == nil {
		return 0, false
	}
	return milliseconds(*r.SecondToken - *r.FirstToken), true
}

func interTokenGap(r journal.Request) (ms float64, ok bool) {
	// A reply that came all at once, as through a buffering proxy, shows no gap.
	if r.FirstToken == nil || r.LastToken == nil || *r.LastToken == *r.FirstToken || r.OutputTokens == nil {
		return 0, false
	}
	later := *r.OutputTokens - max(r.FirstTokens, 1)
	if later < 1 {
		return 0, false
	}
	return milliseconds(*r.LastToken-*r.FirstToken) / float64(later), true
}

// latencies summarises the requests that are picked. Percentiles are exact, so it holds
// every value, but of one metric at a time.
func (t *tally) latencies(count int, picked func(journal.Request) bool) result.Latency {
	column := make([]float64, 0, count)
	timed := t.timedRequests()
	summarize := func(of func(journal.Request) (float64, bool), all bool) *stats.Summary {
		column = column[:0]
		for _, r := range t.log.Requests.All() {
			if picked(r) && (all && !metPause(t.log, r) || r.OK() && timed(r)) {
				if ms, ok := of(r); ok {
					column = append(column, ms)
				}
			}
		}
		return stats.Summarize(column)
	}
	return result.Latency{
		Request: summarize(latency, false),
		TTFT:    summarize(firstTokenDelay, false),
		ITL:     summarize(interTokenGap, false),
		SendLag: summarize(func(r journal.Request) (float64, bool) { return milliseconds(r.Lag), !t.fromLogs() }, true),
	}
}
