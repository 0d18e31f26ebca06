// Package engine says what to start for each inference engine, and how to reach
// it. It starts nothing itself.
package engine

import (
	"fmt"
	"time"
)

// Endpoint is the engine that is already running, so that there is none to start.
const Endpoint = "endpoint"

// Engine describes a server that wattmark can start.
type Engine struct {
	// Command is the command line that serves model on a loopback address.
	Command func(model, address string) ([]string, error)
	// ReadyPath answers 200 once it takes requests, which must be within ReadyWithin.
	ReadyPath   string
	ReadyWithin time.Duration
	// EndpointType is the API that it is driven through.
	EndpointType string
	// MetricsPath, if set, is a DCGM exporter that it serves for its own devices.
	MetricsPath string
	Defaults    Defaults
}

// Defaults is the run that an engine gets unless the user says otherwise.
type Defaults struct {
	Model                     string
	Concurrency               int
	InputTokens, OutputTokens int
	WarmupRequests            int
	Baseline                  time.Duration
}

// Lookup returns the engine of that name.
func Lookup(name string) (Engine, error) {
	if name == "sim" {
		return simulator(), nil
	}
	return Engine{}, fmt.Errorf("wattmark cannot start the engine %q; start its server yourself and use wattmark profile, or try -e sim", name)
}
