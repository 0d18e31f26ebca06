package engine

import (
	"maps"
	"slices"
	"strings"
)

// This file gives every engine the same sampling. Left alone, each has defaults of its own, and
// so may the model's files.

// A Sampler is how an engine is told to sample.
type Sampler struct {
	// Off has the values that turn off its filters and penalties. It is nil if wattmark does not set them.
	Off map[string]any
	// InParams says that its engine_params can set them too, and AtStart that no request can.
	InParams, AtStart bool
	// Own reports whether the engine_params have settled how it samples.
	Own func(params map[string]any) bool
}

// filtersOff is the usual Off. Engines differ in the top_k that keeps every token.
func filtersOff(topK int) map[string]any {
	return map[string]any{"top_p": 1.0, "top_k": topK, "min_p": 0.0, "repetition_penalty": 1.0}
}

// Choices is all that the user gave which may bear on sampling. Later ones go over earlier.
type Choices struct{ Params, Sampling, Request map[string]any }

// WithDefaults is the sampling_params, with a value for each common setting that the user has
// not chosen. Decoding is greedy, unless a choice has a meaning only for random draws.
func (s Sampler) WithDefaults(c Choices) map[string]any {
	if s.Off == nil || s.Own != nil && s.Own(c.Params) {
		return c.Sampling
	}
	chosen := s.chosen(c)
	defaults := maps.Clone(s.Off)
	defaults["temperature"] = 0.0
	if impliesDraws(chosen) {
		defaults["temperature"] = 1.0
	}
	if isGreedy(overDefaults(chosen, maps.Clone(defaults))) {
		maps.DeleteFunc(defaults, func(name string, _ any) bool { return isFilter(name) })
	}
	maps.DeleteFunc(defaults, func(name string, _ any) bool { return chosen[name] != nil })
	sampling := map[string]any{}
	maps.Copy(sampling, c.Sampling)
	maps.Copy(sampling, defaults)
	return sampling
}

// InEffect has those of the common settings that the choices fix, or is nil. A top_k of 0 is off.
func (s Sampler) InEffect(c Choices) (values map[string]float64) {
	chosen := s.chosen(c)
	if isGreedy(chosen) {
		maps.DeleteFunc(chosen, func(name string, _ any) bool { return isFilter(name) })
		chosen["temperature"] = 0
	}
	for name := range strings.FieldsSeq("temperature top_p top_k min_p repetition_penalty") {
		value, given := numeric(chosen[name])
		if !given {
			continue
		}
		if values == nil {
			values = map[string]float64{}
		}
		values[name] = max(value, 0)
	}
	return values
}

// chosen gathers the choices that reach the engine, by their common names.
func (s Sampler) chosen(c Choices) map[string]any {
	if !s.InParams {
		c.Params = nil
	}
	if s.AtStart {
		c.Request = nil
	}
	common := map[string]string{"temp": "temperature", "repeat_penalty": "repetition_penalty", "typical": "typical_p"}
	chosen := map[string]any{}
	for _, layer := range []map[string]any{c.Params, c.Sampling, c.Request} {
		options, _ := layer["options"].(map[string]any) // Ollama's
		for name, value := range overDefaults(options, overDefaults(layer, map[string]any{})) {
			name = strings.ReplaceAll(name, "-", "_")
			if other, isAlias := common[name]; isAlias {
				name = other
			}
			chosen[name] = value
		}
	}
	return chosen
}

func isFilter(name string) bool {
	return slices.Contains([]string{"top_p", "top_k", "min_p", "typical_p", "top_n_sigma", "mirostat", "xtc_probability", "dynatemp_range"}, name)
}

func isGreedy(settings map[string]any) bool {
	temperature, given := numeric(settings["temperature"])
	return given && temperature == 0 || settings["do_sample"] == false
}

func impliesDraws(chosen map[string]any) bool {
	if draws, stated := chosen["do_sample"].(bool); stated {
		return draws
	}
	if product(chosen, "num_beams") > 1 || chosen["use_beam_search"] == true {
		return false
	}
	several := product(chosen, "n", "best_of", "num_return_sequences") > 1
	return several || slices.ContainsFunc(slices.Collect(maps.Keys(chosen)), isFilter)
}

// anyGiven makes a Sampler's Own of the engine_params that hand the matter to the engine.
func anyGiven(names ...string) func(map[string]any) bool {
	return func(params map[string]any) bool {
		return slices.ContainsFunc(names, func(name string) bool { return params[name] != nil })
	}
}
