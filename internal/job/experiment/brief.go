package experiment

import (
	"cmp"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// Brief is the experiment with no waits, and only enough requests to fill its engine once. They keep
// their lengths, so that it needs as much memory as the whole would.
func Brief(cfg spec.Experiment) spec.Experiment {
	const fewRequests, longestSeconds = 4, 2
	t := cfg.Traffic
	atOnce := max(t.Concurrency, 1)
	if cfg.ServingMode == spec.Offline {
		cfg.Traffic.WarmupRequests = 1
		atOnce = min(warmUpRequests(cfg), t.Requests) // the batch sizes that it will meet
	}
	cfg.Traffic = spec.Traffic{Concurrency: max(t.Concurrency, 1), Requests: atOnce}
	if t.Rate > 0 || t.Speed > 0 {
		burst := min(max(int(t.Rate*longestSeconds), fewRequests), cmp.Or(t.Cap, 256))
		cfg.Traffic = spec.Traffic{Concurrency: burst, Requests: burst}
	}
	if cfg.Workload.Sessions != nil {
		cfg.Workload.Sessions = &spec.Sessions{Count: min(cfg.Workload.Sessions.Count, atOnce), Turns: cfg.Workload.Sessions.Turns}
		cfg.Traffic.Requests = 0
	}
	// A server that is already running must not be left with the real run's prompts in its cache.
	cfg.Workload.RepeatPrompts = false
	cfg.Workload.Salt = nil
	cfg.Warmup = spec.Warmup{}
	cfg.Method = journal.Method{}
	cfg.Measurement.BaselineSeconds = 0
	return cfg
}
