// Package engine says what to start for each inference engine, and how to reach
// it. It starts nothing itself. All that is true of one engine is in its own file.
package engine

import (
	"context"
	"slices"
	"sync"
)

// Endpoint is the engine that is already running, so that there is none to start.
const Endpoint = "endpoint"

// All lists the engines, the default first.
func All() []Engine { return slices.Clone(all()) }

// all is built once, since a study looks into it many times for each cell.
var all = sync.OnceValue(func() []Engine {
	return []Engine{
		transformers(),
		vllm(),
		tensorrt(),
		sglang(),
		llamaCpp(),
		ollama(),
		{Name: Endpoint, Request: asTheyAre},
		simulator(),
	}
})

// Engine describes a server that wattmark can start, or for Endpoint only drive.
// Any function but Server and Request may be nil.
type Engine struct {
	Name string

	// How it is installed.

	// Module is the Python module whose presence shows the engine to be installed. Such an
	// engine also has a worker for its batch API, worker/wattmark_NAME.py.
	Module string
	// Program is what must be on PATH, for one that is not a Python module.
	Program string
	// Install says how to get it onto this host.
	Install string
	// Image is the default one. docs/tested.md says how each was checked.
	Image string
	// KeepEntrypoint says that the image's own entrypoint sets up its environment,
	// and runs what it is given. Any other is replaced.
	KeepEntrypoint bool

	// What model it takes.

	// NeedsFile says that it takes a file, so that a hub's model must be fetched for it.
	NeedsFile bool
	// RefusesGGUF says that it takes only a folder or a hub id.
	RefusesGGUF bool
	// NeedsFullID says that it cannot find a hub's model by a bare legacy name, such as gpt2.
	NeedsFullID bool
	// OwnStore says that it keeps its own models, and not in the hub's cache.
	OwnStore bool
	// SampleModel is the package's SampleModel in the form that it reads, or "" if it reads that.
	SampleModel string
	// AnyName says that its model is built in, so that the name given need not be of anything that exists.
	AnyName bool

	// What arguments it takes. See Arrange.

	// ParamRanges and SamplingRanges are the values that it allows.
	ParamRanges, SamplingRanges []Range
	// Translate refuses arguments that cannot go together, puts those that only LLenergyMeasure
	// has into the engine's own terms, and adds those that are assumed.
	Translate func(*Arguments) error
	// Unknown lists the arguments that it would pass over without a word.
	Unknown func(params, sampling map[string]any) []string
	// ParseOnly follows a program's arguments, to have it stop once it has read them. Judge then
	// reads what it printed.
	ParseOnly []string
	Judge     func(output string) Verdict
	// Context is the room of a request, given the model's own context, or 0 if that is not known.
	Context func(params map[string]any, modelContext int) Room
	// Sampler is how it is given the same sampling as the others.
	Sampler Sampler
	// SlotsParam is the engine_params key for how many requests it works on at once, or "".
	SlotsParam string
	// Defaults replaces those of an experiment file's keys.
	Defaults map[string]any

	// What it runs on.

	NeedsGPU bool
	// GPUs is how many cards those engine_params use; 0 is all that it is given.
	// If it is nil, the engine gets the cards that the user names, or else one.
	GPUs func(params map[string]any) int
	// MetricsPath is the route of a DCGM exporter for devices that the engine brings with it, or "".
	MetricsPath string

	// How it starts.

	// Server starts its server, which must answer to Spec.Model.
	Server func(Spec) (Launch, error)
	// Env is the environment of its server and its worker alike, in place of Launch.Env.
	Env func(Spec) map[string]string
	// ReadyPath answers 200 once the server takes requests, and generates nothing.
	ReadyPath string
	// Load follows readiness. It returns the model's name in requests.
	Load func(ctx context.Context, url string, s Spec) (string, error)
	// Limit follows readiness too. It gives the fields that bound a reply which is to have no limit.
	Limit func(ctx context.Context, url string, s Spec) (map[string]any, error)

	// How it is asked.

	// EndpointType is the API that its server is driven through.
	EndpointType string
	// OtherEndpointTypes are those that a user may choose in its place.
	OtherEndpointTypes []string
	// EndsEarly says that it cannot be made to go on past the end of a reply.
	EndsEarly bool
	// CannotCount says that its server has no route that counts tokens.
	CannotCount bool
	// ModelFile asks its server for the GGUF file of a model in its own store.
	ModelFile func(ctx context.Context, url, name string) (string, error)
	// Request turns sampling_params into further fields of a request.
	Request func(sampling map[string]any) (map[string]any, error)
	// Fields gives further fields of every request, beside Request's.
	Fields func(Spec) map[string]any

	// What its log shows.

	// OnCPU says in a clause that the CPU runs some or all of the model, or else "".
	OnCPU func(Loaded) string
	// CompileMark is what it prints when a request has to wait for a kernel to be compiled, or "".
	CompileMark string
}

// Loaded is what shows where an engine has put its model.
type Loaded struct {
	Log    string // from its start
	Params map[string]any
	Blocks int // the model's layers, or 0 if that is not known
}

// Names lists the engines' names, the default first.
func Names() []string {
	var names []string
	for _, e := range all() {
		names = append(names, e.Name)
	}
	return names
}

// Lookup returns the engine with one of the Names. For any other, it returns one with nothing to start.
func Lookup(name string) Engine {
	for _, e := range all() {
		if e.Name == name {
			return e
		}
	}
	return Engine{Name: name, Request: asTheyAre}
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
