package aiperf

import (
	"math"
	"strings"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file is a run's latencies and counts, by AIPerf's names and units.

// A metric is one key of the summary. What was not observed has none.
type metric struct {
	tag, title, unit string
	// stats has avg, and for a distribution the rest. A figure of energy has low and high too.
	stats map[string]float64
}

func (m metric) isDistribution() bool {
	_, has := m.stats["p50"]
	return has
}

// requestMetrics lists those that each request has, with no statistics yet.
func requestMetrics() []metric {
	return []metric{
		{tag: "input_sequence_length", title: "Input Sequence Length", unit: "tokens"},
		{tag: "inter_token_latency", title: "Inter Token Latency", unit: "ms"},
		{tag: "output_sequence_length", title: "Output Sequence Length", unit: "tokens"},
		{tag: "output_token_throughput_per_user", title: "Output Token Throughput Per User", unit: "tokens/sec/user"},
		{tag: "request_latency", title: "Request Latency", unit: "ms"},
		{tag: "time_to_first_token", title: "Time to First Token", unit: "ms"},
		{tag: "time_to_second_token", title: "Time to Second Token", unit: "ms"},
	}
}

func observed(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// distributions reads the requests once for each metric, to hold one column at a time.
func distributions(in genaiperf.Invocation, run *result.Run) (all []metric) {
	ofRequest := in.OfRequest()
	requests := genaiperf.TimedRequests(run)
	column := make([]float64, 0, run.Result.Requests.OK)
	for _, m := range requestMetrics() {
		of := ofRequest[m.tag]
		if of == nil {
			continue
		}
		column = column[:0]
		var sum float64
		for r := range requests {
			v := of(r)
			if observed(v) {
				column = append(column, v)
				sum += v
			}
		}
		m.stats = genaiperf.Summarize(column)
		if m.stats != nil {
			m.stats["count"] = float64(len(column))
			m.stats["sum"] = sum
			all = append(all, m)
		}
	}
	return all
}

// totals is the figures of the whole run.
func totals(r *result.Result) (all []metric) {
	add := func(tag, title, unit string, value *float64) {
		if value != nil {
			all = append(all, metric{tag, title, unit, map[string]float64{"avg": *value}})
		}
	}
	c := r.Requests
	add("benchmark_duration", "Benchmark Duration", "sec", r.Window.Seconds)
	add("request_count", "Request Count", "requests", asFloat(&c.OK))
	add("request_throughput", "Request Throughput", "requests/sec", c.PerSecond)
	add("total_isl", "Total Input Sequence Length", "tokens", asFloat(c.InputTokens))
	if c.Failed > 0 {
		add("error_request_count", "Error Request Count", "requests", asFloat(&c.Failed))
	}
	if !r.Setup.NoOutput {
		add("output_token_throughput", "Output Token Throughput", "tokens/sec", c.OutputTokensPerSecond)
		add("total_osl", "Total Output Sequence Length", "tokens", asFloat(c.OutputTokens))
	}
	if r.Goodput != nil && r.Goodput.Share != nil {
		add("goodput", "Goodput", "requests/sec", r.Goodput.PerSecond)
		add("good_request_count", "Good Request Count", "requests", new(math.Round(*r.Goodput.Share*float64(c.OK))))
	}
	return all
}

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

// heading is a metric's name in the CSV file.
func (m metric) heading() string {
	if strings.EqualFold(m.unit, "requests") {
		return m.title
	}
	return m.title + " (" + m.unit + ")"
}
