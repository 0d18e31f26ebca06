package cli

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/aiperf"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func noVariables(string) string { return "" }

func TestEveryFlagOfProfileThatBearsOnWhatIsSentHasAKey(t *testing.T) {
	sendNothing := []string{
		"cpu-watts", "price", "carbon-intensity", "pue", "json", "quiet", "verbose",
		"artifact-dir", "profile-export-file", "generate-plots", "service-kind", "tokenizer-trust-remote-code",
	}
	for _, o := range aiperf.Options() { // each becomes other flags, or none
		sendNothing = append(sendNothing, o.Name)
	}
	keys := settingsOf("file", llem.Schema())
	keyOf := map[string]string{}
	for _, f := range spec.Profile.Flags() {
		keyOf[f.Name] = f.Key
	}
	profileCommand(Environment{}).Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(sendNothing, f.Name) && !slices.Contains(keys, "file."+keyOf[f.Name]) {
			t.Errorf("--%s has no key in a file; add it to the table in bench/spec", f.Name)
		}
	})
}

// sent is what an experiment sends, and holds its requests to.
func sent(t *testing.T, e spec.Experiment) string {
	t.Helper()
	w := &e.Workload
	w.Batch = max(w.Batch, 1) // 0 is as 1
	w.ImageBatch = max(w.ImageBatch, 1)
	w.AudioBatch = max(w.AudioBatch, 1)
	text, err := json.MarshalIndent([]any{e.Model, e.Models, e.RandomModel, e.Endpoint, e.Workload, e.Traffic, e.Warmup, e.SLO, e.Goodput}, "", " ")
	testbench.Must(t, err)
	return string(text)
}

func experimentOfFlags(t *testing.T, line string) (e spec.Experiment, given map[string]any) {
	t.Helper()
	var p profile
	cmd := &cobra.Command{}
	p.attach(cmd)
	testbench.Must(t, cmd.ParseFlags(aiperf.RewriteArgs(strings.Fields("profile " + line))[1:]))
	testbench.Must(t, p.take(genaiperf.NewCommand("profile"), "profile", nil))
	e, err := p.given.Experiment(noVariables)
	testbench.Must(t, err)
	return e, givenFlags(cmd.Flags())
}

// profileDefaults is a file with what profile assumes, where a file assumes something else.
const profileDefaults = `
engine: endpoint
serving_mode: server
endpoint.url: localhost:1
request.streaming: false
task: {max_input_tokens: 550, max_output_tokens: null, random_seed: 7}
server: {traffic: {ramp_exclusion_seconds: 0, arrival: constant}, warmup: {n_requests: 0}}
`

func experimentOfFile(t *testing.T, text string) spec.Experiment {
	t.Helper()
	testbench.Must(t, os.WriteFile("base.yaml", []byte(profileDefaults), 0o600))
	testbench.Must(t, os.WriteFile("e.yaml", []byte("base: base.yaml\n"+text), 0o600))
	f, err := llem.ReadFile("e.yaml")
	testbench.Must(t, err)
	e, err := f.Experiment(noVariables)
	testbench.Must(t, err)
	return e
}

