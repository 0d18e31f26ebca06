package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

// vllm's facts are from that release's engine/arg_utils.py and entrypoints/openai.
func vllm() Engine {
	return Engine{
		Name:    "vllm",
		Module:  "vllm",
		Install: "pip install vllm",
		Image:   "vllm/vllm-openai:v0.32.0",
		ParamRanges: []Range{
			atLeast(1, "tensor_parallel_size pipeline_parallel_size max_num_seqs max_num_batched_tokens kv_cache_memory_bytes"),
			atLeast(0, "cpu_offload_gb"),
			share("gpu_memory_utilization"),
		},
		SamplingRanges: []Range{
			positive("repetition_penalty"),
			share("top_p"),
			atLeast(-1, "top_k"),
			atLeast(0, "min_tokens"),
			atLeast(1, "n"),
			between(-2, 2, "presence_penalty frequency_penalty"),
		},
		Translate:          vllmTranslate,
		Context:            roomSetBy("max_model_len"),
		Sampler:            Sampler{Off: filtersOff(0), Own: vllmSamplesItself},
		SlotsParam:         "max_num_seqs",
		NeedsGPU:           true,
		GPUs:               func(params map[string]any) int { return product(params, vllmSizes()...) },
		Server:             vllmServer,
		Env:                vllmEnv,
		ReadyPath:          "/health",
		Limit:              vllmLimit,
		EndpointType:       "completions",
		OtherEndpointTypes: []string{"chat"},
		Request:            vllmRequest,
		OnCPU:              vllmOnCPU,
		CompileMark:        "JIT compilation during inference",
	}
}

func vllmTranslate(a *Arguments) error {
	params := a.Params
	tokens, limited := numeric(params["max_num_batched_tokens"])
	sequences, _ := numeric(params["max_num_seqs"])
	if limited && tokens < sequences {
		return errors.New("max_num_batched_tokens is under max_num_seqs, and a step takes a token of each sequence; raise it")
	}
	for _, name := range []string{"attention", "beam_search"} {
		_, isMap := params[name].(map[string]any)
		if params[name] != nil && !isMap {
			return fmt.Errorf("vllm.engine_params.%s must be keys and values, as in attention: {backend: flash_attn} or beam_search: {beam_width: 4}", name)
		}
	}
	if params["attention"] != nil {
		if params["attention_config"] != nil {
			return errors.New("attention is another name for attention_config; keep one")
		}
		params["attention_config"] = params["attention"]
		delete(params, "attention")
	}
	if params["beam_search"] != nil && a.Streamed {
		return errors.New("beam_search cannot stream; remove it, or use serving_mode: offline")
	}
	return nil
}

func vllmSamplesItself(params map[string]any) bool {
	fromFiles := params["generation_config"] != nil && params["generation_config"] != "vllm"
	return fromFiles || anyGiven("override_generation_config", "beam_search")(params)
}

func vllmEnv(s Spec) map[string]string {
	return map[string]string{
		"VLLM_NO_USAGE_STATS":      "1",
		"HF_HUB_DISABLE_TELEMETRY": "1",
		"VLLM_API_KEY":             "", // the user's own would lock wattmark out
		"VLLM_CACHE_ROOT":          s.CacheDir,
		"TRITON_CACHE_DIR":         path.Join(s.CacheDir, "triton"),
	}
}

// vllmSizes leaves out decode_context_parallel_size, which shares the tensor-parallel cards.
func vllmSizes() []string {
	return []string{"tensor_parallel_size", "pipeline_parallel_size", "prefill_context_parallel_size", "data_parallel_size"}
}

func vllmServer(s Spec) (Launch, error) {
	refused := reservedParams()
	refused["uds"] = refused["port"]
	refused["hf_token"] = "a command line is public; set HF_TOKEN instead"
	refused["enable_log_requests"] = refused["log_requests"]
	refused["enable_log_outputs"] = refused["log_requests"]
	if err := checkParams("vllm", s.Params, refused, vllmSizes()); err != nil {
		return Launch{}, err
	}
	if vllmUnlimited(s) && s.MaxInputTokens == 0 {
		return Launch{}, errors.New("vLLM's server needs a limit on each reply that fits beside the prompt; set task.max_output_tokens, or task.max_input_tokens to give replies the rest of the context")
	}
	settings := overDefaults(s.Params, map[string]any{
		"seed":              s.Seed,
		"trust_remote_code": s.TrustRemoteCode,
		// Otherwise the server, unlike the batch API, samples as the model's own files say.
		"generation_config":            "vllm",
		"enable_prompt_tokens_details": true,
		"disable_uvicorn_access_log":   true,
	})
	if mode, ok := settings["compilation_config"].(int); ok { // only LLM() takes the bare number
		settings["compilation_config"] = map[string]any{"mode": mode}
	}
	args, err := flags(settings, func(flag string) ([]string, error) {
		switch flag {
		case "--disable-log-stats", "--aggregate-engine-logging", "--data-parallel-multi-port-external-lb", "--headless", "--grpc":
			return nil, nil // off by default, and without a --no- form
		}
		return []string{"--no-" + flag[2:]}, nil
	})
	return Launch{
		Args: slices.Concat(
			[]string{s.Python, "-m", "vllm.entrypoints.cli.main", "serve", s.Model},
			args,
			[]string{"--served-model-name", s.Model, "--host", s.Host, "--port", strconv.Itoa(s.Port)}),
	}, err
}

// vllmRequest keeps to the fields that 0.23 has too, as a server drops an unknown one without a word.
func vllmRequest(sampling map[string]any) (map[string]any, error) {
	return completionFields("vllm", sampling, map[string]string{"extra_args": "vllm_xargs"}, `
		allowed_token_ids frequency_penalty ignore_eos include_stop_str_in_output logit_bias
		logprobs max_tokens min_p min_tokens n presence_penalty prompt_logprobs
		repetition_detection repetition_penalty seed skip_special_tokens
		spaces_between_special_tokens stop stop_token_ids structured_outputs temperature
		thinking_token_budget top_k top_p`)
}

func vllmUnlimited(s Spec) bool {
	limit, set := s.Sampling["max_tokens"]
	if set {
		return limit == nil
	}
	return s.MaxOutputTokens == 0
}

// vllmLimit asks for all of the context that the longest prompt leaves. The server takes
// no limit, or a null one, for 16 tokens, and refuses one that does not fit.
func vllmLimit(ctx context.Context, url string, s Spec) (map[string]any, error) {
	if !vllmUnlimited(s) {
		return nil, nil
	}
	page, err := call(ctx, http.MethodGet, url+"/v1/models", nil)
	if err != nil {
		return nil, fmt.Errorf("it does not say how long its context is (%w); set task.max_output_tokens", err)
	}
	length := int(page.Get("data.0.max_model_len").Int())
	if length <= s.MaxInputTokens {
		return nil, fmt.Errorf("its context of %d tokens leaves no room for a reply to a prompt of %d; lower task.max_input_tokens", length, s.MaxInputTokens)
	}
	return map[string]any{"max_tokens": length - s.MaxInputTokens}, nil
}

func vllmOnCPU(l Loaded) string {
	if strings.Contains(l.Log, "device_config=cpu") {
		return "this build of vLLM computes on the CPU"
	}
	return ""
}
