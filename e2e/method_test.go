//go:build unix

package e2e

import (
	"bytes"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// against is the settings that drive a server, and read a simulator's card.
func against(t testing.TB, url string, card server) string {
	return "engine=endpoint endpoint.type=completions task.model=sim task.max_input_tokens=20 task.max_output_tokens=5 endpoint.url=" + url +
		" measurement.server_metrics_urls=[" + card.url + "/metrics]" + localDataset(t, 4)
}

func TestBaselinesAreKept(t *testing.T) {
	t.Parallel()
	const in = " measurement.baseline."
	type step struct {
		draws, want      float64
		settings, cached string
	}
	for strategy, steps := range map[string][]step{
		"cached": {
			{draws: 75, want: 75},
			{draws: 120, want: 120, cached: "ago."}, // the quiet after the run corrects it
			{draws: 120, want: 120, settings: "task.model=another"},
			{draws: 150, want: 150, settings: in + "strategy=fresh"},
			{draws: 100, want: 100, settings: in + "cache_ttl_seconds=0.1"},
		},
		"validated": {
			{draws: 75, want: 75},
			{draws: 80, want: 75, cached: "borne out"},
			{draws: 120, want: 120},
			{draws: 75, want: 75, settings: in + "validation_interval=2", cached: "ago."}, // the quiet after the run corrects it
		},
	} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			// The card does none of the work, so that it draws just what it is told to.
			s, card, env := serve(t), serve(t), []string{"WATTMARK_CACHE=" + t.TempDir()}
			for i, step := range steps {
				card.Card.Draw(step.draws)
				time.Sleep(250 * time.Millisecond) // for its sensor to show that
				settings := in + "enabled=true" + in + "duration_seconds=1" + in + "validation_interval=1" + in + "drift_threshold=0.3" + in + "strategy=" + strategy
				res := runSettings(t, env, against(t, s.url, card)+settings+" "+step.settings).wait(0).result()
				idle, said := res.Energy.IdleW.Estimate, warning(res, "baseline_cached")
				if idle == nil || idle.Low > 1.03*step.want || idle.High < 0.97*step.want || (said == "") != (step.cached == "") || !strings.Contains(said, step.cached) {
					t.Fatalf("run %d: got %+v and %q, want %g W", i+1, idle, said, step.want)
				}
				if i == 1 { // the first that has another run's figure
					checkTables(t, res)
				}
			}
		})
	}
}

func TestWarmUpConverges(t *testing.T) {
	t.Parallel()
	for threshold, want := range map[string]int{"10": 1 + 4, "0": 1 + 7} {
		s := serve(t)
		settings := "offline.warmup.n_prompts=1 offline.warmup.convergence_detection=true offline.warmup.min_prompts=4 offline.warmup.max_prompts=7 " +
			"offline.warmup.thermal_floor_seconds=0.6 offline.warmup.cv_threshold=" + threshold
		res := runSettings(t, nil, against(t, s.url, s)+settings).wait(0).result()
		sent := unmeasured(t, res, journal.WarmUp)
		if len(sent) != want || s.soFar().Requests != want+4 || (warning(res, "not_converged") != "") != (threshold == "0") {
			t.Fatalf("with a threshold of %s: %d prompts, %v", threshold, len(sent), res.Warnings)
		}
		if rest := -*sent[want-1].End; rest < 600*time.Millisecond {
			t.Errorf("the card rested for %s", rest)
		}
	}
}

