package experiment

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// seeds is how many runs a bound is held over. Each costs a tenth of a second.
func seeds() uint64 {
	if testbench.Thorough() {
		return 30
	}
	return 1
}

// A score is how the total energy of many runs did against the truth.
type score struct {
	runs, held int
	worst      float64 // percent
}

func (s *score) add(t *testing.T, total figures.Figure, truth float64) {
	t.Helper()
	e := total.Estimate
	if e == nil {
		t.Fatalf("no figure: %s", total.Reason)
	}
	s.runs++
	s.worst = max(s.worst, 100*math.Abs(e.Value/truth-1))
	if e.Low <= truth && truth <= e.High {
		s.held++
	} else {
		t.Logf("%.1f J (%.1f to %.1f) misses the truth of %.1f J", e.Value, e.Low, e.High, truth)
	}
}

// check wants every run within percent of the truth, and a 95 % interval to be one.
func (s *score) check(t *testing.T, percent float64) {
	t.Helper()
	t.Logf("%d runs: the worst is %.2f %% off, and %d intervals hold the truth", s.runs, s.worst, s.held)
	if s.worst > percent {
		t.Errorf("want every run within %g %%", percent)
	}
	if 100*s.held < 95*s.runs {
		t.Error("want 95 % of the intervals to hold the truth")
	}
}

func TestTheMainJobIsRightAndHasNoWarning(t *testing.T) {
	t.Parallel()
	var total score
	for seed := range seeds() {
		synctest.Test(t, func(t *testing.T) {
			b := startBench(t, seed)
			res := b.run(t.Context(), simSettings(t, fmt.Sprint("task.random_seed: ", seed)))
			total.add(t, res.Energy.TotalJ, b.truth(res).EnergyJ)
			equal(t, "warnings", fmt.Sprint(res.Warnings), "[]")
			equal(t, "requests", res.Requests.OK, 100)
			equal(t, "input tokens", *res.Requests.InputTokens, 100*256)
			equal(t, "output tokens", *res.Requests.OutputTokens, 100*128)
		})
	}
	total.check(t, 1)
}

func TestAWholeRunsEnergyAgainstTheTruth(t *testing.T) {
	testbench.Costly(t)
	profile := func(*testing.T) spec.Experiment { return profileSettings() }
	short := func(*testing.T) spec.Experiment {
		cfg := profileSettings()
		cfg.Traffic = spec.Traffic{Concurrency: 1, Requests: 10}
		cfg.Workload.OutputTokens.Mean = 40
		cfg.Measurement.BaselineSeconds = 0
		return cfg
	}
	endless := func(*testing.T) spec.Experiment {
		cfg := profileSettings()
		cfg.Traffic.Requests = 100_000
		cfg.Workload.OutputTokens.Mean = 60
		return cfg
	}
	file := func(lines ...string) func(*testing.T) spec.Experiment {
		return func(t *testing.T) spec.Experiment {
			return simSettings(t, append(lines, "task.max_output_tokens: 80")...)
		}
	}
	for name, c := range map[string]struct {
		settings  func(*testing.T) spec.Experiment
		faults    string
		interrupt time.Duration
		percent   float64
	}{
		"counter":         {settings: profile, percent: 1},
		"instant power":   {settings: profile, faults: "no-counter", percent: 3},
		"one-second mean": {settings: profile, faults: "no-counter no-instant-power", percent: 1},
		"flaky exporter":  {settings: profile, faults: "blank-values=7 dead-exporter=11", percent: 1},
		"counter restart": {settings: profile, faults: "counter-restart@4s", percent: 3},
		"failed requests": {settings: short, faults: "broken-stream=2 no-tokenizer", percent: 2},
		"interrupted":     {settings: endless, interrupt: 5 * time.Second, percent: 2},
		"a time after a ramp": {
			settings: file("server.traffic: {concurrency: 2, ramp_exclusion_seconds: 0.8, window_seconds: 2}"),
			percent:  3,
		},
		"a time that outlasts its requests": {
			settings: file("server.traffic: {rate: 0.1, arrival: gamma, burstiness: 0.01, window_seconds: 2.5}"),
			percent:  10,
		},
		"requests after a ramp": {
			settings: file("server.traffic: {concurrency: 2, ramp_exclusion_seconds: 0.8, window_requests: 6}"),
			percent:  8,
		},
		"windowed": {
			settings: file("server.traffic: {concurrency: 2, window_requests: 10}", "measurement: {measurement_methodology: windowed, measurement_window: [0.7, 2.5]}"),
			percent:  3,
		},
		"steady state": {
			settings: file("server.traffic: {rate: 4, window_requests: 10}", "measurement: {measurement_methodology: steady_state, warmup_discard_fraction: 0.25}"),
			percent:  5,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var total score
			for seed := range seeds() {
				synctest.Test(t, func(t *testing.T) {
					ctx, interrupt := context.WithCancel(t.Context())
					defer interrupt()
					if c.interrupt > 0 {
						time.AfterFunc(c.interrupt, interrupt)
					}
					b := startBench(t, seed, strings.Fields(c.faults)...)
					res := b.run(ctx, c.settings(t))
					total.add(t, res.Energy.TotalJ, b.truth(res).EnergyJ)
				})
			}
			total.check(t, c.percent)
		})
	}
}

func TestWhatAnExporterWithLessToGiveIsReadBy(t *testing.T) {
	for faults, c := range map[string]struct {
		method  energy.Method
		warning notice.Code
	}{
		"no-counter":                      {method: energy.Integral},
		"no-counter no-instant-power":     {method: energy.Integral, warning: notice.PowerAveraged},
		"blank-values=7 dead-exporter=11": {method: energy.Counter},
		"counter-restart@4s":              {method: energy.Counter, warning: notice.CounterRestart},
	} {
		t.Run(faults, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				res := startBench(t, 1, strings.Fields(faults)...).run(t.Context(), profileSettings())
				equal(t, "the method", res.Energy.Devices[0].Method, c.method)
				if peak := res.Telemetry[0].Metrics["gpu_power_usage"].Max; peak < 450 {
					t.Errorf("the peak is %g W", peak)
				}
				if idle := res.Energy.IdleW.Estimate; idle.Low > 75.2 || idle.High < 74.8 {
					t.Errorf("idle power is %+v", idle)
				}
				if c.warning != "" {
					wantWarning(t, res, c.warning)
				}
			})
		})
	}
}
