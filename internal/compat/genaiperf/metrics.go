package genaiperf

import (
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// The keys that more than one file needs.
const (
	requestThroughput = "request_throughput"
	requestLatency    = "request_latency"
	requestGoodput    = "request_goodput"
	requestCount      = "request_count"
	firstToken        = "time_to_first_token"
	secondToken       = "time_to_second_token"
	interToken        = "inter_token_latency"
	tokenThroughput   = "output_token_throughput"
	userThroughput    = "output_token_throughput_per_user"
	outputLength      = "output_sequence_length"
	inputLength       = "input_sequence_length"
	imageThroughput   = "image_throughput"
	imageLatency      = "image_latency"
)

// A metric has a unit in each format, and they often differ.
type metric struct {
	key, jsonUnit, csvUnit string
	// of is NaN for what was not observed. It is nil for a figure of the whole run.
	of func(journal.Request) float64
}

// metrics is those of the endpoint type, in the JSON file's order.
func (in Invocation) metrics() []metric {
	timed := func(key string) func(journal.Request) float64 {
		of := tally.RequestMetric(key, int(in.number("batch-size-image")))
		return func(r journal.Request) float64 {
			if v, ok := of(r); ok {
				return v
			}
			return math.NaN()
		}
	}
	all := []metric{
		{requestThroughput, "requests/sec", "per sec", nil},
		{requestLatency, "ms", "ms", timed(requestLatency)},
		{requestGoodput, "requests/sec", "per sec", nil},
		{requestCount, "count", "count", nil},
	}
	able, _ := protocol.Abilities(strings.ToLower(in.endpointType())) // the run has taken the type
	if able.NeedsImages {
		return append(all, metric{imageThroughput, "pages/sec", "images/sec", timed(imageThroughput)}, metric{imageLatency, "ms", "ms/image", timed(imageLatency)})
	}
	if !able.Generates {
		return all
	}
	exactGap := timed(interToken)
	gap := func(r journal.Request) float64 { return toNanosecond(exactGap(r)) }
	return append(all,
		metric{firstToken, "ms", "ms", timed(firstToken)},
		metric{secondToken, "ms", "ms", timed(secondToken)},
		metric{interToken, "ms", "ms", gap},
		metric{tokenThroughput, "tokens/sec", "tokens/sec", nil},
		metric{userThroughput, "tokens/sec/user", "tokens/sec/user", func(r journal.Request) float64 { return 1000 / gap(r) }},
		metric{outputLength, "tokens", "tokens", func(r journal.Request) float64 { return orNaN(r.OutputTokens) }},
		metric{inputLength, "tokens", "tokens", func(r journal.Request) float64 { return orNaN(r.InputTokens) }})
}

// OfRequest has the metrics that each request of the endpoint type has, by their keys. Each is
// NaN where it was not observed.
func (in Invocation) OfRequest() map[string]func(journal.Request) float64 {
	byKey := map[string]func(journal.Request) float64{}
	for _, m := range in.metrics() {
		if m.of != nil {
			byKey[m.key] = m.of
		}
	}
	return byKey
}

// toNanosecond rounds a gap as GenAI-Perf does, which shows in its inverse. The first
// rounding keeps a float's error from deciding a tie.
func toNanosecond(ms float64) float64 { return math.RoundToEven(math.Round(ms*1e9)/1e3) / 1e6 }

func find(metrics []metric, key string) (metric, bool) {
	i := slices.IndexFunc(metrics, func(m metric) bool { return m.key == key })
	if i >= 0 {
		return metrics[i], true
	}
	return metric{}, false
}
