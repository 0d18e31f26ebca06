package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file knows the values that an engine is sure to refuse, so that a study
// skips such a cell and does not load a model for it.

// A span is the values that some arguments may have.
type span struct {
	names     string // with spaces between them
	low, high float64
	wanted    string
}

func atLeast(low float64, names string) span {
	return span{names, low, math.Inf(1), fmt.Sprintf("at least %g", low)}
}

func positive(names string) span {
	return span{names, math.SmallestNonzeroFloat64, math.Inf(1), "above 0"}
}

func share(names string) span {
	return span{names, math.SmallestNonzeroFloat64, 1, "above 0, and at most 1"}
}

// CheckArguments gives the first reason that the named engine would refuse its arguments.
// It passes any argument that it does not know.
func CheckArguments(name string, params, sampling map[string]any) error {
	var ofParams, ofSampling []span
	var conflict error
	switch name {
	case "transformers":
		ofParams = []span{atLeast(1, "num_beams prompt_lookup_num_tokens")}
		ofSampling = []span{positive("repetition_penalty"), atLeast(0, "top_k")}
		conflict = transformersConflict(params, sampling)
	case "vllm":
		ofParams = []span{
			atLeast(1, "tensor_parallel_size pipeline_parallel_size max_num_seqs max_num_batched_tokens kv_cache_memory_bytes"),
			atLeast(0, "cpu_offload_gb"), share("gpu_memory_utilization"),
		}
		ofSampling = []span{
			positive("repetition_penalty"), share("top_p"), atLeast(-1, "top_k"), atLeast(0, "min_tokens"), atLeast(1, "n"),
			{"presence_penalty frequency_penalty", -2, 2, "from -2 to 2"},
		}
		conflict = vllmConflict(params)
	case "tensorrt":
		ofParams = []span{atLeast(1, "tensor_parallel_size pipeline_parallel_size max_input_len max_seq_len max_num_tokens")}
		ofSampling = []span{positive("repetition_penalty"), atLeast(0, "top_k"), atLeast(1, "n")}
		conflict = tensorrtConflict(params)
	}
	if err := checkSpans(name+".engine_params", params, ofParams); err != nil {
		return err
	}
	if err := checkSpans(name+".sampling_params", sampling, ofSampling); err != nil {
		return err
	}
	return conflict
}

func checkSpans(section string, arguments map[string]any, spans []span) error {
	for _, s := range spans {
		for name := range strings.FieldsSeq(s.names) {
			value, given := numeric(arguments[name])
			if given && (value < s.low || value > s.high) {
				return fmt.Errorf("%s.%s is %g; give a value that is %s", section, name, value, s.wanted)
			}
		}
	}
	return nil
}

func numeric(v any) (float64, bool) {
	n, err := strconv.ParseFloat(word(v), 64)
	return n, err == nil
}

func transformersConflict(params, sampling map[string]any) error {
	flash := strings.HasPrefix(word(params["attn_implementation"]), "flash_attention")
	beams, _ := numeric(params["num_beams"])
	replies, _ := numeric(sampling["num_return_sequences"])
	switch {
	case params["load_in_4bit"] == true && params["load_in_8bit"] == true:
		return errors.New("load_in_4bit and load_in_8bit are two ways to quantize a model; keep one")
	case flash && params["dtype"] == "float32":
		return errors.New("FlashAttention does not compute in float32; give dtype: bfloat16 or float16, or attn_implementation: sdpa")
	case beams > 1 && replies > beams:
		return errors.New("num_return_sequences is over num_beams; lower it")
	}
	return nil
}

func vllmConflict(params map[string]any) error {
	tokens, limited := numeric(params["max_num_batched_tokens"])
	sequences, _ := numeric(params["max_num_seqs"])
	if limited && tokens < sequences {
		return errors.New("max_num_batched_tokens is under max_num_seqs, and a step takes a token of each sequence; raise it")
	}
	return nil
}

func tensorrtConflict(params map[string]any) error {
	if slices.Contains([]string{"trt", "tensorrt"}, word(params["backend"])) {
		return nil
	}
	for _, name := range []string{"fast_build", "quant_config", "engine_path"} {
		if params[name] != nil && params[name] != false {
			return fmt.Errorf("tensorrt.engine_params.%s is for a compiled engine; remove it, or set backend: tensorrt", name)
		}
	}
	return nil
}
