package experiment

import (
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

func TestATrialFillsTheEngineOnce(t *testing.T) {
	inBatches := spec.Launch{Execution: map[string]any{"batch_size": 16}}
	for name, c := range map[string]struct {
		cfg  spec.Experiment
		want spec.Traffic
	}{
		"a batch, and the last one": {
			spec.Experiment{Engine: "transformers", ServingMode: spec.Offline, Launch: inBatches, Traffic: spec.Traffic{Concurrency: 1, Requests: 100}},
			spec.Traffic{Concurrency: 1, Requests: 16 + 4},
		},
		"a concurrency": {spec.Experiment{Traffic: spec.Traffic{Concurrency: 64, RampSeconds: 30, WindowSeconds: 240}}, spec.Traffic{Concurrency: 64, Requests: 64}},
		"a slow rate":   {spec.Experiment{Traffic: spec.Traffic{Rate: 0.01, WindowSeconds: 240}}, spec.Traffic{Concurrency: 4, Requests: 4}},
		"a capped rate": {spec.Experiment{Traffic: spec.Traffic{Rate: 500, Cap: 8, WindowSeconds: 240}}, spec.Traffic{Concurrency: 8, Requests: 8}},
	} {
		c.cfg.Workload.RepeatPrompts = true
		c.cfg.Warmup.RestSeconds = 60
		brief := Brief(c.cfg)
		equal(t, name, brief.Traffic, c.want)
		equal(t, "the rest", brief.Warmup.RestSeconds, 0)
		equal(t, "the real run's prompts", brief.Workload.RepeatPrompts, false)
	}
}
