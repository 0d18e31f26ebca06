package served

import (
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// recordSimulator does what record -u does, on a virtual clock. front stands before the server.
func recordSimulator(t *testing.T, maxOutput int, front func(http.Handler) http.Handler) (book *estimate.Book, o *record.Outcome) {
	target := record.Target{File: filepath.Join(t.TempDir(), estimate.DefaultFile), Name: "p"}
	synctest.Test(t, func(t *testing.T) {
		simulator := sim.Start(sim.DefaultOptions())
		defer simulator.Close()
		port := testbench.NewPort(8000)
		server := &http.Server{Handler: front(simulator.Handler())}
		go func() { _ = server.Serve(port) }() // until it is closed
		defer server.Close()
		live, err := meter.Open(t.Context(), meter.Choice{
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}}, Transport: testbench.InProcess{Handler: simulator.Handler()},
		})
		testbench.Must(t, err)
		defer live.Stop()
		requests, err := New(
			protocol.Target{URL: "http://127.0.0.1:8000", Model: "sim", Type: "chat", Transport: &http.Transport{DialContext: port.Dial}},
			Spread{Runs: 6, Repetitions: 1, MaxInput: DefaultMaxInput, MaxOutput: maxOutput, Seed: 1})
		testbench.Must(t, err)
		defer requests.Close()
		plan := requests.Plan()
		plan.Target, plan.Runs, plan.Model = target, 6, "sim"
		o, err = record.Run(t.Context(), live, plan)
		testbench.Must(t, err)
		testbench.Must(t, requests.Sweep(t.Context(), live, Sweep{Target: target, MaxConcurrency: DefaultMaxConcurrency, Progress: func(string) {}}, o))
	})
	book, err := estimate.Load(target.File)
	testbench.Must(t, err)
	return book, o
}

// withSlots lets so many replies be made at once. The others wait, or are refused.
func withSlots(n int, refuse bool) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		slots := make(chan struct{}, n)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if refuse && len(slots) == n {
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		})
	}
}

// A replay is what simulators really did with some arrivals.
type replay struct {
	aboveIdleJ, totalJ, seconds float64
	latency, ttft, itl          *stats.Summary
}

// replayOn deals the arrivals to so many simulators in turn, each with so many slots.
func replayOn(t *testing.T, arrivals []estimate.Flight, replicas, slots int) (r replay) {
	flights := slices.Clone(arrivals)
	synctest.Test(t, func(t *testing.T) {
		var simulators []*sim.Simulator
		var gates []chan struct{}
		for range replicas {
			simulator := sim.Start(sim.DefaultOptions())
			defer simulator.Close()
			simulators = append(simulators, simulator)
			gates = append(gates, make(chan struct{}, slots))
		}
		began := time.Now()
		var sent sync.WaitGroup
		for i := range flights {
			f := &flights[i]
			time.Sleep(time.Until(began.Add(energy.Duration(f.StartS))))
			due := time.Now()
			sent.Go(func() {
				gates[i%replicas] <- struct{}{}
				defer func() { <-gates[i%replicas] }()
				simulators[i%replicas].Batcher.Generate(t.Context(), int(f.Input), int(f.Output), func(n int) bool {
					if n == 1 {
						f.TTFTS = time.Since(due).Seconds()
					}
					return true
				})
				f.LatencyS = time.Since(due).Seconds()
			})
		}
		sent.Wait()
		r.seconds = time.Since(began).Seconds()
		for _, simulator := range simulators {
			truth := simulator.Truth(began, time.Now())
			r.totalJ += truth.EnergyJ
			r.aboveIdleJ += truth.EnergyJ - truth.IdleW*r.seconds
		}
	})
	var latency, ttft, itl []float64
	for _, f := range flights {
		latency = append(latency, 1000*f.LatencyS)
		ttft = append(ttft, 1000*f.TTFTS)
		if f.Output > 1 {
			itl = append(itl, 1000*(f.LatencyS-f.TTFTS)/float64(f.Output-1))
		}
	}
	r.latency, r.ttft, r.itl = stats.Summarize(latency), stats.Summarize(ttft), stats.Summarize(itl)
	return r
}

func hastened(arrivals []estimate.Flight, speed float64) []estimate.Flight {
	arrivals = slices.Clone(arrivals)
	loads.Hasten(arrivals, speed)
	return arrivals
}

