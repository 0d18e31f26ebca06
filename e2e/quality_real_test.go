//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// wantWordsInEachReply spares one that the model ended by itself, which it may do at once.
func wantWordsInEachReply(t *testing.T, dir string, count int) {
	t.Helper()
	replies, err := quality.ReadReplies(dir)
	testbench.Must(t, err)
	wantEqual(t, len(replies), count)
	for _, r := range replies {
		if strings.TrimSpace(r.Text) == "" && r.FinishReason != "stop" || strings.Contains(r.Text, "<|") {
			t.Errorf("in %s, reply %d is %q", dir, r.ID, r.Text)
		}
	}
}

func TestRealFullAgainstFourBitWeights(t *testing.T) {
	const questions = 8
	full := testbench.ChatGGUF(t)
	small := testbench.Quantized(t, full, "Q4_0")
	dataset, err := os.ReadFile("testdata/quality/questions.csv")
	testbench.Must(t, err)
	study := fmt.Sprintf(`serving_mode: offline
engine: llamacpp
task: {max_output_tokens: 3, exact_output: true, dataset: {source: %q, n_prompts: %d}}
llamacpp: {engine_params: {threads: 1, ctx_size: 256}}
measurement: {sensors: [cpu-model], baseline: {enabled: false}}
offline: {concurrency: 1, warmup: {enabled: false}}
study_execution: {n_cycles: 1}
sweep: {task.model: [%q, %q]}
quality: {accuracy: contains, agreement: true}
`, fileOf(t, "questions.csv", string(dataset)), questions, full, small)
	l := newLab(t, study, ownPath()...)
	measured := l.run().wait(0)
	t.Log(&measured.stderr)

	t.Run("give a table of energy, agreement and accuracy", func(t *testing.T) {
		rows := experimentRows(t, l.dir())
		wantEqual(t, len(rows), 2)
		for _, row := range rows {
			wantAbove(t, row.Get("j_per_output_token").Num, 0)
			wantAtLeast(t, row.Get("accuracy").Num, 0.5)
			wantBelow(t, row.Get("accuracy_low").Num, row.Get("accuracy").Num-0.2) // there are so few questions
			wantNear(t, row.Get("j_per_correct_answer").Num, row.Get("total_j").Num/(row.Get("accuracy").Num*questions), 1e-6)
		}
		wantEqual(t, rows[0].Get("agreement").Num, 1)
		wantBelow(t, rows[1].Get("agreement").Num, 0.9)
		wantAbove(t, rows[1].Get("agreement_high").Num, 0)
	})

	t.Run("run again when moved, and name changed weights", func(t *testing.T) {
		first := measured.study()
		weights, err := os.ReadFile(small)
		testbench.Must(t, err)
		weights[len(weights)-1000]++
		changed := fileOf(t, filepath.Base(small), string(weights))
		r := start(t, ownPath(), "run", l.moved(), "--json", "--look-in", filepath.Dir(changed)).wait(0).says("the weights of " + small + " were files:")
		t.Log(&r.stderr)
		again := r.study()
		wantEqual(t, runOrder(again), runOrder(first))
		wantEqual(t, again.Warnings.Has(runcode.RerunWeights), true)
		for i, res := range resultsOf(t, again) {
			isChanged := again.Runs[i].Experiment == first.Experiments[1].ID
			wantEqual(t, res.Warnings.Has(runcode.RerunWeights), isChanged)
			wantEqual(t, res.Warnings.Has(runcode.RerunPrompts, runcode.RerunSoftware, runcode.RerunHardware, runcode.RerunSettings), false)
		}
		accuracy := func(s *aggregate.Study) float64 {
			return s.Experiments[0].Summary.Scores[result.Accuracy].Estimate.Value
		}
		wantEqual(t, accuracy(again), accuracy(first))
	})

	t.Run("and tune keeps to a limit on quality", func(t *testing.T) {
		r := newLab(t, study+"quality.at_least: {agreement: 0.9}\n", ownPath()...).tune().wait(0).says("is under the limit of 0.9")
		t.Log(&r.stderr)
		winner := r.tuning().Winner
		wantEqual(t, filepath.Base(winner.Name), filepath.Base(full))
		wantAtLeast(t, winner.Scores[result.Agreement].Estimate.Value, 0.9)
	})
}