func TestTheSteadyStateGate(t *testing.T) {
	t.Parallel()
	const gate = "serving_mode=server server.traffic.concurrency=1 server.traffic.window_requests=2 server.warmup.mode=composite server.warmup.timeout_seconds="
	warmUp := func(res *result.Result) float64 { return -unmeasured(t, res, journal.WarmUp)[0].Start.Seconds() }
	t.Run("opens once power is level", func(t *testing.T) {
		t.Parallel()
		s, card := serve(t), serve(t)
		r := runSettings(t, nil, against(t, s.url, card)+gate+"12 task.max_output_tokens=30")
		s.awaitRequests(t, 1)
		// The gate would open after 4 s on a level card.
		for began := time.Now(); time.Since(began) < 2*time.Second; time.Sleep(50 * time.Millisecond) {
			card.Card.Draw(100 + 200*time.Since(began).Seconds())
		}
		res := r.wait(0).result()
		t.Logf("warm-up took %.1f s", warmUp(res))
		if warmUp(res) < 4.8 || warning(res, "not_steady") != "" {
			t.Errorf("got %v", res.Warnings)
		}
	})
	t.Run("stays shut on a hot card", func(t *testing.T) {
		_, env := standIns(t, testbench.NVML{Cards: 1}, map[string]float64{"hot": 1, "gpu_memory_used": 12})
		s := serve(t)
		res := runSettings(t, env, against(t, s.url, s)+gate+"4.5 task.max_output_tokens=100 measurement.server_metrics_urls=[]").wait(0).result()
		wantWarning(t, res, "not_steady", "throttled by heat")
		wantAtLeast(t, warmUp(res), 3.5)
		wantEqual(t, *res.Compute.Throttled, true)
		wantNear(t, *res.Compute.PeakMemoryGB, 12, 1e-6)
	})
}

// A tokenClock notes when a server sent each token.
type tokenClock struct {
	mu    sync.Mutex
	times []time.Time
}

type clockedWriter struct {
	http.ResponseWriter
	clock *tokenClock
}

func (w clockedWriter) Write(p []byte) (int, error) {
	w.clock.mu.Lock()
	for range bytes.Count(p, []byte(`"text":"`)) - bytes.Count(p, []byte(`"text":""`)) {
		w.clock.times = append(w.clock.times, time.Now())
	}
	w.clock.mu.Unlock()
	return w.ResponseWriter.Write(p)
}

func (w clockedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
func (w clockedWriter) Flush()                      { _ = http.NewResponseController(w.ResponseWriter).Flush() }

// checkedWindow runs server traffic, and holds its energy and tokens to the truth of its window.
func checkedWindow(t *testing.T, settings string, percent float64) (*result.Result, []store.RequestRow) {
	t.Helper()
	t.Parallel()
	s, clock := serve(t), &tokenClock{}
	handler := s.Handler()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(clockedWriter{w, clock}, r) }))
	defer front.Close()
	res := runSettings(t, nil, against(t, front.URL, s)+"serving_mode=server task.max_output_tokens=80 "+settings).wait(0).result()
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, percent)
	checkTables(t, res)
	clock.mu.Lock()
	defer clock.mu.Unlock()
	truth := len(slices.DeleteFunc(clock.times, func(at time.Time) bool { return at.Before(*res.Window.Start) || at.After(windowEnd(res)) }))
	t.Logf("%d tokens; the truth is %d", *res.Requests.OutputTokens, truth)
	if max(*res.Requests.OutputTokens-truth, truth-*res.Requests.OutputTokens) > 30 {
		t.Error("want them within 30, which allows for uneven tokens on a busy host, but not for a request counted whole")
	}
	return res, requestRows(t, res.Dir)
}

