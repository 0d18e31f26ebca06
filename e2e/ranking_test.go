//go:build unix

package e2e

import "testing"

func TestTuneDoesNotCrownOtherWork(t *testing.T) {
	t.Parallel()
	// Long replies spread the prompt's cost, and so are cheaper for each token.
	const task = "task: {max_input_tokens: 1024, max_output_tokens: 2, dataset: {source: synthetic}}\n"
	l := newLab(t, "engine: sim\n"+task+briefServer("concurrency: 1")+"sweep: {task.max_output_tokens: [2, 16]}\n")
	got := l.tune().wait(0).says("other work than the starting point").tuning()
	if got.Winner.Experiment != got.Start.Experiment {
		t.Errorf("the winner is %s", got.Winner.Name)
	}
}