func TestAFileAndItsFlagsGiveTheSameExperiment(t *testing.T) {
	t.Chdir(t.TempDir())
	testbench.Must(t, os.WriteFile("in.jsonl", nil, 0o600))
	const madeUp = "task.dataset.source: synthetic\n"
	tried := map[string]any{}
	for flags, file := range map[string]string{
		"-m a b --model-selection-strategy random --endpoint-type generate --backend vllm --endpoint v9/x -H A:b -H A:c --header N:1 " +
			"--extra-inputs n:2 --request-timeout 2m --stall-timeout 500ms --streaming --concurrency 4 --request-count 9 --warmup-request-count 2": madeUp + `
task: {models: [a, b], model_selection: random}
endpoint: {type: generate, backend: vllm, path: v9/x, headers: {A: [b, c], N: 1}}
request: {extra_inputs: {n: 2}, timeout_seconds: 120, stall_timeout_seconds: 0.5, streaming: true}
server: {traffic: {concurrency: 4, window_requests: 9}, warmup: {n_requests: 2}}`,

		"-m a --endpoint-type chat --streaming --request-rate 5 --concurrency 3 --arrival-pattern gamma --arrival-smoothness 0.25 --arrival-seed 9 " +
			"-p 2s -s 5 --slo-ttft 0.5s --slo-tpot 20 --slo-percentile 0.9 -g request_latency:300": madeUp + `
task.model: a
request.streaming: true
server.traffic: {rate: 5, concurrency_cap: 3, arrival: gamma, burstiness: 2, seed: 9, interval_ms: 2000, stability_percent: 5,
  slo: {ttft_ms: 500, tpot_ms: 20, percentile: 0.9}, goodput: {request_latency: 300}}`,

		"-m a --endpoint-type completions --request-rate 5 --arrival-pattern poisson --request-count 9 --isl 20 --synthetic-input-tokens-stddev 2 --osl 30 " +
			"--output-tokens-stddev 3 --output-tokens-mean-deterministic --num-dataset-entries 4 --num-prefix-prompts 5 --prefix-prompt-length 6 -b 7 " +
			"--tokenizer org/t --tokenizer-revision v2 --prompt-salt 8": madeUp + `
endpoint.type: completions
task: {model: a, max_input_tokens: 20, input_tokens_stddev: 2, max_output_tokens: 30, output_tokens_stddev: 3, exact_output: true,
  dataset: {n_entries: 4, prompt_salt: 8}, n_prefixes: 5, prefix_tokens: 6, texts_per_request: 7, tokenizer: {name: org/t, revision: v2}}
server.traffic: {rate: 5, arrival: poisson, window_requests: 9}`,

		"-m a --endpoint-type multimodal --image-width-mean 1 --image-width-stddev 2 --image-height-mean 3 --image-height-stddev 4 --image-format jpeg " +
			"--batch-size-image 5 --audio-length-mean 0.5 --audio-length-stddev 0.25 --audio-format wav --audio-depths 8 24 --audio-sample-rates 44.1 " +
			"--audio-num-channels 2 --batch-size-audio 6": madeUp + `
endpoint.type: multimodal
task:
  model: a
  images: {width_mean: 1, width_stddev: 2, height_mean: 3, height_stddev: 4, format: jpeg, images_per_request: 5}
  audio: {seconds_mean: 0.5, seconds_stddev: 0.25, format: wav, depths: [8, 24], sample_rates_khz: 44.1, channels: 2, clips_per_request: 6}
server.traffic: {concurrency: 1, window_requests: 10}`,

		"-m a --endpoint-type chat --num-sessions 2 --session-concurrency 3 --session-turns-mean 4 --session-turns-stddev 5 " +
			"--session-turn-delay-mean 6 --session-turn-delay-stddev 7": madeUp + `
task.model: a
server.sessions: {n_sessions: 2, concurrency: 3, turns_mean: 4, turns_stddev: 5, delay_mean_ms: 6, delay_stddev_ms: 7}`,

		"-m a --endpoint-type chat --input-file in.jsonl --fixed-schedule --speed 4 --repeat-prompts --fixed-schedule-start-offset 1 --fixed-schedule-end-offset 2": `
task: {model: a, dataset: {input_file: in.jsonl, repeat_prompts: true}}
server.traffic: {fixed_schedule: true, speed: 4, trace_from_ms: 1, trace_to_ms: 2}`,

		"-m a --endpoint-type ollama --input-file payload:in.jsonl --session-concurrency 2 --session-delay-ratio 0.5": `
endpoint.type: ollama
task: {model: a, dataset: {input_file: payload:in.jsonl}}
server.sessions: {concurrency: 2, delay_ratio: 0.5}`,

		"-m a --endpoint-type chat --concurrency 2 --benchmark-duration 1m --benchmark-grace-period 5 --warmup-duration 9 --warmup-grace-period 1 --warmup-concurrency 3 " +
			"--warmup-request-rate 4 --warmup-arrival-pattern poisson --sequence-distribution 10|2,20:25;30,5:75 --server-metrics localhost:2": madeUp + `
endpoint.metrics_urls: [localhost:2]
task: {model: a, length_mix: '10|2,20:25;30,5:75', max_input_tokens: 30, max_output_tokens: 20}
server:
  traffic: {concurrency: 2, duration_seconds: 60, grace_seconds: 5}
  warmup: {limit_seconds: 9, grace_seconds: 1, concurrency: 3, rate: 4, arrival: poisson}`,

		"-m a --endpoint-type chat --osl 8 --random-range-ratio 0.5 --no-server-metrics": madeUp + `
endpoint.read_metrics: false
task: {model: a, max_output_tokens: 8, length_range_ratio: 0.5}
server.traffic: {concurrency: 1, window_requests: 10}`,

		"-m a --endpoint-type chat --input-file in.jsonl --custom-dataset-type mooncake_trace --isl-block-size 16 --trace-time-unit s": `
task: {model: a, dataset: {input_file: in.jsonl, format: mooncake_trace, block_tokens: 16, time_unit: s}}`,

		"-m a --endpoint-type chat --input-file in.jsonl --dataset-sampling-strategy shuffle --keep-replies --accuracy exact --score-command true": `
task: {model: a, dataset: {input_file: in.jsonl, sampling: shuffle}}
quality: {keep_replies: true, accuracy: exact, command: 'true'}
server.traffic: {concurrency: 1, window_requests: 10}`,

		"-m a --endpoint-type responses --input-file in.jsonl --custom-dataset-type mooncake_trace --isl-block-size 16 --trace-time-unit s": `
endpoint.type: responses
task: {model: a, dataset: {input_file: in.jsonl, format: mooncake_trace, block_tokens: 16, time_unit: s}}`,

		"-m a --endpoint-type messages -u localhost:2 --input-file in.jsonl --dataset-sampling-strategy shuffle": `
endpoint: {type: messages, url: null, urls: [localhost:1, localhost:2]}
task: {model: a, dataset: {input_file: in.jsonl, sampling: shuffle}}
server.traffic: {concurrency: 1, window_requests: 10}`,

		"-m a --endpoint-type rankings --input-file in.jsonl --concurrency 2 --request-count 5": `
endpoint.type: rankings
task: {model: a, dataset: {input_file: in.jsonl}}
server.traffic: {concurrency: 2, window_requests: 5}`,
	} {
		ofFlags, given := experimentOfFlags(t, "-u localhost:1 --random-seed 7 "+flags)
		if got, want := sent(t, experimentOfFile(t, file)), sent(t, ofFlags); got != want {
			t.Errorf("%s\nthe file gives %s\nthe flags give %s", flags, got, want)
		}
		maps.Copy(tried, given)
	}
	for _, f := range spec.Profile.Flags() {
		if tried[f.Name] == nil && f.Section != "" {
			t.Errorf("no case above gives --%s", f.Name)
		}
	}
}