func TestWindows(t *testing.T) {
	t.Parallel()
	const traffic, method = " server.traffic.", " measurement.measurement_methodology="
	// began is when the first request left, from the window's start.
	began := func(t *testing.T, res *result.Result, rows []store.RequestRow) float64 {
		first := rows[0].StartS
		for _, r := range unmeasured(t, res, journal.Outside) {
			first = min(first, r.Start.Seconds())
		}
		return first
	}
	t.Run("a time after a ramp", func(t *testing.T) {
		res, rows := checkedWindow(t, traffic+"concurrency=2"+traffic+"ramp_exclusion_seconds=0.8"+traffic+"window_seconds=2", 3)
		first := began(t, res, rows)
		wantEqual(t, *res.Window.Seconds, 2)
		wantAtLeast(t, first, -0.8)
		wantBelow(t, first, 0)
		wantBelow(t, res.Requests.InWindow, float64(res.Requests.OK))
	})
	t.Run("a time that outlasts its requests", func(t *testing.T) {
		res, _ := checkedWindow(t, traffic+"rate=0.1"+traffic+"arrival=gamma"+traffic+"burstiness=0.01"+traffic+"window_seconds=2.5", 10)
		if *res.Window.Seconds != 2.5 || res.Requests.Sent != 1 {
			t.Errorf("got %g s, %+v", *res.Window.Seconds, res.Requests)
		}
	})
	for name, c := range map[string]struct {
		pace string
		want int
	}{
		"6": {"concurrency=2", 6},
		"1": {"rate=0.4" + traffic + "arrival=gamma" + traffic + "burstiness=0.01", 1},
	} {
		t.Run(name+" requests after a ramp", func(t *testing.T) {
			res, rows := checkedWindow(t, traffic+c.pace+traffic+"ramp_exclusion_seconds=0.8"+traffic+"window_requests="+name, 8)
			inside, last := 0, 0.0
			for _, row := range rows {
				if last = max(last, *row.EndS); row.StartS >= 0 {
					inside++
				}
			}
			if inside != c.want || math.Abs(last-*res.Window.Seconds) > 1e-6 {
				t.Errorf("%d began in the window, and the last ended at %g of its %g s", inside, last, *res.Window.Seconds)
			}
		})
	}
	t.Run("windowed", func(t *testing.T) {
		res, rows := checkedWindow(t, traffic+"concurrency=2"+traffic+"window_requests=10"+method+"windowed measurement.measurement_window=[0.7,2.5]", 3)
		first := began(t, res, rows)
		wantEqual(t, res.Window.Method, journal.Windowed)
		wantNear(t, *res.Window.Seconds, 1.8, 1e-6)
		wantAtMost(t, math.Abs(first+0.7), 1e-6)
	})
	t.Run("steady state", func(t *testing.T) {
		res, rows := checkedWindow(t, traffic+"rate=4"+traffic+"window_requests=10"+method+"steady_state measurement.warmup_discard_fraction=0.25", 5)
		if first := began(t, res, rows); res.Window.Method != journal.SteadyState || math.Abs(3*first+*res.Window.Seconds) > 1e-6 {
			t.Errorf("got %s for %g s, from %g", res.Window.Method, *res.Window.Seconds, -first)
		}
	})
	t.Run("Ctrl-C in the ramp", func(t *testing.T) {
		t.Parallel()
		s := serve(t)
		r := runSettings(t, nil, against(t, s.url, s)+"serving_mode=server"+traffic+"concurrency=1"+traffic+"ramp_exclusion_seconds=600")
		s.awaitRequests(t, 3)
		r.signal(syscall.SIGINT)
		res := r.wait(130).result()
		checkTables(t, res)
		wantEqual(t, res.Window.Seconds, nil)
		wantEqual(t, res.Requests.Sent, 0)
		wantEqual(t, res.LatencyMS.Request, nil)
	})
}

func TestSLOVerdicts(t *testing.T) {
	t.Parallel()
	// The simulator needs more than 6 ms for a token.
	for limit, met := range map[string]bool{"60000": true, "0.001": false} {
		s := serve(t)
		settings := "serving_mode=server server.traffic.rate=50 server.traffic.window_requests=8 task.max_output_tokens=20 server.traffic.slo.tpot_ms=60000 server.traffic.slo.ttft_ms=" + limit
		res := runSettings(t, nil, against(t, s.url, s)+settings).wait(0).result()
		if slo := res.SLO; *slo.Met != met || *slo.TTFT.Met != met || !*slo.TPOT.Met || *slo.TTFT.ObservedMS != res.LatencyMS.TTFT.Max || (warning(res, "slo_missed") == "") != met {
			t.Errorf("with %s ms: %+v, %v", limit, slo.TTFT, res.Warnings)
		}
		wantText(t, start(t, nil, "report", res.Dir).wait(0).stdout.String(), map[bool]string{true: "SLO: met", false: "SLO: missed"}[met])
	}
}
