package compare

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/study"
)

// A timing is a metric that a study's summary need not have. It is nil in a run that lacks it.
type timing struct {
	name, lacking string
	of            func(*result.Result) *float64
}

func timings() []timing {
	all := []timing{{"requests_per_second", "it has no requests", func(r *result.Result) *float64 { return r.Requests.PerSecond }}}
	add := func(prefix string, of func(result.Latency) *stats.Summary) {
		for i, percentile := range []string{"p50", "p90", "p99"} {
			all = append(all, timing{prefix + "_" + percentile + "_ms", "no request had that time taken", func(r *result.Result) *float64 {
				s := of(r.LatencyMS)
				if s == nil {
					return nil
				}
				return []*float64{&s.P50, &s.P90, &s.P99}[i]
			}})
		}
	}
	add("latency", func(l result.Latency) *stats.Summary { return l.Request })
	add("ttft", func(l result.Latency) *stats.Summary { return l.TTFT })
	add("itl", func(l result.Latency) *stats.Summary { return l.ITL })
	return all
}

// Metrics names what is compared, in the order to show it.
func Metrics() []string {
	names := study.Metrics()
	for _, t := range timings() {
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == t.name }), t.name)
	}
	return names
}

func average(metric string, runs []*result.Result) study.Average {
	if slices.Contains(study.Metrics(), metric) {
		return study.AverageOf(metric, runs)
	}
	all := timings()
	t := all[slices.IndexFunc(all, func(t timing) bool { return t.name == metric })]
	return study.AverageExact(t.of, t.lacking, runs)
}
