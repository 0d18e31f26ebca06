// Package engine says what to start for each inference engine, and how to reach
// it. It starts nothing itself.
package engine

import (
	"context"
)

// Endpoint is the engine that is already running, so that there is none to start.
const Endpoint = "endpoint"

// Engine describes a server that wattmark can start, or for Endpoint only drive.
type Engine struct {
	Definition
	// Program is what must be on PATH, for one that is not a Python module.
	Program string
	// Install says how to get it onto this host.
	Install  string
	NeedsGPU bool
	// NeedsFile says that it takes a file, so that a hub's model must be fetched for it.
	NeedsFile bool
	// OwnStore says that it keeps its own models, and not in the hub's cache.
	OwnStore bool
	// EndpointType is the API that its server is driven through.
	EndpointType string
	// Fields, if set, gives further fields of every request, beside Request's.
	Fields func(Spec) map[string]any
	// Unknown, if set, lists the arguments that it would pass over without a word.
	Unknown func(params, sampling map[string]any) []string
	// OnCPU, if set, says in a clause that the CPU runs some or all of the model, or else "".
	OnCPU func(Loaded) string
	// Load, if set, follows readiness. It returns the model's name in requests.
	Load func(ctx context.Context, url string, s Spec) (string, error)
	// Limit, if set, follows readiness too. It gives the fields that bound a reply which is to have no limit.
	Limit func(ctx context.Context, url string, s Spec) (map[string]any, error)
	// MetricsPath, if set, is a DCGM exporter that it serves for its own devices.
	MetricsPath string
	// Defaults replaces those of an experiment file's keys.
	Defaults map[string]any
}

// Loaded is what shows where an engine has put its model.
type Loaded struct {
	Log    string // from its start
	Params map[string]any
	Blocks int // the model's layers, or 0 if that is not known
}

// Names lists the engines, the default first.
func Names() []string {
	return []string{"transformers", "vllm", "tensorrt", "sglang", "llamacpp", "ollama", Endpoint, "sim"}
}

// Lookup returns the engine with one of those names.
func Lookup(name string) Engine {
	python := func(d Definition, install string, needsGPU bool) Engine {
		return Engine{Definition: d, Install: "pip install " + install, NeedsGPU: needsGPU, EndpointType: "completions"}
	}
	switch name {
	case "transformers":
		return python(transformers(), "transformers torch", false)
	case "vllm":
		e := python(vllm(), "vllm", true)
		e.OnCPU = vllmOnCPU
		e.Limit = vllmLimit
		return e
	case "tensorrt":
		e := python(tensorrt(), "tensorrt_llm", true)
		e.Fields = func(s Spec) map[string]any { return map[string]any{"seed": s.Seed} } // it has none of its own
		return e
	case "sglang":
		return python(sglang(), "sglang", true)
	case "llamacpp":
		return llamaCpp()
	case "ollama":
		return ollama()
	case "sim":
		return simulator()
	}
	return Engine{Definition: Definition{Request: asTheyAre}}
}

// HasWorker reports whether offline runs go through its batch API, and not over HTTP.
func (e Engine) HasWorker() bool { return e.Module != "" }

// Launch is how to start it, and ready the route that then answers 200.
func (e Engine) Launch(s Spec, offline bool) (l Launch, ready string, err error) {
	if offline && e.HasWorker() {
		e.Server = workerLaunch
		e.ReadyPath = "/health"
	}
	l, err = e.Server(s)
	if e.Env != nil {
		l.Env = e.Env(s)
	}
	return l, e.ReadyPath, err
}
