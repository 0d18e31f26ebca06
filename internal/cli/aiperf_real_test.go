package cli

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// everydayLines has each flag of AIPerf's that works, in one of its spellings. Both tools must take each line.
var everydayLines = []string{
	"--streaming --concurrency 10 --request-count 100 --warmup-request-count 5 --isl 100 --isl-stddev 10 --osl 50 --osl-stddev 5.0 --random-seed 3 " +
		"--num-dataset-entries 20 --tokenizer org/t --tokenizer-revision v2 --tokenizer-trust-remote-code --request-timeout-seconds 30.0 --custom-endpoint /v2/chat",
	"--model-names a,b --model-selection-strategy random --url 127.0.0.1:1 --request-rate 5 --concurrency 3 --arrival-pattern gamma --arrival-smoothness 0.25 " +
		"--benchmark-duration 60 --benchmark-grace-period 5 --warmup-duration 3 --warmup-grace-period 1 --warmup-request-rate 2 --warmup-concurrency 7 --warmup-arrival-pattern constant",
	"--request-rate 0.5 --vllm-burstiness 4 --benchmark-duration 9 --request-count 7 --seq-dist 10|2,20:25;30,5|1.5:75",
	"--request-rate 8 --request-rate-mode poisson --request-count 7 --isl 10 --osl 8 --random-range-ratio 0.2 --random-corpus-style vllm --num-prefix-prompts 2 --prefix-prompt-length 4",
	"--streaming --extra-inputs a:1 b:0.5,c:x ignore_eos:true -H A:b C:d --goodput request_latency:250 --gpu-telemetry 127.0.0.1:2/metrics dashboard --server-metrics 127.0.0.1:3 127.0.0.1:4/metrics",
	"--api-key k --use-legacy-max-tokens --use-server-token-count --no-gpu-telemetry --no-server-metrics --transport http --connection-reuse-strategy pooled --url-strategy round_robin",
	"--conversation-num 4 --concurrency 2 --conversation-turn-mean 3 --conversation-turn-stddev 1 --conversation-turn-delay-mean 1000.0 --conversation-turn-delay-stddev 200 --conversation-turn-delay-ratio 1",
	"--image-width-mean 30 --image-width-stddev 2 --image-height-mean 20 --image-height-stddev 1 --image-format png --image-batch-size 2 " +
		"--audio-length-mean 1.5 --audio-length-stddev 0.5 --audio-format wav --audio-depths 24 --audio-sample-rates 44.1 --audio-num-channels 2 --audio-batch-size 3",
	"--endpoint-type embeddings --batch-size 4 --output-artifact-dir out --profile-export-prefix mine --export-level summary --ui none --auto-plot",
	"--input-file trace.jsonl --custom-dataset-type mooncake_trace --fixed-schedule --fixed-schedule-auto-offset --synthesis-speedup-ratio 2 --isl-block-size 16",
	"--input-file trace.jsonl --custom-dataset-type mooncake_trace --fixed-schedule --fixed-schedule-start-offset 10 --fixed-schedule-end-offset 90",
	"--input-file trace.jsonl --custom-dataset-type mooncake_trace --no-fixed-schedule --request-count 5",
	"--input-file prompts.jsonl --custom-dataset-type single_turn --dataset-sampling-strategy shuffle --concurrency 2 --request-count 5",
	"--num-profile-runs 3 --profile-run-cooldown-seconds 1 --confidence-level 0.95 --set-consistent-seed --no-vary-seed-per-trial --no-profile-run-disable-warmup-after-first " +
		"--concurrency 1,2 --request-count 5,6 --isl 10,20 --osl-stddev 1,2 --osl 9 --parameter-sweep-cooldown-seconds 1 --parameter-sweep-mode repeated --parameter-sweep-same-seed --no-sweep-table",
	"--request-rate 1,2.5 --arrival-pattern constant --benchmark-duration 3,4 --num-profile-runs 2 --vary-seed-per-trial --no-set-consistent-seed",
	"--conversation-num 30 --conversation-turn-mean 3 --request-rate 5 --arrival-pattern poisson --concurrency 4 --request-count 50",
	"--conversation-turn-mean 3 --concurrency 4 --benchmark-duration 20",
	"--conversation-num 2,3 --conversation-turn-mean 3,4",
	"--verbose --extra-verbose --log-level debug --workers-max 2 --record-processors 1 --stats-interval 5 --no-auto-plot",
}

