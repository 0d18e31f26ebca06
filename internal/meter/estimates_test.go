package meter

import (
	"testing"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestEstimatesFromAQueuedRunHoldTheTruth(t *testing.T) {
	for name, sent := range map[string]traffic{
		"16 on 4 slots":                {pattern: load.Concurrency(16), count: 120, queue: slots(4)},
		"32 on a cache":                {pattern: load.Concurrency(32), count: 200, queue: cache(8000)},
		"unstreamed, 16 on 4 slots":    {pattern: load.Concurrency(16), count: 120, queue: slots(4), relog: unstreamed},
		"unstreamed, 6":                {pattern: load.Concurrency(6), count: 120, relog: unstreamed},
		"unstreamed, 32, long prompts": {pattern: load.Concurrency(32), count: 300, lengths: longPrompts, relog: unstreamed},
	} {
		var held, tasks float64
		for seed := range testbench.Cases(t, 5) {
			run, truth := mixedRun(t, sent, seed)
			profile, _, warnings, err := source.FromRun(run, "")
			testbench.Must(t, err)
			profile.Doubt(warnings)
			book := &estimate.Book{}
			testbench.Must(t, book.Add("p", profile, false))
			estimator, err := book.Estimator("p")
			testbench.Must(t, err)
			for _, r := range run.Log.Requests.All() {
				answer, err := estimator.Task(estimate.Size{Input: *r.InputTokens, Output: *r.OutputTokens})
				testbench.Must(t, err)
				tasks++
				e, joules := answer.EnergyJ.Estimate, truth[r.ID].AboveIdleJ
				if e.Low <= joules && joules <= e.High {
					held++
				}
			}
		}
		t.Logf("%s: the interval holds %.1f %% of the requests' true energies", name, 100*held/tasks)
		if held < 0.9*tasks {
			t.Errorf("%s: want 90 %% or more", name)
		}
	}
}
