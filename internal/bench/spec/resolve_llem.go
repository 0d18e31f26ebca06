package spec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/meter"
)

// This file gives their meaning to the settings that are LLenergyMeasure's own, and no engine's.

const gpuIndices = "study_execution.gpu_indices"

// translateArguments puts the engine_params that the engine does not have into its terms.
func (r *resolver) translateArguments() {
	params := r.e.Launch.Params
	switch r.e.Engine {
	case "transformers":
		placement := r.variable("TRANSFORMERS_DEFAULT_DEVICE_MAP")
		if placement != "" && params["device_map"] == nil {
			params["device_map"] = placement
		}
	case "vllm":
		r.translateVLLM(params)
	case "tensorrt":
		r.translateTensorRT(params)
	}
}

func (r *resolver) translateVLLM(params map[string]any) {
	const section = "vllm.engine_params"
	for _, name := range []string{"attention", "beam_search"} {
		_, isMap := params[name].(map[string]any)
		if params[name] != nil && !isMap {
			r.refuse(section, "%s.%s must be keys and values, as in attention: {backend: flash_attn} or beam_search: {beam_width: 4}", section, name)
		}
	}
	if params["attention"] != nil {
		if params["attention_config"] != nil {
			r.refuse(section, "attention is another name for attention_config; keep one")
		}
		params["attention_config"] = params["attention"]
		delete(params, "attention")
	}
	if params["beam_search"] != nil && r.e.ServingMode == Server {
		r.refuse(section, "beam_search cannot stream; remove it, or use serving_mode: offline")
	}
}

func (r *resolver) translateTensorRT(params map[string]any) {
	// Only the compiling back end has this argument, and there it is off by default.
	if params["fast_build"] == false {
		delete(params, "fast_build")
	}
	if params["engine_path"] == nil {
		return
	}
	// A compiled engine is loaded in place of a model, and may have no tokenizer beside it.
	if params["tokenizer"] == nil {
		params["tokenizer"] = r.e.Model
	}
	r.e.Model = r.locate(Text(params["engine_path"]))
	delete(params, "engine_path")
}

// pinnedGPUs is gpu_indices as a value of Docker's --gpus, or "" if it is not in force.
func (r *resolver) pinnedGPUs() string {
	if !r.has(gpuIndices) {
		return ""
	}
	indices := r.list(gpuIndices)
	for i, index := range indices {
		_, err := strconv.ParseUint(index, 10, 16)
		if err != nil || slices.Contains(indices[:i], index) {
			r.refuse(gpuIndices, "%s takes the numbers that nvidia-smi shows, each once, as in [2, 3]", gpuIndices)
			return ""
		}
	}
	switch {
	case len(indices) == 0:
		r.refuse(gpuIndices, "%s is empty; list some cards, or remove it", gpuIndices)
	case r.e.Engine == engine.Endpoint || engine.Lookup(r.e.Engine).MetricsPath != "":
		r.note(unusedSettings, "%s does not place the engine %s; name the cards to count in measurement.gpus.", gpuIndices, r.e.Engine)
	case r.variable("DOCKER_GPUS") != "":
		r.note(unusedSettings, "LLEM_DOCKER_GPUS chooses the cards, so %s is not used.", gpuIndices)
	case len(r.list("measurement.gpus")) > 0:
		r.note(unusedSettings, "--gpus or measurement.gpus chooses the cards, so %s is not used.", gpuIndices)
	default:
		if r.getenv(meter.CUDAVisible) != "" {
			r.note(unusedSettings, "An engine that runs as a process keeps to %s, and not to %s; unset the variable.", meter.CUDAVisible, gpuIndices)
		}
		// Docker reads the value as a line of CSV.
		return `"device=` + strings.Join(indices, ",") + `"`
	}
	return ""
}
