package highest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds of each kind TestAgainstAnExhaustiveSweep tries")

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// writeTrace has 200 requests, about two a second, in bursts.
func writeTrace(t *testing.T, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var lines strings.Builder
	ms := 0.0
	for range 200 {
		ms += 250 * math.Pow(random.ExpFloat64(), 2)
		fmt.Fprintf(&lines, `{"timestamp": %.0f, "input_length": %d, "output_length": %d}`+"\n", ms, 500+random.IntN(1000), 2+random.IntN(6))
	}
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	testbench.Must(t, os.WriteFile(path, []byte(lines.String()), 0o600))
	return "payload:" + path
}

func TestAgainstAnExhaustiveSweep(t *testing.T) {
	testbench.Costly(t)
	testbench.OnlyThorough(t, "it takes a hundred runs")
	// The simulator prefills 33,000 tokens a second, and each sweep begins at about that.
	for name, kind := range map[string]struct {
		top   float64
		flags func(seed uint64) flags
	}{
		"first token":    {33, func(uint64) flags { return flags{"slo-ttft": 200.0} }},
		"between tokens": {33, func(uint64) flags { return flags{"slo-tpot": 30.0, "slo-percentile": 0.9, "output-tokens-mean": 8} }},
		"trace": {15, func(seed uint64) flags {
			return flags{"slo-ttft": 400.0, "input-file": writeTrace(t, seed), "synthetic-input-tokens-mean": nil, "output-tokens-mean": nil}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var near, runs uint64
			for seed := range *seeds {
				given := kind.flags(seed)
				given["random-seed"] = int(seed)
				given["request-count"] = 200
				onBench(t, seed, func(b *bench) {
					s := b.search(given)
					swept := b.sweep(given, kind.top)
					off := *s.HighestLoad.Load/swept - 1
					t.Logf("seed %d: %g in %d runs, %+.1f %% from the sweep's", seed, *s.HighestLoad.Load, len(s.Runs), 100*off)
					equal(b.t, "limited by", s.HighestLoad.LimitedBy, aggregate.LimitedByServer)
					runs += uint64(len(s.Runs))
					if math.Abs(off) <= 0.05 {
						near++
					}
				})
			}
			if 10*near < 9**seeds {
				t.Errorf("%d of %d are within 5 %% of the sweep; want 9 in 10", near, *seeds)
			}
			if runs > 11**seeds {
				t.Errorf("%d searches took %d runs; want about ten each", *seeds, runs)
			}
		})
	}
}

func TestARateIsRunForLongEnough(t *testing.T) {
	slow := &result.Result{Status: journal.Complete, Window: result.Window{Seconds: new(100.0)}}
	slow.LatencyMS.Request = &stats.Summary{Avg: 30_000}
	u := new(underWay)
	equal(t, "at a low rate", u.requestsAt(0.5), 100)
	equal(t, "at a high rate", u.requestsAt(50), 3000)
	u.levels = []*level{{runs: []*result.Result{slow}}}
	equal(t, "with long replies", u.requestsAt(2), 1200)
}

func TestItSaysWhatEndedTheSearch(t *testing.T) {
	for name, c := range map[string]struct {
		given  flags
		by     string
		found  bool
		reason string
	}{
		"a limit that no request keeps": {flags{"slo-ttft": 5.0}, aggregate.LimitedByServer, false, "a lower load would not help"},
		"goodput that none keeps":       {flags{"goodput": []string{"request_latency:5"}}, aggregate.LimitedByServer, false, "a lower load would not help"},
		"the top of the range":          {flags{"slo-ttft": 5000.0, "sweep-range": "1:6"}, aggregate.LimitedByRange, true, "top of the range"},
		"the bottom of the range":       {flags{"slo-ttft": 100.0, "sweep-range": "30:40"}, aggregate.LimitedByRange, false, "bottom of the range"},
		"a cap on the client":           {flags{"slo-ttft": 200.0, "concurrency": 2, "sweep-range": "25:40"}, aggregate.LimitedByClient, false, "did not keep up"},
		"a mere burst":                  {flags{"slo-ttft": 5000.0, "request-count": 5}, aggregate.LimitedByRunLength, true, "too short to tell"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.given["request-count"] == nil {
				c.given["request-count"] = 40
			}
			onBench(t, 1, func(b *bench) {
				h := b.search(c.given).HighestLoad
				equal(b.t, "limited by", h.LimitedBy, c.by)
				equal(b.t, "found", h.Load != nil, c.found)
				equal(b.t, h.Reason, strings.Contains(h.Reason, c.reason), true)
			})
		})
	}
}

func TestTheEnergyIsThatOfTheHighestLoad(t *testing.T) {
	onBench(t, 1, func(b *bench) {
		s := b.search(flags{"slo-ttft": 5000.0, "sweep-range": "4:8", "request-count": 60, "sensor": nil, "server-metrics-urls": []string{benchURL + "/metrics"}})
		h := s.HighestLoad
		equal(b.t, "the load", *h.Load, 8)
		equal(b.t, "the experiment", h.Experiment, s.Experiments[1].ID)
		equal(b.t, "joules per token", *h.JPerOutputToken.Estimate, *s.Experiments[1].Summary.JPerOutputToken.Estimate)
	})
}

func TestAServerThatAnswersNothingIsNotCalledSlow(t *testing.T) {
	onBench(t, 1, func(b *bench) {
		faults, err := sim.ParseFaults([]string{"broken-stream"})
		testbench.Must(b.t, err)
		b.SetFaults(faults)
		s, err := b.plan(flags{"slo-ttft": 500.0, "request-count": 5}).Run(b.t.Context(), b.options)
		equal(b.t, "failed", err != nil, true)
		equal(b.t, "limited by", s.HighestLoad.LimitedBy, aggregate.Unfinished)
	})
}

func TestAnInterruptedSearchGoesOnToTheSameAnswer(t *testing.T) {
	given := flags{"slo-ttft": 150.0, "request-count": 30, "cycles": 2, "sweep-range": "8:32"}
	onBench(t, 1, func(b *bench) {
		whole := b.search(given)
		b.out = b.t.TempDir()
		ctx, interrupt := context.WithCancel(b.t.Context())
		defer interrupt()
		b.options.Resume = true
		b.options.Say = func(line string) {
			if strings.HasPrefix(line, "Run 6:") {
				interrupt()
			}
		}
		part, err := b.plan(given).Run(ctx, b.options)
		equal(b.t, "interrupted", errors.Is(err, context.Canceled), true)
		equal(b.t, "limited by", part.HighestLoad.LimitedBy, aggregate.Unfinished)

		resumed := b.search(given)
		equal(b.t, "the folder", resumed.Dir, part.Dir)
		equal(b.t, "the fifth run", *resumed.Runs[4].Dir, *part.Runs[4].Dir)
		equal(b.t, "the runs", len(resumed.Runs), len(whole.Runs))
		equal(b.t, "the runs after one more resume", len(b.search(given).Runs), len(whole.Runs))
		stored, err := study.Open(part.Dir)
		testbench.Must(b.t, err)
		equal(b.t, "the stored load", *stored.HighestLoad.Load, *whole.HighestLoad.Load)
	})
}
