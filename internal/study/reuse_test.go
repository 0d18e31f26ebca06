package study

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// rates is two engines' settings at three rates each, in three cycles.
const rates = `engine: vllm
serving_mode: server
task: {model: m}
sweep: {server.traffic.rate: [1, 2, 4], vllm.engine_params.max_num_seqs: [64, 128]}
`

func engineStarts(p *Plan) int {
	starts := 1
	for i := 1; i < len(p.turns); i++ {
		if !p.reuses(p.turns[i-1], p.turns[i]) {
			starts++
		}
	}
	return starts
}

func TestWhichRunsShareAnEngine(t *testing.T) {
	for more, want := range map[string]int{
		"":                                       6, // each engine once in each cycle
		"study_execution: {reuse_engine: false}": 18,
		"study_execution: {experiment_order: sequential}": 18,
		"task.dataset.repeat_prompts: true":               18,
		"task.dataset.prompt_salt: 7":                     18,
		"task.dataset: {source: synthetic, n_entries: 4}": 18,
		"gpu.power_limit_w: 300":                          18,
		"cluster: {slurm: {}}":                            18,
	} {
		if got := engineStarts(mustPlan(t, rates+more)); got != want {
			t.Errorf("%q: %d starts, want %d", more, got, want)
		}
	}
}

func TestThePlansTimeFollowsTheReuseAndTheRests(t *testing.T) {
	seconds := func(execution string) float64 {
		return math.Round(mustPlan(t, rates+"study_execution: {"+execution+"}").Preview().Time.Seconds)
	}
	const written = "experiment_gap_seconds: 60, cycle_gap_seconds: 300"
	// 12 runs are spared a start of 90 s and a baseline of 30 s.
	if got := seconds(written+", reuse_engine: false") - seconds(written); got != 12*120 {
		t.Errorf("reuse saves %v s", got)
	}
	if got := seconds(written) - seconds(""); got != 15*(60-45)+2*(300-45) {
		t.Errorf("steady cards save %v s", got)
	}
}

func TestOnlyADefaultGapEndsWhenTheCardsAreSteady(t *testing.T) {
	for _, c := range []struct {
		execution   string
		steadyAfter time.Duration
		want        string
	}{
		{"", 35 * time.Second, "[35 35]"},
		{"", time.Hour, "[60 300]"},
		{"experiment_gap_seconds: 60, cycle_gap_seconds: 300", 35 * time.Second, "[60 300]"},
		{"experiment_gap_seconds: 100", 35 * time.Second, "[100 100]"},
	} {
		x := mustPlan(t, rates+"study_execution: {"+c.execution+"}").Execution
		synctest.Test(t, func(t *testing.T) {
			var rested []float64
			l := loop{say: Options{}.say}
			testbench.Must(t, l.note(attempted{&result.Result{Status: journal.Complete}, true}))
			for _, g := range []gap{runGap(x), cycleGap(x)} {
				began := time.Now()
				testbench.Must(t, l.rest(t.Context(), &step{gap: g, cool: func(ctx context.Context) { _ = meter.Sleep(ctx, c.steadyAfter) }}))
				rested = append(rested, time.Since(began).Seconds())
			}
			if fmt.Sprint(rested) != c.want {
				t.Errorf("%+v: got %v", c, rested)
			}
		})
	}
}
