package engine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// sglang's facts are from that release's srt/server_args.py and srt/entrypoints.
func sglang() Engine {
	return Engine{
		Name:    "sglang",
		Module:  "sglang",
		Install: "pip install sglang",
		Image:   "lmsysorg/sglang:v0.5.23",
		// It lists the repository through HfFileSystem, which refuses one from huggingface_hub 1.16.
		NeedsFullID:        true,
		ParamRanges:        []Range{atLeast(1, "max_running_requests tp_size pp_size dp_size context_length"), share("mem_fraction_static")},
		Context:            roomSetBy("context_length"),
		Sampler:            Sampler{Off: filtersOff(-1), Own: anyGiven("preferred_sampling_params", "sampling_defaults")},
		SlotsParam:         "max_running_requests",
		NeedsGPU:           true,
		GPUs:               sglangGPUs,
		Server:             sglangServer,
		Env:                sglangEnv,
		ReadyPath:          "/health",
		EndpointType:       "completions",
		OtherEndpointTypes: []string{"chat"},
		Request:            sglangRequest,
	}
}

func sglangEnv(s Spec) map[string]string {
	return map[string]string{
		"SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION": "0",        // or /health generates a token
		"SGLANG_CACHE_DIR":                         s.CacheDir, // for Triton, Inductor and FlashInfer too
		"HF_HUB_DISABLE_TELEMETRY":                 "1",
	}
}

func sglangGPUs(params map[string]any) int {
	size := func(field, alias string) int { return max(product(params, field), product(params, alias)) }
	n := size("tp_size", "tensor_parallel_size") * size("pp_size", "pipeline_parallel_size")
	if params["enable_dp_attention"] == true || product(params, "dwdp_size") > 1 {
		return n // the data-parallel ranks divide the tensor-parallel cards between them
	}
	return n * size("dp_size", "data_parallel_size")
}

func sglangServer(s Spec) (Launch, error) {
	sizes := []string{"tp_size", "pp_size", "dp_size", "tensor_parallel_size", "pipeline_parallel_size", "data_parallel_size"}
	if err := checkParams("sglang", s.Params, reservedParams(), sizes); err != nil {
		return Launch{}, err
	}
	if s.MaxOutputTokens == 0 && s.Sampling["max_new_tokens"] == nil {
		return Launch{}, errSGLangLimit
	}
	settings := overDefaults(s.Params, map[string]any{
		"random_seed":         s.Seed,
		"enable_cache_report": true,
		"enable_metrics":      true,
		"log_level_http":      "warning", // no line for each request
	})
	if _, set := settings["trust_remote_code"]; !set && s.TrustRemoteCode {
		settings["trust_remote_code"] = true
	}
	for field, flag := range map[string]string{
		"fp8_gemm_runner_backend": "fp8_gemm_backend",
		"fp4_gemm_runner_backend": "fp4_gemm_backend",
		"ep_join_mode":            "elastic_ep_join_mode",
		"ep_join_rank_offset":     "elastic_ep_join_rank_offset",
	} {
		if value, set := settings[field]; set {
			settings[flag] = value
			delete(settings, field)
		}
	}
	// These flags take a list as one word of JSON.
	for _, field := range []string{"forward_hooks", "sidecar_args", "decoupled_spec_connect_endpoints", "remote_instance_weight_loader_send_weights_group_ports"} {
		if value, set := settings[field]; set {
			settings[field] = word(value)
		}
	}

	var off []string
	args, err := flags(settings, func(flag string) ([]string, error) {
		off = append(off, flag)
		return nil, checkSGLangOff(flag, settings)
	})
	if err != nil {
		return Launch{}, err
	}
	l, err := sglangStart(s, off)
	l.Args = slices.Concat(l.Args, args, []string{"--model-path", s.Model, "--served-model-name", s.Model, "--host", s.Host, "--port", strconv.Itoa(s.Port)})
	return l, err
}

// checkSGLangOff refuses false for a switch that has no flag for it, and is not off when left out.
func checkSGLangOff(flag string, settings map[string]any) error {
	switch {
	case flag == "--enable-multimodal" || flag == "--enable-lean-attention":
		name := strings.ReplaceAll(flag[2:], "-", "_")
		return fmt.Errorf("sglang.engine_params.%s cannot be false in SGLang's server, which decides by itself; remove it, or use serving_mode: offline", name)
	case flag == "--enable-lora" && settings["lora_paths"] != nil:
		return errors.New("sglang.engine_params.enable_lora cannot be false in SGLang's server while lora_paths is set; remove lora_paths")
	}
	return nil
}

// sglangStart is the command line before the flags. Which switches have a form for false
// changes with each release, so a script asks the installed parser.
func sglangStart(s Spec, off []string) (Launch, error) {
	if len(off) == 0 {
		return Launch{Args: []string{s.Python, "-m", "sglang.launch_server"}}, nil
	}
	const name = "wattmark_sglang_switches.py"
	script, err := workerFiles.ReadFile("worker/" + name)
	return Launch{
		Args:  []string{s.Python, path.Join(s.WorkDir, name), strings.Join(off, ",")},
		Files: map[string][]byte{name: script},
	}, err
}

var errSGLangLimit = errors.New("SGLang's server needs a limit on each reply, or ends it at 16 tokens; give task.max_output_tokens or sglang.sampling_params.max_new_tokens a number")

func sglangRequest(sampling map[string]any) (map[string]any, error) {
	if limit, set := sampling["max_new_tokens"]; set && limit == nil {
		return nil, errSGLangLimit
	}
	return completionFields("sglang", sampling,
		map[string]string{"max_new_tokens": "max_tokens", "min_new_tokens": "min_tokens", "sampling_seed": "seed"}, `
		custom_params ebnf frequency_penalty ignore_eos json_schema logit_bias min_p n
		no_stop_trim presence_penalty regex repetition_penalty skip_special_tokens stop
		stop_regex stop_token_ids temperature top_k top_p`)
}
