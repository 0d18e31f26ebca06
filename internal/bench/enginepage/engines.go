package enginepage

import "github.com/wattmark/wattmark/internal/meter/journal"

// An engine is the names on one kind of server's page.
type engine struct {
	name string
	// counters and gauges give what each metric counts or shows.
	counters map[string]journal.Counter
	gauges   map[string]journal.Gauge
	// countsAtEnd says that output tokens are counted when a request ends, and not at each step.
	countsAtEnd bool
	// gaugesLag says that its gauges are set now and then, and may show work that is over.
	gaugesLag bool
	// hidesZeros says that a counter is not on the page until it first moves.
	hidesZeros bool
}

// engines lists them in the order in which they are looked for. Triton comes last, as a vLLM
// inside it has metrics of its own on the same page.
func engines() []engine {
	return []engine{
		{
			name: "vllm",
			counters: map[string]journal.Counter{
				"vllm:request_success_total":   journal.RequestCount,
				"vllm:prompt_tokens_total":     journal.InputCount,
				"vllm:generation_tokens_total": journal.OutputCount,
				"vllm:prefix_cache_hits_total": journal.CachedCount,
				"vllm:num_preemptions_total":   journal.PreemptionCount,
			},
			gauges: map[string]journal.Gauge{
				"vllm:num_requests_running": journal.Running,
				"vllm:num_requests_waiting": journal.Waiting,
				"vllm:kv_cache_usage_perc":  journal.CacheUsed,
				"vllm:gpu_cache_usage_perc": journal.CacheUsed, // its earlier name
			},
		},
		{
			name:        "sglang",
			countsAtEnd: true,
			gaugesLag:   true,
			hidesZeros:  true,
			counters: map[string]journal.Counter{
				"sglang:num_requests_total":           journal.RequestCount,
				"sglang:prompt_tokens_total":          journal.InputCount,
				"sglang:generation_tokens_total":      journal.OutputCount,
				"sglang:cached_tokens_total":          journal.CachedCount,
				"sglang:num_retracted_requests_total": journal.PreemptionCount,
			},
			gauges: map[string]journal.Gauge{
				"sglang:num_running_reqs": journal.Running,
				"sglang:num_queue_reqs":   journal.Waiting,
				"sglang:token_usage":      journal.CacheUsed,
			},
		},
		{
			// It counts no requests, no input that came from its cache, and no output of a request
			// that was cancelled.
			name:        "llamacpp",
			countsAtEnd: true,
			counters: map[string]journal.Counter{
				"llamacpp:prompt_tokens_total":    journal.InputCount,
				"llamacpp:tokens_predicted_total": journal.OutputCount,
			},
			gauges: map[string]journal.Gauge{
				"llamacpp:requests_processing":  journal.Running,
				"llamacpp:requests_deferred":    journal.Waiting,
				"llamacpp:kv_cache_usage_ratio": journal.CacheUsed, // in earlier builds
			},
		},
		{
			// Only its TensorRT-LLM back end counts tokens.
			name:        "triton",
			countsAtEnd: true,
			gaugesLag:   true,
			counters: map[string]journal.Counter{
				"nv_inference_request_success": journal.RequestCount,
				"nv_llm_input_token_len_sum":   journal.InputCount,
				"nv_llm_output_token_len_sum":  journal.OutputCount,
			},
			gauges: map[string]journal.Gauge{
				"nv_inference_pending_request_count": journal.Waiting,
				tensorRTActive:                       journal.Running,
			},
		},
	}
}

const (
	processStart = "process_start_time_seconds"
	// tensorRTRequests has a series for each kind of request, of which tensorRTActive stands for one.
	tensorRTRequests = "nv_trt_llm_request_metrics"
	tensorRTActive   = tensorRTRequests + ":active"
	tensorRTBlocks   = "nv_trt_llm_kv_cache_block_metrics"
)

func (e engine) has(metric string) bool { return e.counters[metric] != "" || e.gauges[metric] != "" }
