//go:build linux

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// These benchmarks hold the load generator to its speed, with a sensor and the journal on.
// Each fails past its target.

// underLoad runs profile against url, and wants every request to succeed and the energy known.
func underLoad(b *testing.B, url, flags string) (*run, *result.Result) {
	forgetPeak(b)
	r := profile(b, nil, url, serve(b).metrics+"--streaming --baseline 0 -q "+flags).wait(0)
	res := r.result()
	if res.Requests.Failed > 0 || res.Energy.TotalJ.Estimate == nil {
		b.Fatalf("got %+v and %+v", res.Requests, res.Energy.TotalJ)
	}
	return r, res
}

func BenchmarkBesideWrk(b *testing.B) {
	wrk := testbench.Program(b, "wrk")
	script := filepath.Join(b.TempDir(), "post.lua")
	body := `{"model":"m","stream":true,"messages":[{"role":"user","content":"` + strings.Repeat("word ", 550) + `"}]}`
	testbench.Must(b, os.WriteFile(script, []byte("wrk.method = 'POST'\nwrk.body = '"+body+"'\n"), 0o600))
	for _, c := range []struct {
		name   string
		writes writing
		target float64 // percent of wrk's rate
	}{{"a-write-a-token", eachToken, 70}, {"2-kB-writes", buffered, 70}, {"one-write", allAtOnce, 45}} {
		b.Run(c.name, func(b *testing.B) {
			url := (&streamer{tokens: 100, writes: c.writes}).listen(b)
			seconds := testbench.Size(6.0, 1)
			for b.Loop() {
				out, err := exec.CommandContext(b.Context(), wrk, "-t2", "-c64", fmt.Sprint("-d", seconds, "s"), "-s", script, url+"/v1/chat/completions").Output()
				testbench.Must(b, err)
				theirs, err := strconv.ParseFloat(string(regexp.MustCompile(`Requests/sec: +(\S+)`).FindSubmatch(out)[1]), 64)
				testbench.Must(b, err)
				_, res := underLoad(b, url, fmt.Sprintf("--concurrency 64 --request-count %.0f", seconds*theirs))
				ours := *res.Requests.PerSecond
				b.ReportMetric(theirs, "wrk-requests/s")
				b.ReportMetric(ours, "requests/s")
				b.ReportMetric(1e6**res.Client.CPUCores/ours, "cpu-µs/request")
				testbench.Under(b, 100*(1-ours/theirs), 100-c.target, "%-under-wrk")
				if got, want := *res.Requests.OutputTokens, 100*res.Requests.OK; got != want {
					b.Errorf("got %d tokens, want %d", got, want)
				}
			}
		})
	}
}

func BenchmarkStreamsAtAHundredTokensASecond(b *testing.B) {
	streams := testbench.Size(256, 16)
	for b.Loop() {
		s := &streamer{tokens: 100, first: 50 * time.Millisecond, gap: 10 * time.Millisecond}
		_, res := underLoad(b, s.listen(b), fmt.Sprintf("--concurrency %d --request-count %d", streams, testbench.Size(10, 2)*streams))
		late := res.LatencyMS.TTFT.P50 - stats.Summarize(s.firstMS).P50
		offered := float64(streams*s.tokens) / (s.first + 99*s.gap).Seconds()
		testbench.Under(b, math.Abs(late), 3, "ms-from-server")
		testbench.Under(b, 100*math.Abs(1-*res.Requests.OutputTokensPerSecond/offered), 3, "%-from-offered")
		b.ReportMetric(100**res.Client.CPUCores, "%core")
		if bound := warning(res, "client_bound"); bound != "" && !testing.Short() {
			b.Error(bound)
		}
	}
}

func BenchmarkFirstTokenOfAThousandStreams(b *testing.B) {
	medianLate := func(b *testing.B, s *streamer) float64 {
		streams := testbench.Size(1000, 16)
		_, res := underLoad(b, s.listen(b), fmt.Sprintf("--concurrency %d --request-count %d", streams, testbench.Size(pacedRounds, 1)*streams))
		own := stats.Summarize(s.firstMS)
		wantEqual(b, res.LatencyMS.TTFT.Count, own.Count)
		b.ReportMetric(res.LatencyMS.TTFT.P99-own.P99, "ms-from-server-p99")
		b.ReportMetric(100**res.Client.CPUCores, "%core")
		return math.Abs(res.LatencyMS.TTFT.P50 - own.P50)
	}
	b.Run("in-turn", func(b *testing.B) {
		for b.Loop() {
			testbench.Under(b, medianLate(b, pacedStreamer()), 2, "ms-from-server")
		}
	})
	// All the requests come in one burst, and some wait for a core before the server starts
	// its clock. That is no error of the client's, so this has no target.
	b.Run("in-step", func(b *testing.B) {
		for b.Loop() {
			s := pacedStreamer()
			s.prefill = 0
			b.ReportMetric(medianLate(b, s), "ms-from-server")
		}
	})
}

func BenchmarkTenThousandOpenStreams(b *testing.B) {
	streams := testbench.Size(10_000, 200)
	for b.Loop() {
		s := &streamer{tokens: testbench.Size(20, 4), first: 50 * time.Millisecond, gap: 500 * time.Millisecond, together: int64(streams)}
		r, res := underLoad(b, s.listen(b), fmt.Sprintf("--concurrency %d --request-count %[1]d", streams))
		b.ReportMetric(peakMB(r), "MB")
		if res.Requests.OK != streams {
			b.Errorf("got %+v", res.Requests)
		}
	}
}

func BenchmarkTwoThousandASecond(b *testing.B) {
	for b.Loop() {
		s := &streamer{tokens: 5, first: 10 * time.Millisecond, gap: 5 * time.Millisecond}
		_, res := underLoad(b, s.listen(b), fmt.Sprint("--request-rate 2000 --request-count ", testbench.Size(20_000, 2000)))
		b.ReportMetric(res.LatencyMS.SendLag.P99, "ms-p99-lag")
		testbench.Under(b, 100*math.Abs(*res.Requests.PerSecond/2000-1), 1, "%-off")
	}
}

func BenchmarkAMillionRequests(b *testing.B) {
	url := (&streamer{tokens: 3, writes: buffered}).listen(b)
	var shortest float64
	for _, requests := range testbench.Size([]int{1e5, 1e6}, []int{2e4}) {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			for b.Loop() {
				began := time.Now()
				r, res := underLoad(b, url, fmt.Sprintf("--concurrency 64 --isl 20 --request-count %d", requests))
				each := float64(time.Since(began).Microseconds()) / float64(requests)
				if shortest == 0 {
					shortest = each
				}
				testbench.Under(b, each, 1.5*shortest, "µs/request")
				testbench.Under(b, peakMB(r), 250, "MB")
				b.ReportMetric(time.Since(windowEnd(res)).Seconds(), "s-to-finish")
				if timed := res.LatencyMS.Request.Count; timed != requests {
					b.Errorf("%d requests were timed", timed)
				}
			}
		})
	}
}
