package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
)

// tensorrt's facts are from llmapi/llm_args.py, commands/serve.py and serve/openai_protocol.py.
func tensorrt() Engine {
	return Engine{
		Name:    "tensorrt",
		Module:  "tensorrt_llm",
		Install: "pip install tensorrt_llm",
		Image:   "nvcr.io/nvidia/tensorrt-llm/release:1.2.1",
		// Its library paths are set by the start-up files of the entrypoint's shell.
		KeepEntrypoint: true,
		ParamRanges:    []Range{atLeast(1, "tensor_parallel_size pipeline_parallel_size max_batch_size max_input_len max_seq_len max_num_tokens")},
		SamplingRanges: []Range{positive("repetition_penalty"), atLeast(0, "top_k"), atLeast(1, "n")},
		Translate:      tensorrtTranslate,
		Context:        roomSetBy("max_seq_len"),
		Sampler:        Sampler{Off: filtersOff(0)},
		CannotCount:    true,
		SlotsParam:     "max_batch_size",
		NeedsGPU:       true,
		GPUs: func(params map[string]any) int {
			return product(params, "tensor_parallel_size", "pipeline_parallel_size", "context_parallel_size")
		},
		Server:             tensorrtServer,
		Env:                tensorrtEnv,
		ReadyPath:          "/health",
		EndpointType:       "completions",
		OtherEndpointTypes: []string{"chat"},
		Request:            tensorrtRequest,
		// Its server has no seed of its own.
		Fields: func(s Spec) map[string]any { return map[string]any{"seed": s.Seed} },
	}
}

func tensorrtTranslate(a *Arguments) error {
	params := a.Params
	compiles := slices.Contains([]string{"trt", "tensorrt"}, word(params["backend"]))
	for _, name := range []string{"fast_build", "quant_config", "engine_path"} {
		if !compiles && params[name] != nil && params[name] != false {
			return fmt.Errorf("tensorrt.engine_params.%s is for a compiled engine; remove it, or set backend: tensorrt", name)
		}
	}
	// Only the compiling back end has this argument, and there it is off by default.
	if params["fast_build"] == false {
		delete(params, "fast_build")
	}
	if params["engine_path"] == nil {
		return nil
	}
	// A compiled engine is loaded in place of a model, and may have no tokenizer beside it.
	if params["tokenizer"] == nil {
		params["tokenizer"] = a.Model
	}
	a.Model = a.Locate(word(params["engine_path"]))
	delete(params, "engine_path")
	return nil
}

func tensorrtEnv(s Spec) map[string]string {
	return map[string]string{
		"TLLM_LLMAPI_BUILD_CACHE_ROOT": s.CacheDir,
		"HF_HUB_DISABLE_TELEMETRY":     "1",
		"DO_NOT_TRACK":                 "1",
		// It spawns a worker for each card through Open MPI, to which a Slurm job of one
		// task has one slot, and that is taken.
		"OMPI_MCA_rmaps_base_oversubscribe": "1",
	}
}

func tensorrtServer(s Spec) (Launch, error) {
	if err := checkParams("tensorrt", s.Params, reservedParams(), nil); err != nil {
		return Launch{}, err
	}
	options := overDefaults(s.Params, map[string]any{
		"backend":           "pytorch",
		"trust_remote_code": s.TrustRemoteCode,
		// Otherwise the server, unlike the batch API, tunes its batch size as it runs.
		"scheduler_config": map[string]any{},
	})
	backend := word(options["backend"])
	delete(options, "backend")
	switch backend {
	case "tensorrt", "trt":
		backend = "tensorrt"
		if err := tensorrtBuild(options); err != nil {
			return Launch{}, err
		}
	case "pytorch", "_autodeploy":
		if options["build_config"] != nil { // the server would drop it without a word
			return Launch{}, fmt.Errorf("tensorrt.engine_params.build_config means nothing to the %s back end; remove it, or set backend: tensorrt", backend)
		}
	default:
		return Launch{}, fmt.Errorf("tensorrt.engine_params.backend is %q; use pytorch, tensorrt or _autodeploy", backend)
	}
	file, err := json.Marshal(options)
	if err != nil {
		return Launch{}, fmt.Errorf("writing tensorrt.engine_params: %w", err)
	}
	const name = "tensorrt-options.yaml"
	return Launch{
		Args: []string{
			s.Python, "-m", "tensorrt_llm.commands.serve", "serve", s.Model, "--backend", backend,
			"--extra_llm_api_options", path.Join(s.WorkDir, name), "--host", s.Host, "--port", strconv.Itoa(s.Port),
		},
		Files: map[string][]byte{name: file},
	}, nil
}

// tensorrtBuild adjusts the options of the back end that compiles an engine.
func tensorrtBuild(options map[string]any) error {
	// The options file takes this only as a map.
	switch cache := options["enable_build_cache"].(type) {
	case map[string]any:
		if cache["cache_root"] != nil {
			return errors.New("tensorrt.engine_params.enable_build_cache.cache_root cannot be used: wattmark keeps the engines in its own cache; remove it")
		}
	case nil, bool:
		options["enable_build_cache"] = map[string]any{}
		if cache == false {
			delete(options, "enable_build_cache")
		}
	}
	// The batch API copies five limits into the build, and the server all but this one.
	limit := options["max_input_len"]
	if limit != nil && options["build_config"] == nil {
		options["build_config"] = map[string]any{"max_input_len": limit}
	}
	return nil
}

func tensorrtRequest(sampling map[string]any) (map[string]any, error) {
	fields, err := completionFields("tensorrt", sampling, nil, `
		add_special_tokens best_of detokenize early_stopping frequency_penalty ignore_eos
		include_stop_str_in_output length_penalty logprobs max_tokens min_p min_tokens n
		presence_penalty prompt_ignore_length repetition_penalty return_context_logits seed
		skip_special_tokens spaces_between_special_tokens stop stop_token_ids temperature
		top_k top_p top_p_min truncate_prompt_tokens use_beam_search`)
	if err != nil {
		return nil, err
	}
	// With none of these the batch API is greedy (sampling_params.py), but the server
	// samples at temperature 1.
	if fields["temperature"] == nil && fields["top_p"] == nil && fields["top_k"] == nil && fields["use_beam_search"] != true {
		fields["temperature"] = 0
	}
	return fields, nil
}
