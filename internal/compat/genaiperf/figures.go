package genaiperf

import (
	"iter"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// summaries is those of a run or of a conversation, by their metrics' keys.
type summaries map[string]Summary

// TimedRequests is the successful requests whose latencies result.json counts.
func TimedRequests(run *result.Run) iter.Seq[journal.Request] {
	timed := tally.Timed(run.Log, run.Origin)
	return func(yield func(journal.Request) bool) {
		for _, r := range run.Log.Requests.All() {
			if r.OK() && timed(r) && !yield(r) {
				return
			}
		}
	}
}

// distributions reads the requests once for each metric, to hold one column at a time.
func distributions(metrics []metric, requests iter.Seq[journal.Request], count int) summaries {
	f := summaries{}
	column := make([]float64, 0, count)
	for _, m := range metrics {
		if m.of == nil {
			continue
		}
		column = column[:0]
		for r := range requests {
			v := m.of(r)
			if observed(v) {
				column = append(column, v)
			}
		}
		f[m.key] = Summarize(column)
	}
	return f
}

// runFigures takes its rates from the result, which knows how requests straddle the window.
func runFigures(in Invocation, run *result.Run, requests iter.Seq[journal.Request]) summaries {
	counts := run.Result.Requests
	metrics := in.metrics()
	f := distributions(metrics, requests, counts.OK)
	f[requestCount], f[requestThroughput] = single(float64(counts.OK)), single(orNaN(counts.PerSecond))
	if _, generates := find(metrics, tokenThroughput); generates {
		f[tokenThroughput] = single(orNaN(counts.OutputTokensPerSecond))
	}
	g := run.Result.Goodput
	if g != nil {
		f[requestGoodput] = Summary{"avg": orNaN(g.PerSecond)}
	}
	return f
}

func (f summaries) object(metrics []metric) (o object) {
	for _, m := range metrics {
		s := f[m.key]
		if s != nil {
			o = append(o, member{m.key, append(object{{"unit", m.jsonUnit}}, s.object()...)})
		}
	}
	return o
}
