package engine

import (
	"maps"
	"strings"
	"testing"
)

func modelEngines() []string {
	return strings.Fields("transformers vllm tensorrt sglang llamacpp ollama")
}

func TestEveryEngineSamplesAlike(t *testing.T) {
	for _, c := range []struct {
		given named
		want  map[string]float64
	}{
		{nil, map[string]float64{"temperature": 0, "repetition_penalty": 1}},
		{named{"temperature": 0, "top_p": 0.5}, map[string]float64{"temperature": 0, "repetition_penalty": 1}},
		{named{"temperature": 0.3}, map[string]float64{"temperature": 0.3, "top_p": 1, "top_k": 0, "min_p": 0, "repetition_penalty": 1}},
		{named{"top_k": 5, "repetition_penalty": 1.2}, map[string]float64{"temperature": 1, "top_p": 1, "top_k": 5, "min_p": 0, "repetition_penalty": 1.2}},
	} {
		for _, name := range modelEngines() {
			e := Lookup(name)
			sampling := e.Sampler.WithDefaults(Choices{Sampling: c.given})
			got := e.Sampler.InEffect(Choices{Sampling: sampling})
			if !maps.Equal(got, c.want) {
				t.Errorf("%s, given %v: got %v, want %v", name, c.given, got, c.want)
			}
			if _, err := e.Request(sampling); err != nil {
				t.Errorf("%s refuses the defaults: %v", name, err)
			}
		}
	}
}

func TestDefaultsGiveWayToTheUser(t *testing.T) {
	for _, c := range []struct {
		engine  string
		choices Choices
		want    string
	}{
		{"llamacpp", Choices{Params: named{"temp": 0.7, "repeat_penalty": 1.3}}, `{"min_p":0,"top_k":0,"top_p":1}`},
		{"ollama", Choices{Params: named{"options": named{"temperature": 0, "presence_penalty": 1}}}, `{"frequency_penalty":0,"repetition_penalty":1}`},
		{"sglang", Choices{Request: named{"top_p": 0.9}}, `{"min_p":0,"repetition_penalty":1,"temperature":1,"top_k":-1}`},
		{"vllm", Choices{Sampling: named{"n": 2}}, `{"min_p":0,"n":2,"repetition_penalty":1,"temperature":1,"top_k":0,"top_p":1}`},
		{"vllm", Choices{Params: named{"generation_config": "auto"}}, `null`},
		{"vllm", Choices{Params: named{"beam_search": named{"beam_width": 2}}}, `null`},
		{"transformers", Choices{Sampling: named{"do_sample": true}}, `{"do_sample":true,"min_p":0,"repetition_penalty":1,"temperature":1,"top_k":0,"top_p":1}`},
		{"transformers", Choices{Params: named{"num_beams": 4}, Sampling: named{"num_return_sequences": 2}}, `{"num_return_sequences":2,"repetition_penalty":1,"temperature":0}`},
		{"transformers", Choices{Request: named{"temperature": 1}}, `{"repetition_penalty":1,"temperature":0}`},
		{Endpoint, Choices{}, `null`},
	} {
		got := word(Lookup(c.engine).Sampler.WithDefaults(c.choices))
		if got != c.want {
			t.Errorf("%s %+v:\n got %s\nwant %s", c.engine, c.choices, got, c.want)
		}
	}
}
