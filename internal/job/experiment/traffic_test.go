package experiment

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// briefSettings is a run of short requests with that traffic, and no baseline.
func briefSettings(traffic spec.Traffic) spec.Experiment {
	cfg := profileSettings()
	cfg.Traffic = traffic
	cfg.Workload.InputTokens.Mean = 10
	cfg.Workload.OutputTokens.Mean = 20
	cfg.Measurement.BaselineSeconds = 0
	return cfg
}

// mostInFlight counts from when requests were sent, which may be after they were due.
func mostInFlight(requests []journal.Request) (most int) {
	for _, r := range requests {
		sent := r.Start + r.Lag
		inFlight := 0
		for _, other := range requests {
			if other.Start+other.Lag <= sent && sent < *other.End {
				inFlight++
			}
		}
		most = max(most, inFlight)
	}
	return most
}

func dueTimes(requests []journal.Request) (times []time.Duration) {
	for _, r := range requests {
		times = append(times, (r.Start - requests[0].Start).Round(time.Millisecond))
	}
	return times
}

func TestAClosedLoopHoldsItsConcurrencyAndLeavesOutTheWarmUp(t *testing.T) {
	res, truth := runVirtually(t, 1, briefSettings(spec.Traffic{Concurrency: 3, Requests: 12, WarmupRequests: 5}))
	equal(t, "the most in flight", mostInFlight(measured(t, res)), 3)
	equal(t, "measured requests", res.Requests.Sent, 12)
	equal(t, "output tokens", *res.Requests.OutputTokens, 12*20)
	equal(t, "requests at the server, with one probe of its template", truth.Requests, 12+5+1)
}

func TestAnOpenLoopSendsOnTimeHoweverSlowTheServer(t *testing.T) {
	res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Rate: 100, Requests: 5}))
	requests := measured(t, res)
	equal(t, "due", fmt.Sprint(dueTimes(requests)), "[0s 10ms 20ms 30ms 40ms]")
	equal(t, "the most in flight", mostInFlight(requests), 5)
}

func TestACapHoldsRequestsBackAndTheirLatencyShowsIt(t *testing.T) {
	for name, burstiness := range map[string]float64{"evenly spaced": 0, "Poisson": 1} {
		t.Run(name, func(t *testing.T) {
			res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Rate: 1000, Burstiness: burstiness, Cap: 2, Requests: 8}))
			equal(t, "the most in flight", mostInFlight(measured(t, res)), 2)
			if latency := res.LatencyMS.Request; latency.Max < 3*latency.Min {
				t.Errorf("the last waited for three others, and took %.0f ms to the first's %.0f", latency.Max, latency.Min)
			}
		})
	}
}

func TestAWindowOfTimeFollowsTheRamp(t *testing.T) {
	res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Rate: 2, RampSeconds: 1.25, WindowSeconds: 2}))
	equal(t, "seconds", *res.Window.Seconds, 2)
	equal(t, "requests", res.Requests.OK, 4)
	equal(t, "the first is due", measured(t, res)[0].Start, 250*time.Millisecond)
}

func TestAWindowOfRequestsEndsWithTheLast(t *testing.T) {
	res, _ := runVirtually(t, 1, briefSettings(spec.Traffic{Rate: 2, RampSeconds: 1.25, Requests: 3}))
	requests := measured(t, res)
	equal(t, "requests", len(requests), 3)
	equal(t, "the window's end", duration(*res.Window.Seconds).Round(time.Millisecond), requests[2].End.Round(time.Millisecond))
}

func TestIntervalsGoOnUntilThreeAgree(t *testing.T) {
	for percent, settles := range map[float64]bool{20: true, 0.01: false} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			res := startBench(t, 1).run(t.Context(), briefSettings(spec.Traffic{Concurrency: 1, IntervalSeconds: 2, StablePercent: percent}))
			equal(t, "the window's seconds", *res.Window.Seconds, 6)
			equal(t, "it stopped before ten intervals", time.Since(began) < 20*time.Second, settles)
			equal(t, "it warns", res.Warnings.Has(runcode.NotStable), !settles)
		})
	}
}

func TestATraceIsSentAtItsOwnTimesAndLengths(t *testing.T) {
	cfg := briefSettings(spec.Traffic{Speed: 2, Concurrency: 1})
	cfg.Workload.Trace = true
	cfg.Workload.InputFile = writeFile(t, "trace.jsonl",
		`{"timestamp": 1000, "input_length": 30, "output_length": 3}`,
		`{"timestamp": 1040, "input_length": 600, "output_length": 6}`,
		`{"timestamp": 61000, "input_length": 90, "output_length": 9}`)
	res, _ := runVirtually(t, 1, cfg)
	requests := measured(t, res)
	equal(t, "due", fmt.Sprint(dueTimes(requests)), "[0s 20ms 30s]")
	var lengths []int
	for _, r := range requests {
		lengths = append(lengths, *r.InputTokens, *r.OutputTokens)
	}
	equal(t, "tokens in and out", fmt.Sprint(lengths), "[30 3 600 6 90 9]")
}

func conversationSettings(sessions, turns int) spec.Experiment {
	cfg := briefSettings(spec.Traffic{Concurrency: 1})
	cfg.Workload.Sessions = &spec.Sessions{Count: sessions, Turns: workload.Length{Mean: turns}, DelayMS: workload.Length{Mean: 700}}
	return cfg
}

func TestEachTurnCarriesThoseBeforeItAndWaitsItsDelay(t *testing.T) {
	res, _ := runVirtually(t, 1, conversationSettings(2, 3))
	requests := measured(t, res)
	var turns []string
	for i, r := range requests {
		turns = append(turns, fmt.Sprintf("%d.%d:%d", r.Session, r.Turn, *r.InputTokens))
		if r.Turn > 1 {
			pause := r.Start - *requests[i-1].End
			equal(t, "the pause in milliseconds", math.Round(1000*pause.Seconds()), 700)
		}
	}
	// Each adds a question of 10 tokens, a reply of 20, and the template of one more message.
	equal(t, "turns and their input", fmt.Sprint(turns), "[1.1:10 1.2:48 1.3:86 2.1:10 2.2:48 2.3:86]")
}
