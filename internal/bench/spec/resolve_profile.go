package spec

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// Profile makes the experiment of a load on a running server, with GenAI-Perf's defaults.
// foreign has the keys of that tool's file by ours, if the user gave one.
func (s Settings) Profile(foreign map[string]string, getenv func(string) string) (Experiment, error) {
	r := s.resolver(origin{dialect: Profile, foreign: foreign}, getenv)
	r.Command = "profile"
	r.Engine = engine.Endpoint
	r.mode = Server
	r.ResultsDir = r.text("output.results_dir")
	r.models()
	if r.Model == "" {
		r.refuse("task.models", "no model is named; give the name that the server knows it by with -m")
	}
	r.chooseAPI()
	r.fill()
	r.runningServer()
	r.requestFields()
	r.quality()
	r.prompts()
	r.traffic()
	r.warmupLoad()
	r.noteDefaults()
	r.devices()
	r.Measurement.BaselineSeconds = r.number("measurement.baseline.duration_seconds")
	for _, path := range slices.Sorted(maps.Keys(r.given)) {
		if !r.used[path] && r.differs(path) {
			r.unused("%s changes nothing beside the other settings", r.name(path))
		}
	}
	return r.Experiment, r.err
}

// noteDefaults keeps each of GenAI-Perf's defaults that is in use where AIPerf has another.
func (r *resolver) noteDefaults() {
	const aiperfsCount = 10
	note := func(inUse bool, path, value string) {
		if !inUse || r.has(path) {
			return
		}
		if r.Defaults == nil {
			r.Defaults = map[string]string{}
		}
		r.Defaults[origin{dialect: Profile}.name(path)] = value
	}
	t := r.Traffic
	warmsUpAtRate := r.has(warmupRate) && !r.has(warmupArrival)
	note(true, endpointType, r.Endpoint.Type)
	note(r.Endpoint.Type == "huggingface_generate", "endpoint.path", "/")
	note((t.Rate > 0 || warmsUpAtRate) && !r.has(smoothness), arrival, constant)
	note(t.Requests > aiperfsCount, requestCount, strconv.Itoa(t.Requests))
	note(r.Workload.Images != nil, "task.images.format", r.images.Format)
	note(r.Workload.Prefixes > 0, "task.prefix_tokens", strconv.Itoa(r.Workload.PrefixTokens))
}
