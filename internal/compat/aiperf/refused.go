package aiperf

import (
	"fmt"
	"slices"
	"strings"
)

// This file is what AIPerf 0.13 can do and profile cannot.

const underMeasure = "run AIPerf itself for that, with wattmark measure --requests FILE -- aiperf profile …, where FILE is its profile_export.jsonl"

// refusal names a flag, or a flag and its value. nearest is what comes closest here, or "".
func refusal(what, nearest string) error {
	if nearest != "" {
		nearest += ", or "
	}
	return fmt.Errorf("AIPerf's %s is not supported; %s%s", what, nearest, underMeasure)
}

// RefuseFlag explains a flag of AIPerf's that cannot be honoured. For any other name it returns nil.
func RefuseFlag(name string) error {
	for _, group := range refusedFlags() {
		switch {
		case !slices.Contains(strings.Fields(group.names), name):
		case len(name) == 1:
			return refusal("-"+name, group.nearest)
		default:
			return refusal("--"+name, group.nearest)
		}
	}
	return nil
}

type refused struct{ names, nearest string }

func refusedFlags() []refused {
	return []refused{
		{"config f", "give its settings as flags"},
		{"public-dataset hf-subset hf-weka-dataset dataset-filter", "download the data and give --input-file"},
		{"system-prompt system-prompt-file", "put the system message in the lines of --input-file"},
		{"shared-system-prompt-length user-context-prompt-length", "share a beginning with --num-prefix-prompts 1 --prefix-prompt-length N"},
		{"apply-chat-template", "drop it and --tokenizer, so that --isl includes the server's own template"},
		{"reset-kv-cache reset-kv-cache-timeout-seconds reset-kv-cache-path cache-bust", "drop it, as no run here repeats a prompt unless asked to"},
		{"wait-for-model-timeout wait-for-model-mode wait-for-model-interval", "start once the server is ready"},
		{"concurrency-ramp-duration request-rate-ramp-duration warmup-concurrency-ramp-duration warmup-request-rate-ramp-duration", "lead up to the load with --warmup-duration and --warmup-concurrency or --warmup-request-rate"},
		{"request-rate-series", "give the requests' times in a trace, with --fixed-schedule"},
		{"num-warmup-sessions", "give --warmup-request-count"},
		{"profile-run-disable-warmup-after-first", "drop it, as each run here follows a rest and so warms up again"},
		{"no-parameter-sweep-same-seed", "drop it and --random-seed"},
		{"convergence-metric convergence-stat convergence-threshold convergence-mode", "give --num-profile-runs"},
		{"server-metrics-formats slice-duration export-outputs-json export-http-trace show-trace-timing plot-required", "take the result's tables with wattmark export"},
		{"sweep-type variant sweep-variant", "give several values with commas between, or use wattmark analyze"},
		{`search-space search-metric search-stat search-direction search-max-iterations search-initial-points search-random-seed search-planner
			search-percentile-pooling search-sla search-sla-tier search-recipe search-style optuna-sampler optuna-acquisition optuna-terminator
			bo-constraint-mode ttft-sla-ms itl-sla-ms tpot-sla-ms e2e-sla-ms error-rate-sla slo-attainment-fraction degradation-threshold
			degradation-metric-tag degradation-stat isl-osl-pairs isl-min isl-max isl-steps osl-min osl-max osl-steps concurrency-min concurrency-max
			concurrency-steps`, "search with wattmark analyze --highest-load, --slo-ttft and --slo-tpot"},
		{`server-profiler server-profiler-timeout-seconds server-profiler-start-path server-profiler-stop-path per-chunk-usage download-video-content
			request-content-type session-header uuid-and-strip
			ignore-trace-delays use-think-time-only max-context-length allow-dataset-wrap no-allow-dataset-wrap trace-session-sample-ratio
			inter-turn-delay-cap-seconds max-idle-gap-cap-seconds replay-speedup open-loop-replay no-open-loop-replay open-loop-strict omit-kv-hints
			force-min-tokens no-force-min-tokens prompt-corpus image-source image-source-sampling
			video-batch-size batch-size-video video-duration video-fps video-width video-height video-synth-type video-format video-codec
			video-audio-sample-rate video-audio-num-channels video-audio-codec video-audio-depth
			rankings-passages-mean rankings-passages-stddev rankings-passages-prompt-token-mean rankings-passages-prompt-token-stddev
			rankings-query-prompt-token-mean rankings-query-prompt-token-stddev
			synthesis-prefix-len-multiplier synthesis-prefix-root-multiplier synthesis-prompt-len-multiplier synthesis-output-len-multiplier
			synthesis-max-isl synthesis-max-osl
			prefill-concurrency prefill-concurrency-ramp-duration warmup-prefill-concurrency warmup-prefill-concurrency-ramp-duration
			failed-request-threshold trajectory-start-min-ratio trajectory-start-max-ratio burst-phase-starts trace-idle-gap-cap-seconds
			system-idle-gap-cap-seconds scenario unsafe-override agentic-cache-warmup-duration agentic-warmup-grace-period
			user-centric-rate num-users request-cancellation-rate request-cancellation-delay
			otel-url stream otel-resource-attributes gen-ai-provider mlflow-tracking-uri mlflow-experiment mlflow-run-name mlflow-tag
			mlflow-parent-run-id mlflow-artifact-glob wandb-project wandb-entity wandb-run-name wandb-tag
			network-latency-automatic network-latency-mean network-latency-ping-interval
			accuracy-benchmark accuracy-tasks accuracy-n-shots accuracy-enable-cot accuracy-no-enable-cot accuracy-grader accuracy-system-prompt
			accuracy-verbose api-port api-host zmq-host zmq-ipc-path zmq-dual-bind`, ""},
	}
}

// refuseValues refuses those of AIPerf's choices that a flag which works cannot take.
func refuseValues(flags map[string]any) error {
	for _, flag := range []struct{ name, values string }{
		{"endpoint-type", "audio_transcription cohere_rankings chat_embeddings image_generation image_edit video_generation solido_rag raw"},
		{"custom-dataset-type", "baseten_trace inputs_json dag_jsonl sagemaker_data_capture tracelab weka_trace speed_bench"},
		{"arrival-pattern", "concurrency_burst"},
		{"export-level", "raw"},
	} {
		given, _ := flags[flag.name].(string)
		for value := range strings.FieldsSeq(flag.values) {
			if given == value || strings.HasPrefix(given, value+"_") {
				return refusal(fmt.Sprintf("--%s %.60s", flag.name, given), "")
			}
		}
	}
	return nil
}
