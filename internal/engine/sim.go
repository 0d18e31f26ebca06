package engine

import (
	"os"
	"time"
)

// simulator is `wattmark sim`, run as a program of its own like any other engine.
func simulator() Engine {
	return Engine{
		Command: func(model, address string) ([]string, error) {
			self, err := os.Executable()
			return []string{self, "sim", "--listen", address, "--model=" + model}, err
		},
		ReadyPath:    "/health",
		ReadyWithin:  20 * time.Second,
		EndpointType: "chat",
		MetricsPath:  "/metrics",
		// With 100 prompts, these measure for about six seconds.
		Defaults: Defaults{
			Model: "sim", Concurrency: 20, InputTokens: 256, OutputTokens: 128,
			WarmupRequests: 5, Baseline: 2 * time.Second,
		},
	}
}
