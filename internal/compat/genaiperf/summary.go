package genaiperf

import (
	"math"
	"slices"
	"strconv"

	"github.com/wattmark/wattmark/internal/stats"
)

// A Summary has statistics by GenAI-Perf's names for them. It is nil if nothing was observed.
type Summary map[string]float64

// Summarize sorts values in place. It adds the low percentiles, which only these files have.
func Summarize(values []float64) Summary {
	s := stats.Summarize(values)
	if s == nil {
		return nil
	}
	out := Summary{"avg": s.Avg, "min": s.Min, "max": s.Max, "std": s.Std, "p50": s.P50, "p75": s.P75, "p90": s.P90, "p95": s.P95, "p99": s.P99}
	for _, p := range []int{1, 5, 10, 25} {
		out["p"+strconv.Itoa(p)] = stats.Percentile(values, float64(p)/100)
	}
	return out
}

// single is the summary of a figure of the whole run.
func single(v float64) Summary {
	if !observed(v) {
		return nil
	}
	return Summary{"avg": v}
}

func (s Summary) get(statistic string) float64 {
	if v, ok := s[statistic]; ok {
		return v
	}
	return math.NaN()
}

func (s Summary) object() (o object) {
	for _, name := range []string{"avg", "p1", "p5", "p10", "p25", "p50", "p75", "p90", "p95", "p99", "min", "max", "std"} {
		if v, ok := s[name]; ok {
			o = append(o, member{name, float(v)})
		}
	}
	return o
}

// header is the first row of a CSV section whose other rows come from summary.row.
func header(lead ...string) []string {
	return slices.Concat(lead, []string{"avg", "min", "max", "p99", "p95", "p90", "p75", "p50", "p25", "p10", "p5", "p1"})
}

func (s Summary) row(lead ...string) []string {
	for _, name := range header() {
		lead = append(lead, grouped(s.get(name)))
	}
	return lead
}
