package study

import (
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// withSetups plays a plan, as a cluster would, with each run's setup given by its cell and cycle.
func withSetups(p *Plan, setup func(cell, cycle int) journal.Setup) runSet {
	r := played(p, func(int, int) (float64, string) { return 1, "H100" })
	for i, turn := range p.turns {
		r.results[i].Setup.Setup = setup(turn.experiment, turn.cycle)
	}
	r.conclude()
	return r
}

func TestRunsOfOtherWeightsAreAveragedApart(t *testing.T) {
	p := mustPlan(t, "engine: vllm\ntask: {model: m}\nstudy_execution: {n_cycles: 4}")
	r := withSetups(p, func(_, cycle int) journal.Setup {
		return journal.Setup{Weights: []string{"", "files:a", "files:b", "files:a"}[cycle-1]}
	})
	e := r.Experiments[0]
	if e.Summary.JPerOutputToken.Estimate != nil {
		t.Errorf("they were pooled: %+v", e.Summary)
	}
	var got []any
	for _, s := range e.ByHardware {
		got = append(got, s.Hardware, s.Runs)
	}
	if want := []any{"H100 (measured), weights files:a", 3, "H100 (measured), weights files:b", 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if r.warns("mixed_hardware") {
		t.Error("the hardware was blamed")
	}
}

func TestExperimentsMayDifferOnlyInWhatTheirSettingsChoose(t *testing.T) {
	weights := func(value string) journal.Setup { return journal.Setup{Weights: "files:" + value} }
	image := func(value string) journal.Setup { return journal.Setup{ImageDigest: value} }
	prompts := func(value string) journal.Setup { return journal.Setup{Dataset: "p@" + value} }
	for _, test := range []struct {
		sweep   string
		setup   func(string) journal.Setup
		allowed bool
	}{
		{"task.model: [a, b]", weights, true},
		{"vllm.engine_params.revision: [a, b]", weights, true},
		{"engine: [vllm, transformers]", weights, true},
		{"engine: [vllm, transformers]", image, true},
		{"task.dataset.source: [o/a, o/b]", prompts, true},
		{"vllm.engine_params.max_model_len: [512, 1024]", weights, false},
		{"task.model: [a, b]", image, false},
		{"task.dataset.n_prompts: [1, 2]", prompts, false},
	} {
		p := mustPlan(t, "engine: vllm\ntask: {model: m}\nsweep: {"+test.sweep+"}")
		r := withSetups(p, func(cell, _ int) journal.Setup { return test.setup([]string{"a", "b"}[cell]) })
		if r.warns("mixed_setup") == test.allowed {
			t.Errorf("%s, with %+v: got %v", test.sweep, test.setup("b"), r.Warnings)
		}
	}
}

func TestRunsOfAnotherAdapterOrAnsweredByAnotherModelAreAveragedApart(t *testing.T) {
	p := mustPlan(t, "engine: vllm\ntask: {model: m}\nstudy_execution: {n_cycles: 2}")
	values := []map[string]string{{"key": "a"}, {"key": "b"}}
	for want, setup := range map[string]func(_, cycle int) journal.Setup{
		"extra weights b": func(_, cycle int) journal.Setup { return journal.Setup{ExtraWeights: values[cycle-1]} },
		"answered by b":   func(_, cycle int) journal.Setup { return journal.Setup{RepliedModels: values[cycle-1]} },
	} {
		pools := withSetups(p, setup).Experiments[0].ByHardware
		if len(pools) != 2 {
			t.Fatalf("%s: got %d pools", want, len(pools))
		}
		if pools[1].Hardware != "H100 (measured), "+want {
			t.Errorf("got %q, want %q", pools[1].Hardware, want)
		}
	}
}
