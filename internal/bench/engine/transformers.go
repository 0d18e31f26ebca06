package engine

import (
	"maps"
	"slices"
)

// transformers has no server that takes its own arguments, so the worker is that too.
func transformers() Definition {
	return Definition{
		// This image holds CUDA builds of torch with transformers, accelerate and bitsandbytes, and
		// needs no login. vLLM's later ones lack bitsandbytes, and the cells of a study need one image.
		Image:     "vllm/vllm-openai:v0.23.0",
		Module:    "transformers",
		Server:    workerLaunch,
		ReadyPath: "/health",
		// The worker has the sampling from its spec.
		Request: func(map[string]any) (map[string]any, error) { return map[string]any{}, nil },
		GPUs:    transformersGPUs,
		// As LLenergyMeasure does. Transformers' own default changes with its version.
		Complete: func(params map[string]any) {
			if params["dtype"] == nil && params["torch_dtype"] == nil {
				params["dtype"] = "bfloat16"
			}
		},
	}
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
