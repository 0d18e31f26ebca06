package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func llamaCpp() Engine {
	return Engine{
		Name:    "llamacpp",
		Program: "llama-server",
		Install: "install llama.cpp, and put llama-server on PATH",
		// Images are published once a day, so most builds have none.
		Image:              "ghcr.io/ggml-org/llama.cpp:server-cuda-b9246",
		SampleModel:        SampleModel + "-GGUF:fp16",
		NeedsFile:          true,
		Unknown:            llamaUnknown,
		ParseOnly:          []string{"--version"},
		Judge:              llamaVerdict,
		Context:            llamaRoom,
		Sampler:            Sampler{Off: filtersOff(0), InParams: true},
		SlotsParam:         "parallel",
		Defaults:           map[string]any{"offline.concurrency": 4}, // the slots that its server has
		Server:             llamaServer,
		Env:                llamaEnv,
		ReadyPath:          "/health",
		EndpointType:       "completions",
		OtherEndpointTypes: []string{"chat"},
		Request:            inLlamaTerms,
		OnCPU:              llamaOnCPU,
	}
}

func llamaUnknown(_, sampling map[string]any) []string {
	return notAmong(sampling, `adaptive_decay adaptive_target backend_sampling cache_prompt dry_allowed_length dry_base dry_multiplier
		dry_penalty_last_n dry_sequence_breakers dynatemp_exponent dynatemp_range frequency_penalty grammar id_slot ignore_eos json_schema
		logit_bias logprobs lora max_tokens min_keep min_p mirostat mirostat_eta mirostat_tau n n_cache_reuse n_cmpl n_discard n_indent n_keep
		n_predict n_probs post_sampling_probs presence_penalty repeat_last_n repeat_penalty repetition_penalty samplers seed stop
		t_max_predict_ms temperature top_k top_n_sigma top_p typical_p xtc_probability xtc_threshold`)
}

var llamaComplaint = regexp.MustCompile(`(?m)^error(: invalid argument| while handling argument).*$`)

func llamaVerdict(output string) Verdict {
	complaint := llamaComplaint.FindString(output)
	if complaint == "" && !strings.Contains(output, "version: ") {
		return Verdict{Unchecked: "llama-server neither refused them nor gave its version"}
	}
	return Verdict{Refused: complaint}
}

// llamaRoom divides the context among the slots, as it does when it is told their number.
func llamaRoom(params map[string]any, modelContext int) Room {
	const step = 256 // to which it rounds a slot's context up
	room := roomSetBy("ctx_size")(params, modelContext)
	slots := product(params, "parallel")
	if slots > 1 && params["kv_unified"] != true {
		room.Tokens /= slots
		room.Source += fmt.Sprintf(", for each of %d slots", slots)
		room.Fix = ", or give a larger llamacpp.engine_params.ctx_size"
	}
	room.Tokens = (room.Tokens + step - 1) / step * step
	return room
}

func llamaEnv(Spec) map[string]string {
	return map[string]string{
		"LLAMA_API_KEY": "", // the user's own would lock wattmark out
		// So that it says where its layers are. Builds in which this level prints prompts read another variable.
		"LLAMA_ARG_LOG_VERBOSITY": "4",
	}
}

func llamaServer(s Spec) (Launch, error) {
	for name := range s.Params {
		if slices.Contains([]string{"host", "port", "model", "alias"}, name) {
			return Launch{}, fmt.Errorf("engine_params cannot set %s, which wattmark chooses; remove it", name)
		}
	}
	params := overDefaults(s.Params, map[string]any{"metrics": true})
	if params["metrics"] == false { // it has no --no- form
		delete(params, "metrics")
	}
	delete(params, "revision") // it has chosen the file, and is no flag
	if _, set := params["n_predict"]; set && s.MaxOutputTokens > 0 {
		return Launch{}, errors.New("each request's task.max_output_tokens would go over engine_params.n_predict; set the first alone")
	}
	if on, isSwitch := params["flash_attn"].(bool); isSwitch { // it takes a word
		params["flash_attn"] = map[bool]string{true: "on", false: "off"}[on]
	}
	more, err := flags(params, func(flag string) ([]string, error) {
		if strings.HasPrefix(flag, "--no-") {
			return nil, nil
		}
		return []string{"--no-" + flag[2:]}, nil
	})
	args := []string{"llama-server", "--model", s.Model, "--alias", s.Model, "--host", s.Host, "--port", strconv.Itoa(s.Port)}
	if _, given := s.Params["seed"]; !given {
		args = append(args, "--seed", strconv.FormatInt(s.Seed, 10))
	}
	// Its makers' image keeps it in /app, which is not on PATH. It finds its libraries there
	// only as the working folder, and Apptainer keeps the host's.
	if s.InImage && strings.Contains(s.Image, "ggml-org/llama.cpp") {
		args = append([]string{"sh", "-c", `LD_LIBRARY_PATH=/app${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec /app/llama-server "$@"`}, args...)
	}
	return Launch{Args: append(args, more...)}, err
}
