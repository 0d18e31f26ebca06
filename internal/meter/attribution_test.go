package meter

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// An admission blocks until the server takes a request of so many tokens.
type admission func(tokens int) (leave func())

// traffic is what mixedRun sends. Only pattern and count are needed.
type traffic struct {
	pattern load.Pattern
	count   int
	lengths func(*rand.Rand) (input, output int)
	queue   func() admission       // in front of the simulator
	relog   func(*journal.Request) // changes what the client saw
	// unsent is how many of a reply's tokens are made before the one that is sent first.
	unsent func(output int) int
}

func longPrompts(r *rand.Rand) (input, output int) { return 20 + r.IntN(3000), 10 + r.IntN(190) }

// mixedRun sends requests, by default of 20 to 4,000 tokens in and 10 to 400 out, through the
// real sampler and arithmetic, and returns the true charge of each.
func mixedRun(t *testing.T, sent traffic, seed uint64) (run *result.Run, truth []sim.Charge) {
	if arrivals, open := sent.pattern.(load.Arrivals); open {
		arrivals.Seed = seed
		sent.pattern = arrivals
	}
	truth = make([]sim.Charge, sent.count)
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(seed, 9))
		options := sim.DefaultOptions()
		options.Seed, options.Sensor.Lag = seed, time.Duration(r.IntN(80))*time.Millisecond
		b := startBench([]route{viaNVML, viaDCGM}[seed%2], options)
		defer b.Close()
		time.Sleep(3 * time.Second)
		b.record(journal.Record{Baseline: &journal.Span{To: b.now()}})
		var admit admission
		if sent.queue != nil {
			admit = sent.queue()
		}
		sent.pattern.Run(t.Context(), sent.count, func(id int) load.Send {
			r := rand.New(rand.NewPCG(seed, uint64(id)+100))
			input, output := int(20*math.Pow(200, r.Float64())), int(10*math.Pow(40, r.Float64()))
			if sent.lengths != nil {
				input, output = sent.lengths(r)
			}
			return func(time.Time) {
				request := journal.Request{Phase: journal.Measured, ID: id, Start: b.now(), TokenSource: "usage", InputTokens: &input, OutputTokens: &output}
				if admit != nil {
					defer admit(input + output)()
				}
				if sent.unsent != nil {
					request.FirstTokens = 1 + sent.unsent(output)
				}
				_, truth[id] = b.Batcher.Generate(t.Context(), input, output, func(n int) bool {
					if request.LastToken = new(b.now()); n == max(request.FirstTokens, 1) {
						request.FirstToken = request.LastToken
					}
					return true
				})
				request.End = new(b.now())
				if sent.relog != nil {
					sent.relog(&request)
				}
				b.record(journal.Record{Request: &request})
			}
		})
		testbench.Must(t, b.recorder.Settle(t.Context(), b.now()))
		b.recorder.Stop()
		var err error
		run, err = tally.Compute(b.memory.Log(), "")
		testbench.Must(t, err)
	})
	return run, truth
}

func TestAttributionAgainstTheTruth(t *testing.T) {
	runs := int(testbench.Cases(t, 20))
	for name, c := range map[string]struct {
		pattern load.Pattern
		count   int
	}{
		"concurrency 1":                {load.Concurrency(1), 40},
		"concurrency 6":                {load.Concurrency(6), 150},
		"concurrency 32":               {load.Concurrency(32), 400},
		"concurrency 6, long prompts":  {load.Concurrency(6), 150},
		"concurrency 32, long prompts": {load.Concurrency(32), 400},
		"Poisson, 1 a second":          {load.Arrivals{Rate: 1, Burstiness: 1}, 60},
		"Poisson, 10 a second":         {load.Arrivals{Rate: 10, Burstiness: 1}, 250},
	} {
		var ours, byTokens, byWork, prefill, widths []float64
		held := 0
		for seed := range uint64(runs) {
			sent := traffic{pattern: c.pattern, count: c.count}
			if strings.HasSuffix(name, "long prompts") {
				sent.lengths = longPrompts
			}
			run, truth := mixedRun(t, sent, seed)
			e, counts := run.Result.Energy, run.Result.Requests
			var truePrefill float64
			for i, r := range run.Log.Requests.All() {
				share := float64(*r.InputTokens+*r.OutputTokens) / float64(*counts.InputTokens+*counts.OutputTokens)
				ours = append(ours, 100*math.Abs(run.Charges[i].AboveIdleJ/truth[i].AboveIdleJ-1))
				byTokens = append(byTokens, 100*math.Abs(share*e.AboveIdleJ.Estimate.Value/truth[i].AboveIdleJ-1))
				byWork = append(byWork, 100*math.Abs(run.Charges[i].AboveIdleJ/truth[i].ByWorkJ-1))
				truePrefill += truth[i].PrefillJ
			}
			if p := e.Attribution.PrefillJ.Estimate; p != nil {
				prefill, widths = append(prefill, 100*(p.Value/truePrefill-1)), append(widths, 50*(p.High-p.Low)/p.Value)
				if p.Low <= truePrefill && truePrefill <= p.High {
					held++
				}
			}
		}
		if len(prefill) < runs-runs/20 {
			t.Errorf("%s: only %d runs told the phases apart", name, len(prefill))
			continue
		}
		got := stats.Summarize(ours)
		t.Logf("%s: a request's median error is %.1f %% (p90 %.1f %%), by token count %.0f %%, and against the rule of work %.0f %%; prefill is %+.1f %% off, ± %.0f %%, and held in %d of %d",
			name, got.P50, got.P90, stats.Summarize(byTokens).P50, stats.Summarize(byWork).P50, stats.Summarize(prefill).P50, stats.Summarize(widths).P50, held, len(prefill))
		if got.P50 >= 5 || held < len(prefill)-runs/10 {
			t.Errorf("%s misses its target", name)
		}
	}
}
