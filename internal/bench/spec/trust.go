package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/runner"
)

// This file tells the settings that anyone's folder may have from those that could run a command,
// write a file or reach an address. It lists the harmless ones, so that a new key, or an engine's
// new argument, needs trust until it is added here.

// harmlessText matches the keys whose free text is only a name, or a file to read.
var harmlessText = regexp.MustCompile(`^(study_name|version|label|task\..*|\w+\.model|\w+\.llem_execution\..*|server\.traffic\.goodput|` +
	`endpoint\.headers|measurement\.(sensors|gpus|measurement_window)|study_execution\.(gpu_indices|relocate)|quality\.(reference|at_least|at_most))$`)

// harmlessArguments are engines' own, and choose only how they compute and sample.
const harmlessArguments = `attention_backend attn_implementation batch_size block_size bnb_4bit_compute_dtype bnb_4bit_quant_type bnb_4bit_use_double_quant
	cache_prompt cache_ram cache_type_k cache_type_v chunked_prefill_size cont_batching context_length cpu_offload_gb ctx_size data_parallel_size device_map
	disable_cuda_graph disable_radix_cache do_sample dp_size dtype early_stopping enable_chunked_prefill enable_prefix_caching enforce_eager flash_attn
	frequency_penalty gpu_layers gpu_memory_utilization ignore_eos kv_cache_dtype length_penalty load_in_4bit load_in_8bit max_batch_size max_model_len
	max_new_tokens max_num_batched_tokens max_num_seqs max_num_tokens max_running_requests max_seq_len max_tokens mem_fraction_static min_new_tokens min_p
	min_tokens mlock n n_gpu_layers no_mmap num_batch num_beams num_ctx num_gpu num_predict num_thread parallel pipeline_parallel_size presence_penalty
	prompt_lookup_num_tokens quantization random_seed repeat_penalty repetition_penalty revision seed tensor_parallel_size temperature threads threads_batch
	top_k top_p torch_dtype tp_size typical_p ubatch_size use_cache
	OLLAMA_CONTEXT_LENGTH OLLAMA_FLASH_ATTENTION OLLAMA_KV_CACHE_TYPE OLLAMA_NUM_PARALLEL`

var (
	// plainValue cannot be taken for a flag, a path, an address or a repository.
	plainValue = regexp.MustCompile(`^(\w[\w.:+-]*|-[\d.]+)$`)
	// onARegistry matches a model's name that begins with a host's, from which Ollama would pull it.
	onARegistry = regexp.MustCompile(`^[\w-]+([.:][\w-]+)+/|^[^/.~][^/]*/[^/:]+/[^/.]+(:|$)|://`)
	ofArguments = regexp.MustCompile(`^(passthrough_kwargs|request\.extra_inputs)$|\.(engine|sampling)_params$`)
)

// NeedsTrust lists, as KEY: VALUE, the parts of a setting that are not known to be harmless.
// remoteCode says that the user lets a model's own code run.
func NeedsTrust(path string, value any, remoteCode bool) []string {
	k, _ := lookup(path)
	whole := []string{path + ": " + Text(value)}
	isModel := strings.HasSuffix(path, ".model") || path == "task.models"
	switch {
	case value == nil:
		return nil
	case strings.HasPrefix(path, "cluster."):
		return whole
	case isModel && (remoteCode || onARegistry.MatchString(Text(value))):
		return whole
	case ofArguments.MatchString(path):
		return unknownArguments(path, as[map[string]any](value))
	case strings.HasPrefix(path, "runners.") && slices.Contains(runner.Kinds(), Text(value)): // with the engine's usual image
		return nil
	case k.choices != nil, k.item != "", k.kind == Boolean, k.kind == Integer, k.kind == Real, harmlessText.MatchString(path):
		return nil
	}
	return whole
}

func unknownArguments(path string, arguments map[string]any) (unknown []string) {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value := Text(arguments[name])
		if !slices.Contains(strings.Fields(harmlessArguments), name) || !plainValue.MatchString(value) {
			unknown = append(unknown, path+"."+name+": "+value)
		}
	}
	return unknown
}
