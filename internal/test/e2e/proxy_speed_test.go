//go:build linux

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/stats"
)

// These benchmarks hold the proxy to its targets, with a sensor and the journal on, and with
// usage asked for and taken out. Each fails past its target.

const withoutUsage = " --extra-inputs stream_options:null --sensor none --streaming -q "

func BenchmarkTheProxysDelay(b *testing.B) {
	url := (&streamer{tokens: 10, first: 20 * time.Millisecond, gap: 2 * time.Millisecond}).listen(b)
	p := startProxy(b, nil, url, serve(b).metrics)
	defer p.stop()
	for b.Loop() {
		var added []float64
		for range 5 {
			median := func(url string) float64 {
				return profile(b, nil, url, withoutUsage+"--concurrency 4 --request-count 200").wait(0).result().LatencyMS.TTFT.P50
			}
			added = append(added, median(p.url)-median(url))
		}
		ms := stats.Summarize(added).P50
		if b.ReportMetric(ms, "ms-added"); ms >= 1 {
			b.Errorf("it added %.2f ms", added)
		}
	}
}

func BenchmarkAThousandStreamsThroughTheProxy(b *testing.B) {
	for b.Loop() {
		p := startProxy(b, nil, (&streamer{tokens: 100, first: 50 * time.Millisecond, gap: 100 * time.Millisecond, together: 1000}).listen(b), serve(b).metrics)
		res := profile(b, nil, p.url, withoutUsage+"--concurrency 1000 --request-count 1000").wait(0).result()
		b.ReportMetric(p.sums()["process_resident_memory_bytes"]/1e6, "MB")
		if seen := p.stop()[0]; res.Requests.OK != 1000 || seen.Requests.Failed > 0 || seen.Energy.JPerOutputToken.Estimate == nil {
			b.Errorf("the client got %+v, and the proxy %+v", res.Requests, seen.Requests)
		}
	}
}

func BenchmarkAMillionThroughTheProxy(b *testing.B) {
	const rounds, each = 10, 100_000
	for b.Loop() {
		p := startProxy(b, nil, (&streamer{tokens: 3, unflushed: true}).listen(b), serve(b).metrics)
		var megabytes []float64
		for range rounds {
			res := profile(b, nil, p.url, withoutUsage+fmt.Sprint("--isl 20 --concurrency 32 --request-count ", each)).wait(0).result()
			if megabytes = append(megabytes, p.sums()["process_resident_memory_bytes"]/1e6); res.Requests.OK != each {
				b.Fatalf("got %+v", res.Requests)
			}
			b.ReportMetric(*res.Requests.PerSecond, "requests/s")
		}
		var recorded float64
		for _, period := range p.stop() {
			recorded += period.Requests.InWindow
		}
		b.Logf("after each %d requests it held %.0f MB, and it recorded %.0f", each, megabytes, recorded)
		if early, late := stats.Summarize(megabytes[1:4]).Max, stats.Summarize(megabytes[rounds-3:]).Max; late > 1.2*early || recorded < rounds*each {
			b.Error("its memory grows, or it lost requests")
		}
	}
}
