//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// writeDay writes a trace in Azure's layout, whose rate swings by half about its mean.
func writeDay(b *testing.B, path string, requests int) {
	perSecond := testbench.Size(1e6/86400, 0.2) // the brief profile knows only light loads
	r := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("TIMESTAMP,ContextTokens,GeneratedTokens\n")
	at := time.Date(2027, 1, 15, 0, 0, 0, 0, time.UTC)
	for i := range requests {
		swing := 1 + math.Sin(2*math.Pi*float64(i)/float64(requests))/2
		at = at.Add(time.Duration(swing * r.ExpFloat64() / perSecond * float64(time.Second)))
		fmt.Fprintf(&text, "%s,%d,%d\n", at.Format("2006-01-02 15:04:05.0000000"), 20+r.IntN(1500), 10+r.IntN(200))
	}
	testbench.Must(b, os.WriteFile(path, []byte(text.String()), 0o600))
}

func BenchmarkADaysTrace(b *testing.B) {
	s := serve(b)
	dir := b.TempDir()
	file := " --json --profiles " + filepath.Join(dir, "p.toml")
	sweep := testbench.Size("", " --max-concurrency 4 --max-output-tokens 32")
	start(b, nil, strings.Fields("record chat -m sim --baseline 1s --batches 1 -u "+s.url+s.metrics+file+sweep)...).wait(0)
	trace := filepath.Join(dir, "day.csv")
	requests := testbench.Size(1_000_000, 1000)
	writeDay(b, trace, requests)
	timed := func(name, line string, document any) {
		forgetPeak(b)
		began := time.Now()
		r := start(b, nil, strings.Fields(line+file+" --trace "+trace)...).wait(0)
		testbench.Under(b, time.Since(began).Seconds(), 30, name+"-s")
		testbench.Under(b, peakMB(r), 500, name+"-MB")
		testbench.Must(b, json.Unmarshal(r.stdout.Bytes(), document))
	}
	for b.Loop() {
		var answer loads.Answer
		timed("estimate", "estimate chat", &answer)
		if answer.Tasks != requests || answer.EnergyJ.Estimate == nil {
			b.Errorf("got %d tasks, and %+v", answer.Tasks, answer.EnergyJ)
		}
		var plan capacity.Plan
		timed("capacity", "capacity chat --speed 5 --slo-ttft 500", &plan)
		if plan.Deployments[0].DayJ.Estimate == nil {
			b.Error(plan.Deployments[0].DayJ.Reason)
		}
	}
}

// loading stands before an engine, and has a simulated card draw while that generates. A model of
// the CPU would find no energy above idle on a busy machine, and so keep no run.
func loading(b *testing.B, s server, engine string) (address string) {
	target, err := url.Parse(engine)
	testbench.Must(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true} // llama.cpp drops connections that it offered to keep
	var mu sync.Mutex
	var inFlight int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		inFlight += change
		s.Card.Draw(75 + 300*float64(min(inFlight, 1)))
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count(1)
		defer count(-1)
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(front.Close)
	return front.URL
}

// It records llama.cpp, replays a trace on it, and predicts that from its arrivals. It has no
// target, as the machine's other work decides how steady the engine is.
func BenchmarkAPredictionOfLlamaCpp(b *testing.B) {
	card := serve(b)
	address := loading(b, card, testbench.Size(testbench.QuickLlamaCpp, testbench.LlamaCpp)(b))
	dir := b.TempDir()
	server := card.metrics + " --json --extra-inputs ignore_eos:true --endpoint-type chat -u " + address + " -m " + testbench.Size("chat", "tiny")
	file := " --profiles " + filepath.Join(dir, "p.toml")
	start(b, nil, strings.Fields("record chat --batches 1 --max-input-tokens 128 --max-output-tokens 32 --max-concurrency 4"+server+file)...).wait(0)

	predict := func(trace string) (a loads.Answer) {
		r := start(b, nil, strings.Fields("estimate chat --json --trace "+trace+file)...).wait(0)
		testbench.Must(b, json.Unmarshal(r.stdout.Bytes(), &a))
		return a
	}
	trace := filepath.Join(dir, "trace.jsonl")
	testbench.Must(b, os.WriteFile(trace, []byte(`{"timestamp": 0, "input_length": 90, "output_length": 22}`+"\n"), 0o600))
	alone := predict(trace).Seconds
	if alone.Estimate == nil {
		b.Skipf("the machine is too unsteady to learn from: %s", alone.Reason)
	}

	// The arrivals keep the engine busy about two thirds of the time, whatever the machine.
	r := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	var at float64
	for range testbench.Size(40, 3) {
		fmt.Fprintf(&text, "{\"timestamp\": %.0f, \"input_length\": %d, \"output_length\": %d}\n", 1000*at, 40+r.IntN(100), 8+r.IntN(30))
		at += 1.5 * alone.Estimate.Value * r.ExpFloat64()
	}
	testbench.Must(b, os.WriteFile(trace, []byte(text.String()), 0o600))
	for b.Loop() {
		truth := start(b, nil, strings.Fields("profile --streaming --baseline 0 -o "+dir+" --input-file payload:"+trace+server)...).wait(0).result()
		a := predict(trace)
		compare := func(name string, f figures.Figure, truth float64) {
			if f.Estimate == nil {
				b.Logf("%s is null: %s", name, f.Reason)
				return
			}
			b.Logf("%s: %.4g (%.4g to %.4g), and truly %.4g", name, f.Estimate.Value, f.Estimate.Low, f.Estimate.High, truth)
			b.ReportMetric(100*(f.Estimate.Value/truth-1), "%"+name)
		}
		if a.Tasks != truth.Requests.OK {
			b.Errorf("%d requests were predicted, and %d served", a.Tasks, truth.Requests.OK)
		}
		compare("seconds", a.Seconds, *truth.Window.Seconds)
		compare("latency-p50", a.LatencyMS.Request.P50, truth.LatencyMS.Request.P50)
		compare("latency-p90", a.LatencyMS.Request.P90, truth.LatencyMS.Request.P90)
		compare("ttft-p50", a.LatencyMS.TTFT.P50, truth.LatencyMS.TTFT.P50)
		compare("itl-p50", a.LatencyMS.ITL.P50, truth.LatencyMS.ITL.P50)
	}
}
