package study

import (
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const twoSeeds = "serving_mode: offline\ntask: {model: m}\nsweep: {task.random_seed: [1, 2]}\n"

func wantNames(t *testing.T, experiments []aggregate.Experiment, want ...string) {
	t.Helper()
	var got []string
	for _, e := range experiments {
		got = append(got, strings.TrimPrefix(e.Name, e.Engine+" "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALabelNamesAnExperimentAndChangesNothingElse(t *testing.T) {
	plain := mustPlan(t, twoSeeds)
	labelled := mustPlan(t, twoSeeds+`label: "Seed {random_seed} of {task.model} {x}"`)
	wantNames(t, labelled.experiments, "Seed 1 of m {x}", "Seed 2 of m {x}")
	if err := refuseChange(plain.blank(), labelled.blank()); err != nil || len(labelled.Notes) != len(plain.Notes) {
		t.Errorf("got %v, and the notes %v", err, labelled.Notes)
	}

	wantNames(t, mustPlan(t, twoSeeds+"label: Ours").experiments, "Ours (transformers random_seed=1)", "Ours (transformers random_seed=2)")
	listed := "serving_mode: offline\ntask: {model: m}\nexperiments: [{label: 'Seed {random_seed}'}, {task: {random_seed: 7}}]"
	wantNames(t, mustPlan(t, listed).experiments, "Seed default", "random_seed=7")
}

func TestLabelsMayBeGivenAfterwards(t *testing.T) {
	s := mustPlan(t, twoSeeds).blank()
	testbench.Must(t, Labels{"*=Seed {random_seed}", s.Experiments[1].ID + "=a=b"}.Apply(s))
	wantNames(t, s.Experiments, "Seed 1", "a=b")
	for _, bad := range []string{"nobody=x", "Seed 1", "*="} {
		err := Labels{bad}.Apply(s)
		if err == nil || !strings.Contains(err.Error(), s.Experiments[0].ID+"=") {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}
