package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file is the settings by which different engines are given the same work.

const batchSize = "task.batch_size"

// The setting, and its value, that leave sampling to the engine.
const (
	SamplingDefaultsKey = "sampling_defaults"
	OwnSampling         = "engine"
)

func equalWorkKeys() []key {
	all := []key{
		count(batchSize, "How many requests every engine works on at once. It sets Transformers' batch_size, max_num_seqs, max_running_requests, max_batch_size, parallel or OLLAMA_NUM_PARALLEL, and offline the prompts in flight", nil, 1, maxConcurrency),
		choice(SamplingDefaultsKey, "What sampling_params leave open on an engine that wattmark starts: greedy, with no filter or penalty, and temperature 1 if a filter or several replies are asked for (shared); or as the engine and the model's files say (engine)", "shared", OwnSampling),
	}
	for _, name := range engine.Names() {
		all = append(all, word(name+".model", "The model for this engine, in place of task.model", nil))
	}
	return all
}

// modelKey is the setting that names the one model. A flag goes over an engine's own.
func (r *resolver) modelKey() string {
	own := r.Engine + ".model"
	if r.has(own) && !r.given["task.model"].IsFlag() {
		return own
	}
	return "task.model"
}

// shareBatchSize puts task.batch_size in the engine's own terms.
func (r *resolver) shareBatchSize() {
	size := r.count(batchSize)
	if size == 0 {
		return
	}
	e := engine.Lookup(r.Engine)
	params := r.Launch.Params
	own := r.Engine + ".llem_execution.batch_size"
	_, batchedByWorker := lookup(own)
	isSlots := func(name string) bool { return strings.EqualFold(name, e.SlotsParam) && params[name] != nil }
	switch {
	case r.has(own):
		r.unused("%s goes over {task.batch_size}", own)
	case batchedByWorker:
		r.assume(own, size)
	case slices.ContainsFunc(slices.Collect(maps.Keys(params)), isSlots):
		r.unused("%s.engine_params.%s goes over {task.batch_size}", r.Engine, e.SlotsParam)
	case e.SlotsParam != "":
		params[e.SlotsParam] = size
	case r.ServingMode == Offline:
		r.assume("offline.concurrency", size)
	default:
		r.Notes.Add(runcode.EngineCannot, "The engine %s chooses its own batches, so task.batch_size does not hold there. Limit the requests in flight instead.", r.Engine)
	}
}

// allowEarlyEnds lets an engine that cannot fix a reply's length take part all the same.
func (r *resolver) allowEarlyEnds() {
	r.Workload.ExactAsked = r.Workload.ExactOutput
	if r.Workload.ExactOutput && engine.Lookup(r.Engine).EndsEarly {
		r.Workload.ExactOutput = false
		r.Notes.Add(runcode.EngineCannot, "The engine %s cannot go on past the end of a reply, so task.exact_output does not hold there, and its replies may be shorter. Choose a limit that they all reach.", r.Engine)
	}
}

// Sampling is the sampling_params that the engine is given, defaults included.
func (e Experiment) Sampling() map[string]any {
	if e.Launch.OwnSampling {
		return e.Launch.Sampling
	}
	return engine.Lookup(e.Engine).Sampler.WithDefaults(e.samplingChoices(e.Launch.Sampling))
}

// SamplingInEffect has the common settings, such as temperature, that are not left to the engine.
func (e Experiment) SamplingInEffect() map[string]float64 {
	return engine.Lookup(e.Engine).Sampler.InEffect(e.samplingChoices(e.Sampling()))
}

func (e Experiment) samplingChoices(sampling map[string]any) engine.Choices {
	return engine.Choices{Params: e.Launch.Params, Sampling: sampling, Request: e.Endpoint.ExtraInputs}
}

// Templated reports whether the server wraps each prompt in the model's chat template.
func (e Experiment) Templated() bool {
	definition := engine.Lookup(e.Engine)
	notRaw := e.Launch.Params["raw"] == false || e.Launch.Sampling["raw"] == false || e.Endpoint.ExtraInputs["raw"] == false
	switch {
	case e.Endpoint.Type == "ollama": // a running one, to which wattmark adds nothing
		return e.Endpoint.ExtraInputs["raw"] != true
	case e.Endpoint.Type != "":
		return slices.Contains([]string{"chat", "multimodal", "responses", "messages"}, e.Endpoint.Type)
	default:
		return definition.EndpointType == "chat" || definition.EndpointType == "ollama" && notRaw
	}
}
