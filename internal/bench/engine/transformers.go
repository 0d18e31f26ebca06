package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// transformers has no server that takes its own arguments, so the worker is that too.
func transformers() Engine {
	return Engine{
		Name:    "transformers",
		Module:  "transformers",
		Install: "pip install transformers torch",
		// This image holds CUDA builds of torch with transformers, accelerate and bitsandbytes, and
		// needs no login. vLLM's later ones lack bitsandbytes, and the cells of a study need one image.
		Image:          "vllm/vllm-openai:v0.23.0",
		RefusesGGUF:    true,
		ParamRanges:    []Range{atLeast(1, "num_beams prompt_lookup_num_tokens")},
		SamplingRanges: []Range{positive("repetition_penalty"), atLeast(0, "top_k")},
		Translate:      transformersTranslate,
		Context:        modelsRoom,
		Sampler:        Sampler{Off: filtersOff(0), AtStart: true, InParams: true},
		GPUs:           transformersGPUs,
		Server:         workerLaunch,
		ReadyPath:      "/health",
		EndpointType:   "completions",
		// The worker has the sampling from its spec.
		Request: func(map[string]any) (map[string]any, error) { return map[string]any{}, nil },
	}
}

func transformersTranslate(a *Arguments) error {
	params := a.Params
	flash := strings.HasPrefix(word(params["attn_implementation"]), "flash_attention")
	beams, _ := numeric(params["num_beams"])
	replies, _ := numeric(a.Sampling["num_return_sequences"])
	switch {
	case params["load_in_4bit"] == true && params["load_in_8bit"] == true:
		return errors.New("load_in_4bit and load_in_8bit are two ways to quantize a model; keep one")
	case flash && params["dtype"] == "float32":
		return errors.New("FlashAttention does not compute in float32; give dtype: bfloat16 or float16, or attn_implementation: sdpa")
	case beams > 1 && replies > beams:
		return errors.New("num_return_sequences is over num_beams; lower it")
	}
	placement := a.Variable("TRANSFORMERS_DEFAULT_DEVICE_MAP")
	if placement != "" && params["device_map"] == nil {
		params["device_map"] = placement
	}
	// As LLenergyMeasure does. Transformers' own default changes with its version.
	if params["dtype"] == nil && params["torch_dtype"] == nil {
		params["dtype"] = "bfloat16"
	}
	return nil
}

// transformersGPUs is all of the cards if device_map may reach beyond the first: by a
// strategy such as auto, balanced or sequential, or by naming another.
func transformersGPUs(params map[string]any) int {
	places := []any{params["device_map"]}
	if byModule, ok := places[0].(map[string]any); ok {
		places = slices.Collect(maps.Values(byModule))
	}
	for _, place := range places {
		if !slices.Contains([]string{"null", "0", "cuda", "cuda:0", "cpu", "disk", "mps"}, word(place)) {
			return 0
		}
	}
	return 1
}
