//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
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
		for range testbench.Size(5, 1) {
			median := func(url string) float64 {
				flags := fmt.Sprint("--concurrency 4 --request-count ", testbench.Size(200, 20))
				res := profile(b, nil, url, withoutUsage+flags).wait(0).result()
				if res.Requests.Failed > 0 {
					b.Fatalf("got %+v", res.Requests)
				}
				return res.LatencyMS.TTFT.P50
			}
			added = append(added, median(p.url)-median(url))
		}
		testbench.Under(b, stats.Summarize(added).P50, 1, "ms-added")
	}
}

func BenchmarkAThousandStreamsThroughTheProxy(b *testing.B) {
	streams := testbench.Size(1000, 100)
	for b.Loop() {
		s := &streamer{tokens: testbench.Size(100, 20), first: 50 * time.Millisecond, gap: 100 * time.Millisecond, together: int64(streams)}
		p := startProxy(b, nil, s.listen(b), serve(b).metrics)
		res := profile(b, nil, p.url, withoutUsage+fmt.Sprintf("--concurrency %d --request-count %[1]d", streams)).wait(0).result()
		b.ReportMetric(p.sums()["process_resident_memory_bytes"]/1e6, "MB")
		if res.Requests.OK != streams {
			b.Errorf("the client got %+v", res.Requests)
		}
		seen := p.stop()[0]
		if seen.Requests.Failed > 0 {
			b.Errorf("the proxy saw %+v", seen.Requests)
		}
		if figure := seen.Energy.JPerOutputToken; figure.Estimate == nil {
			b.Error(figure.Reason)
		}
	}
}

func BenchmarkAMillionThroughTheProxy(b *testing.B) {
	const rounds = 10
	each := testbench.Size(100_000, 1000)
	for b.Loop() {
		p := startProxy(b, nil, (&streamer{tokens: 3, writes: buffered}).listen(b), serve(b).metrics)
		var megabytes []float64
		for range rounds {
			res := profile(b, nil, p.url, withoutUsage+fmt.Sprint("--isl 20 --concurrency 32 --request-count ", each)).wait(0).result()
			if res.Requests.OK != each {
				b.Fatalf("got %+v", res.Requests)
			}
			megabytes = append(megabytes, p.sums()["process_resident_memory_bytes"]/1e6)
			b.ReportMetric(*res.Requests.PerSecond, "requests/s")
		}
		var recorded float64
		for _, period := range p.stop() {
			recorded += period.Requests.InWindow
		}
		if recorded < float64(rounds*each) {
			b.Errorf("it recorded %g requests of %d", recorded, rounds*each)
		}
		b.Logf("after each %d requests it held %.0f MB", each, megabytes)
		testbench.Under(b, slices.Max(megabytes[rounds-3:]), 1.2*slices.Max(megabytes[1:4]), "MB-at-the-end")
	}
}