// sameSettings has paths into AIPerf's configuration, each with the path into ours that must agree with it.
var sameSettings = map[string]string{
	"endpoint.urls.0": "endpoint.url", "endpoint.type": "endpoint.type", "endpoint.streaming": "endpoint.streaming", "endpoint.path": "endpoint.path",
	"endpoint.extra.a": "endpoint.extra_inputs.a", "endpoint.extra.b": "endpoint.extra_inputs.b", "endpoint.extra.c": "endpoint.extra_inputs.c",
	"endpoint.extra.ignore_eos": "endpoint.extra_inputs.ignore_eos", "endpoint.headers.A": "endpoint.headers.A.0", "endpoint.headers.C": "endpoint.headers.C.0",
	"models.items.1.name": "models.1", "slos.request_latency": "goodput.request_latency", "tokenizer.name": "workload.tokenizer",
	"gpu_telemetry.urls.0": "measurement.server_metrics_urls.0", "server_metrics.urls.0": "endpoint.metrics_urls.0", "server_metrics.urls.1": "endpoint.metrics_urls.1",

	"phases.profiling.concurrency": "traffic.[concurrency_cap,concurrency].0", "phases.profiling.rate": "traffic.rate", "phases.profiling.sessions": "workload.sessions.count",
	"phases.profiling.duration": "traffic.deadline.seconds", "phases.profiling.grace_period": "traffic.deadline.grace_seconds",
	`[phases.profiling].#(type!="fixed_schedule").requests`: "traffic.requests",
	"phases.profiling.start_offset":                         "workload.trace_part.from_ms", "phases.profiling.end_offset": "workload.trace_part.to_ms",
	"phases.warmup.requests": "traffic.warmup_requests", "phases.warmup.duration": "warmup.deadline.seconds", "phases.warmup.grace_period": "warmup.deadline.grace_seconds",
	"phases.warmup.rate": "warmup.pace.rate", "phases.warmup.concurrency": "[warmup.pace.concurrency_cap,traffic.concurrency].0",

	"datasets.0.random_seed": "workload.random_seed", "datasets.0.path": "workload.input_file", "datasets.0.synthesis.speedup_ratio": "traffic.speed",
	"datasets.#(prompts.osl).prompts.isl.mean": "workload.input_tokens.mean", "datasets.#(prompts.osl).prompts.isl.stddev": "workload.input_tokens.stddev",
	"datasets.0.prompts.osl.mean": "workload.output_tokens.mean", "datasets.0.prompts.osl.stddev": "workload.output_tokens.stddev",
	"datasets.0.prompts.batch_size": "workload.batch_size", "datasets.0.prompts.random_range_ratio": "workload.output_tokens.range_ratio",
	"datasets.0.prompts.sequence_distribution.0.isl.stddev": "workload.length_mix.0.isl_stddev", "datasets.0.prompts.sequence_distribution.1.osl.stddev": "workload.length_mix.1.osl_stddev",
	"datasets.0.prompts.sequence_distribution.#.probability": "workload.length_mix.#.prob", "datasets.0.prompts.sequence_distribution.#.osl.mean": "workload.length_mix.#.osl",
	"datasets.0.prefix_prompts.pool_size": "workload.prefixes", "datasets.0.prefix_prompts.length": "workload.prefix_tokens",
	"datasets.0.turns.mean": "workload.sessions.turns.mean", "datasets.0.turns.stddev": "workload.sessions.turns.stddev",
	"datasets.0.turn_delay.mean": "workload.sessions.delay_ms.mean", "datasets.0.turn_delay.stddev": "workload.sessions.delay_ms.stddev",
	"datasets.0.images.batch_size": "workload.image_batch_size", "datasets.0.audio.batch_size": "workload.audio_batch_size",
}

// askAIPerf has the installed AIPerf list its flags, and parse some command lines.
func askAIPerf(t *testing.T, lines [][]string) gjson.Result {
	t.Helper()
	script := filepath.Join(testbench.Root(), "internal", "cli", "testdata", "aiperf_parse.py")
	cmd := exec.CommandContext(t.Context(), testbench.Python(t, "WATTMARK_TEST_AIPERF_PYTHON"), "-B", script)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	cmd.Stdin = strings.NewReader(asJSON(t, lines).Raw)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	return gjson.ParseBytes(out)
}

