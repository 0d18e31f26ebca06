package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/compat/aiperf"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// planProfile reads a command line as far as profile does before it sends anything.
func planProfile(args ...string) (*profile, *genaiperf.Analysis, error) {
	p := &profile{}
	cmd := &cobra.Command{Use: "profile"}
	p.attach(cmd)
	err := cmd.ParseFlags(aiperf.RewriteArgs(append([]string{"profile"}, args...))[1:])
	if err != nil {
		return nil, nil, cmd.FlagErrorFunc()(cmd, err)
	}
	if err := cmd.Args(cmd, cmd.Flags().Args()); err != nil {
		return nil, nil, err
	}
	if err := p.take(genaiperf.NewCommand("profile"), "profile", nil); err != nil {
		return nil, nil, err
	}
	a, err := p.line.Analysis(p.given, noVariables)
	return p, a, err
}

func asJSON(t *testing.T, value any) gjson.Result {
	t.Helper()
	text, err := json.Marshal(value)
	testbench.Must(t, err)
	return gjson.ParseBytes(text)
}

const onChat = "-m a -u 127.0.0.1:1 --endpoint-type chat "

func TestAIPerfsFlagsBecomeSettings(t *testing.T) {
	for _, c := range []struct{ flags, path, want string }{
		{"--request-rate 2 --vllm-burstiness 4", "traffic.burstiness", "0.5"},
		{"--benchmark-duration 5 --benchmark-grace-period inf", "traffic.[requests,deadline]", `[0,{"seconds":5,"grace_seconds":604800}]`},
		{"--isl-stddev=10.0", "workload.input_tokens.stddev", "10"},
		{"--gpu-telemetry dashboard 127.0.0.1:2 pynvml", "measurement.[sensors,server_metrics_urls]", `[["nvml"],["http://127.0.0.1:2/metrics"]]`},
		{"--gpu-telemetry --server-metrics --streaming", "endpoint.[streaming,metrics_urls]", "[true]"},
		{"--no-gpu-telemetry", "measurement.sensors", `["none"]`},
		{"--no-server-metrics=false", "endpoint.[no_metrics]", "[]"},
		{"-m b,c", "models", `["a","b","c"]`},
		{`--extra-inputs a:1,b:true c:x,y stop:["a:1,b:2"]`, "endpoint.extra_inputs", `{"a":1,"b":true,"c":"x,y","stop":["a:1,b:2"]}`},
		{`-H A:1,B:2 {"C":"3"} --api-key k`, "endpoint.headers", `{"A":["1,B:2"],"Authorization":["Bearer k"],"C":["3"]}`},
		{"--use-legacy-max-tokens", "endpoint.extra_inputs", `{"max_completion_tokens":null}`},
		{"--endpoint-type=hf-tei-rankings", "endpoint.[type,extra_inputs]", `["rankings",{"rankings":"tei"}]`},
		{"--tokenizer builtin", "workload.[tokenizer]", "[]"},
		{"--num-profile-runs 2", "workload.random_seed", "42"},
		{"--request-rate 2 --num-prefix-prompts 1", "defaults", `{"--arrival-pattern":"constant","--prefix-prompt-length":"100"}`},
		{"--concurrency 8", "defaults", `{"--request-count":"16"}`},
		{"--request-rate 2 --arrival-pattern constant", "[defaults]", "[]"},
	} {
		_, a, err := planProfile(strings.Fields(onChat + c.flags)...)
		if err != nil {
			t.Errorf("%s: %v", c.flags, err)
			continue
		}
		got := asJSON(t, a.Loads[0].Experiment).Get(c.path).Raw
		if got != c.want {
			t.Errorf("%s gives %s %s, want %s", c.flags, c.path, got, c.want)
		}
	}
}

func TestAIPerfsFlagsAreNeverPassedOver(t *testing.T) {
	const underMeasure = "wattmark measure --requests FILE -- aiperf profile"
	for flags, want := range map[string]string{
		"--benchmark-grace-period 30":                    "give --benchmark-duration, or drop it",
		"--warmup-grace-period 1":                        "give --warmup-duration, or drop it",
		"--benchmark-duration 5 -p 100":                  "two ways to end a run",
		"--seq-dist 1,1:100 --osl 9":                     "--output-tokens-mean and --sequence-distribution both",
		"--seq-dist 1,1:100 --input-file aiperf_test.go": "is for made-up prompts",
		"--seq-dist 1,1:1":                               "--sequence-distribution has shares that add up to 1",
		"--random-range-ratio 0.5 --isl-stddev 3":        "both spread the lengths",
		"--server-metrics a:1 --no-server-metrics":       "keep one",
		"--gpu-telemetry --no-gpu-telemetry":             "keep one",
		"--gpu-telemetry hunter2":                        "--gpu-telemetry number 1 is not known",
		"--api-key hunter2 -H authorization:hunter2":     "keep one",
		"-H Key: hunter2:a":                              "takes only flags",
		"--url 127.0.0.1:1 chat":                         "takes only flags",
		"--request-count 1,000":                          `has "000" among its values`,
		"--concurrency 1,2.5":                            "--concurrency must be a whole number",
		"--concurrency 1,2 --concurrency 3":              "is given twice",
		"--num-profile-runs 0":                           "give from 1",
		"--profile-run-cooldown-seconds NaN":             "give from 0",
		"--export-level all":                             "give summary or records",
		"--gpu-telemetry metrics.csv":                    underMeasure,
		"--export-level RAW":                             underMeasure,
		"--confidence-level 0.99":                        underMeasure,
		"--connection-reuse-strategy never":              underMeasure,
		"--endpoint-type image-generation":               underMeasure,
		"--vary-seed-per-trial --random-seed 1":          underMeasure,
		"-f a.yaml":                                      "AIPerf's -f is not supported",
	} {
		_, _, err := planProfile(strings.Fields(onChat + flags)...)
		got := fmt.Sprint(err)
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngave %s\nwant %s", flags, got, want)
		}
	}
}

func TestAnAPIKeyIsInNothingThatIsStored(t *testing.T) {
	_, a, err := planProfile(strings.Fields(onChat + "--api-key hunter2 --server-metrics me:hunter2@127.0.0.1:2 127.0.0.1:3/m?key=hunter2 --concurrency 1,2")...)
	testbench.Must(t, err)
	load := a.Loads[1]
	stored := asJSON(t, []any{load.Experiment.Redacted(), load.Invocation, load.Design}).Raw
	if strings.Contains(stored, "hunter2") {
		t.Errorf("got %s", stored)
	}
}