// wantPredicted wants the energies and the length within 8 %, and every figure inside its interval.
func wantPredicted(t *testing.T, f loads.Forecast, truth replay) {
	t.Helper()
	for _, c := range []struct {
		name   string
		figure figures.Figure
		truth  float64
		most   float64
	}{
		{"above idle", f.AboveIdleJ, truth.aboveIdleJ, 0.08},
		{"total", f.TotalJ, truth.totalJ, 0.08},
		{"seconds", f.Seconds, truth.seconds, 0.08},
		{"median latency", f.LatencyMS.Request.P50, truth.latency.P50, math.Inf(1)},
		{"p99 latency", f.LatencyMS.Request.P99, truth.latency.P99, math.Inf(1)},
		{"p99 first token", f.LatencyMS.TTFT.P99, truth.ttft.P99, math.Inf(1)},
		{"p99 between tokens", f.LatencyMS.ITL.P99, truth.itl.P99, math.Inf(1)},
	} {
		e := c.figure.Estimate
		if e == nil {
			t.Fatalf("%s is null: %s", c.name, c.figure.Reason)
		}
		miss := e.Value/c.truth - 1
		t.Logf("  %-18s %+5.1f %%: %.5g (%.5g to %.5g), and truly %.5g", c.name, 100*miss, e.Value, e.Low, e.High, c.truth)
		if math.Abs(miss) > c.most {
			t.Errorf("%s is too far off", c.name)
		}
		if c.truth < e.Low || c.truth > e.High {
			t.Errorf("%s is outside its interval", c.name)
		}
	}
}

func TestASweepPredictsTheAzureTraceAndItsReplicas(t *testing.T) {
	testbench.OnlyThorough(t, "it takes some seconds")
	trace, err := source.OpenTrace(testbench.Data(t, "traces/azure-conversation.csv"), 0)
	testbench.Must(t, err)
	defer trace.Close()
	_, _, err = trace.ReadTimes()
	testbench.Must(t, err)
	var arrivals []estimate.Flight
	testbench.Must(t, trace.Each(t.Context(), func(task source.Task) error {
		arrivals = append(arrivals, task.Flight)
		return nil
	}))
	arrivals = arrivals[:testbench.Cases(t, 1500)]

	book, _ := recordSimulator(t, DefaultMaxOutput, withSlots(len(arrivals), false))
	model, err := loads.Learn(book.Profiles["p"])
	testbench.Must(t, err)
	for _, speed := range []float64{0.1, 1, 2, 4} {
		t.Logf("%d requests at %g times their speed", len(arrivals), speed)
		sent := hastened(arrivals, speed)
		wantPredicted(t, model.Predict(sent, 1), replayOn(t, sent, 1, len(sent)))
	}

	slo := journal.SLO{TTFTMS: new(500.0), TPOTMS: new(25.0), Percentile: 0.99}
	for _, speed := range []float64{1, 4, 10} {
		sent := hastened(arrivals, speed)
		plan, err := capacity.Size(t.Context(), book, []string{"p"}, capacity.Question{Traffic: capacity.NewTraffic(sent), SLO: slo})
		testbench.Must(t, err)
		replicas := plan.Deployments[0].Replicas.Estimate
		t.Logf("at %g times their speed: %v replicas", speed, *replicas)
		for n := max(1, int(replicas.Value)-1); n <= int(replicas.Value); n++ {
			truth := replayOn(t, sent, n, len(sent))
			worst := max(truth.ttft.P99 / *slo.TTFTMS, truth.itl.P99 / *slo.TPOTMS)
			// Within 3 % of a limit the count may be one off, and its interval must say so.
			borderline := math.Abs(worst-1) < 0.03 && replicas.Low <= float64(n) && replicas.High > float64(n)
			if (worst <= 1) != (n == int(replicas.Value)) && !borderline {
				t.Errorf("%d replicas truly give %.0f ms to the first token and %.1f ms between tokens", n, truth.ttft.P99, truth.itl.P99)
			}
		}
	}
}

func TestASweepEndsWhereAServerQueuesAndPredictsThat(t *testing.T) {
	const slots = 3
	book, o := recordSimulator(t, 64, withSlots(slots, false))
	if !slices.Equal(o.Profile.Loads, []int{1, 4, 16}) {
		t.Errorf("got the loads %v", o.Profile.Loads)
	}
	model, err := loads.Learn(book.Profiles["p"])
	testbench.Must(t, err)
	var arrivals []estimate.Flight
	for i := range 120 { // in bursts of 30
		arrivals = append(arrivals, estimate.Flight{StartS: float64(i/30*8) + float64(i)/100, Input: int32(50 + 7*i), Output: int32(20 + i%40)})
	}
	wantPredicted(t, model.Predict(arrivals, 1), replayOn(t, arrivals, 1, slots))
}

func TestASweepKeepsTheLoadsBeforeOneThatFails(t *testing.T) {
	_, o := recordSimulator(t, 16, withSlots(8, true))
	if !slices.Equal(o.Profile.Loads, []int{1, 4}) {
		t.Errorf("got the loads %v", o.Profile.Loads)
	}
	ended := func(n notice.Notice) bool { return n.Code == runcode.LoadNotKept && strings.Contains(n.Message, "429") }
	if !slices.ContainsFunc(o.Warnings, ended) {
		t.Errorf("got %v", o.Warnings)
	}
}