func TestRealAIPerfsFlagsWorkOrAreRefusedByName(t *testing.T) {
	t.Chdir(t.TempDir())
	testbench.Must(t, os.WriteFile("trace.jsonl", []byte(`{"timestamp": 50, "input_length": 5, "output_length": 3}`), 0o600))
	testbench.Must(t, os.WriteFile("prompts.jsonl", []byte(`{"text": "a"}`), 0o600))
	var lines [][]string
	for _, line := range everydayLines {
		if !strings.Contains(line, "--url ") {
			line += " -m a -u 127.0.0.1:1"
		}
		if !strings.Contains(line, "--endpoint-type") {
			line += " --endpoint-type chat"
		}
		lines = append(lines, strings.Fields(line))
	}
	theirs := askAIPerf(t, lines)
	t.Run("each flag", func(t *testing.T) { checkEachFlag(t, theirs.Get("flags").Array(), slices.Concat(lines...)) })
	t.Run("each line means the same", func(t *testing.T) {
		compared := map[string]bool{}
		for i, line := range lines {
			checkMeaning(t, line, theirs.Get("plans").Array()[i], compared)
		}
		for path := range sameSettings {
			if !compared[path] {
				t.Errorf("no line gives AIPerf's %s", path)
			}
		}
	})
}

// checkEachFlag wants all the spellings of a flag to be one flag here that a line tries, or all to be refused.
func checkEachFlag(t *testing.T, flags []gjson.Result, tried []string) {
	t.Helper()
	ours := profileCommand(Environment{}).Flags()
	var working, refused int
	for _, flag := range flags {
		var names, taken []string
		for _, name := range flag.Get("names").Array() {
			names = append(names, name.Str)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "-vv" }) // which here is -v twice
		for _, name := range names {
			own := ours.Lookup(strings.TrimPrefix(name, "--"))
			if len(name) == len("-m") {
				own = ours.ShorthandLookup(name[1:])
			}
			if own != nil {
				taken = append(taken, own.Name)
				continue
			}
			var stderr strings.Builder
			status := Main(t.Context(), strings.Fields("profile "+onChat+name+" 1"), Environment{Stdout: &stderr, Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }})
			if status != exitBadInput || !strings.Contains(stderr.String(), "AIPerf's "+name+" is not") || !strings.Contains(stderr.String(), "wattmark measure --requests") {
				t.Errorf("%s is not refused by name: status %d, %s", name, status, &stderr)
			}
		}
		switch {
		case taken == nil:
			refused++
		case len(taken) < len(names) || len(slices.Compact(taken)) > 1:
			t.Errorf("%v are one flag of AIPerf's, and here %v", names, taken)
		case !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(tried, name) }):
			t.Errorf("%v is taken, and none of everydayLines shows that it works", names)
		default:
			working++
		}
	}
	t.Logf("of AIPerf's %d flags, %d work and %d are refused by name", len(flags), working, refused)
	if len(flags) < 200 {
		t.Error("its list was not read whole")
	}
}

func checkMeaning(t *testing.T, line []string, plan gjson.Result, compared map[string]bool) {
	t.Helper()
	p, a, err := planProfile(line...)
	points := plan.Get("points").Array()
	if err != nil || len(a.Loads) != len(points) || a.Cycles != int(plan.Get("runs").Int()) {
		t.Errorf("%v: AIPerf has %d points, %s times each; here: %v", line, len(points), plan.Get("runs"), err)
		return
	}
	for i, point := range points {
		load := a.Loads[i]
		ours := asJSON(t, load.Experiment)
		for theirPath, ourPath := range sameSettings {
			want, got := point.Get(theirPath), ours.Get(ourPath)
			if !want.Exists() {
				continue
			}
			compared[theirPath] = true
			if !agree(want, got) {
				t.Errorf("%v: AIPerf's %s is %s, and our %s is %s", line, theirPath, want.Raw, ourPath, got.Raw)
			}
		}
		want, got := variationOfGaps(point.Get("phases.profiling")), load.Experiment.Traffic.Burstiness
		if math.Abs(want-got) > 1e-9 {
			t.Errorf("%v: the gaps vary by %g in AIPerf, and by %g here", line, want, got)
		}
		folder := point.Get("folder").Str
		if dir := p.line.ExportsOf(a.Loads[0], load, 1).Dir; !strings.HasSuffix(dir, folder) {
			t.Errorf("%v: AIPerf's folder is %s, and ours %s", line, folder, dir)
		}
	}
}

// agree compares numbers by value, as Python writes them with decimal points.
func agree(theirs, ours gjson.Result) bool {
	switch {
	case theirs.IsArray():
		return slices.EqualFunc(theirs.Array(), ours.Array(), agree)
	case theirs.Type == gjson.Number:
		return theirs.Num == ours.Num
	}
	return theirs.String() == ours.String()
}

// variationOfGaps is the coefficient of variation of a phase's arrivals. Its smoothness is the gamma distribution's shape.
func variationOfGaps(phase gjson.Result) float64 {
	switch phase.Get("type").Str {
	case "poisson":
		return 1
	case "gamma":
		return 1 / math.Sqrt(phase.Get("smoothness").Num)
	}
	return 0
}
