package experiment

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

func TestWhatKeepsTheGateShut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		at   func(second float64) moment
		want string
	}{
		"level":           {func(float64) moment { return moment{watts: 300, celsius: 60} }, ""},
		"random arrivals": {func(float64) moment { return moment{watts: 100 + 400*random.Float64()} }, ""},
		"power rising":    {func(s float64) moment { return moment{watts: 300 + s} }, "power"},
		"warming":         {func(s float64) moment { return moment{watts: 300, celsius: 60 + s/20} }, "temperature"},
		"throttled once":  {func(s float64) moment { return moment{watts: 300, throttled: s == 45} }, "throttled"},
	} {
		var seen []moment
		for second := range 60 {
			seen = append(seen, c.at(float64(second)))
		}
		if got := whyUnsteady(seen[:30], seen[30:]); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWarmUpMeetsTheMeasuredBatchSizes(t *testing.T) {
	offline := func(engine string, requests, concurrency int, launch spec.Launch) spec.Experiment {
		return spec.Experiment{
			Engine: engine, ServingMode: spec.Offline, Launch: launch,
			Traffic: spec.Traffic{Requests: requests, Concurrency: concurrency, WarmupRequests: 5},
		}
	}
	inBatches := func(size int) spec.Launch { return spec.Launch{Execution: map[string]any{"batch_size": size}} }
	off := offline("vllm", 100, 1, spec.Launch{})
	off.Traffic.WarmupRequests = 0
	for name, c := range map[string]struct {
		cfg  spec.Experiment
		want int
	}{
		"one batch of all":           {offline("vllm", 100, 1, spec.Launch{}), 100},
		"as many as it takes":        {offline("vllm", 100, 1, spec.Launch{Params: map[string]any{"max_num_seqs": 32}}), 32},
		"a huge dataset":             {offline("sglang", 50_000, 1, spec.Launch{}), 1024},
		"a batch, and the last one":  {offline("transformers", 100, 1, inBatches(16)), 16 + 4},
		"one at a time":              {offline("transformers", 100, 1, inBatches(1)), 5},
		"a batch that is never full": {offline("transformers", 3, 1, inBatches(16)), 3},
		"over HTTP":                  {offline("llamacpp", 100, 16, spec.Launch{}), 16},
		"none, if that is asked":     {off, 0},
		"profile's own count":        {spec.Experiment{Traffic: spec.Traffic{Requests: 100, Concurrency: 16, WarmupRequests: 2}}, 2},
	} {
		if got := warmUpRequests(c.cfg); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
