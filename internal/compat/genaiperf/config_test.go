package genaiperf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func translate(t *testing.T, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	subcommand, args, err := ReadConfig(path)
	return subcommand + " " + strings.Join(args, " "), err
}

func TestAConfigFileBecomesFlags(t *testing.T) {
	template := read(t, "testdata/template.yaml")
	for _, c := range [][2]string{
		{template, "profile --model=gpt2 --url=localhost:8001 --random-seed=0 --concurrency=1"},
		{
			strings.Replace(template, "analyze:", "analyze: {request_rate: {start: 3, stop: 20}}", 1),
			"analyze --model=gpt2 --url=localhost:8001 --random-seed=0 --sweep-type=request_rate --sweep-list=2,4,8,16",
		},
		{
			"\uFEFFmodel_name: a, b\r\nendpoint:\r\n  backend: VLLM\r\n  streaming: On\r\n  server_metrics_url: [x, y]\r\n",
			"profile --model=a --model=b --backend=vllm --streaming=true --server-metrics-urls=x --server-metrics-urls=y",
		},
		{
			"input: {extra: {n: 2, stop: [a]}, goodput: {request_latency: 2.5}, header: ['A:b', C: d], random_seed: 18446744073709551615, audio: {sample_rates: '16, 44.1'}}",
			`profile --extra-inputs={"n":2,"stop":["a"]} --goodput=request_latency:2.5 --header=A:b --header=C:d --random-seed=18446744073709551615 --audio-sample-rates=16 --audio-sample-rates=44.1`,
		},
		{"input: {image: {width: &w {mean: 64}, height: {<<: *w, stddev: 2}}}", "profile --image-width-mean=64 --image-height-stddev=2 --image-height-mean=64"},
		{"perf_analyzer: {stimulus: fixed_schedule, measurement: {num: 5}}", "profile --request-count=5 --fixed-schedule=true"},
		{"perf_analyzer: {stimulus: {request_rate: 0.5}, measurement: {num: 5, mode: INTERVAL}}", "profile --measurement-interval=5 --request-rate=0.5"},
		{"perf_analyzer: {measurement: {mode: interval}}", "profile --measurement-interval=10000"},
		{
			"analyze: {runtime_batch_size: {start: 64}, num_dataset_entries: {stop: 102}, concurrency: {stop: 8, step: 3}, request_rate: [7, 5]}",
			"analyze --sweep-type=batch_size --sweep-list=64,128 --sweep-type=num_dataset_entries --sweep-list=100,101,102 " +
				"--sweep-type=concurrency --sweep-list=1,4,7 --sweep-type=request_rate --sweep-list=7,5",
		},
	} {
		if got, err := translate(t, c[0]); got != c[1] || err != nil {
			t.Errorf("%.200s\ngave %s (%v)\nwant %s", c[0], got, err, c[1])
		}
	}
}

func TestNoKeyIsIgnored(t *testing.T) {
	for _, s := range fileKeys() {
		changed := map[kind]string{boolean: "true", whole: "7", decimal: "7", decimals: "7"}[s.kind]
		if changed == "" {
			changed = "other"
		}
		content := changed
		for path := strings.Split(s.key, "."); len(path) > 0; path = path[:len(path)-1] {
			content = "{" + path[len(path)-1] + ": " + content + "}"
		}
		if got, err := translate(t, content); err == nil && !strings.Contains(got, " --"+s.flag+"="+changed) || err != nil && !strings.Contains(err.Error(), "line 1: "+s.key+" ") {
			t.Errorf("%s gave %s (%v)", content, got, err)
		}
	}
}

func TestRefusalsSayWhereAndQuoteNoSecret(t *testing.T) {
	for content, want := range map[string]string{
		"# nothing":                                                       "model_names: NAME",
		"endpoint:\n  streming: true":                                     `c.yaml, line 2: "endpoint.streming" is not a key; the nearest is endpoint.streaming`,
		"URL: x":                                                          "the nearest is endpoint.url",
		"endpoint: chat":                                                  "line 1: keys and values are expected",
		"endpoint: {type: template}":                                      "endpoint.type template is not supported; use kserve",
		"process:\n\n  input_path: x":                                     "line 3: process.input_path cannot be honoured",
		"model_name: a\nmodel_names: b":                                   "line 2: model_names is already given",
		"tokenizer: {revision: 1.10}":                                     "put quotes",
		"input: {batch_size: 1.5}":                                        "whole number",
		"input: {goodput: {request_latency: -1}}":                         "not negative",
		"input: {header: {A: [hunter2]}}":                                 "input.header has a value that must be one value",
		"input: {header: {A: *hunter2}}":                                  "put quotes around text that begins with *",
		"input: {A:hunter2}":                                              `"input.A" is not a key`,
		"analyze: {concurrency: {till: 4}}":                               "use start, stop and step",
		"analyze: {concurrency: {step: 0}}":                               "from 1 as its step",
		"analyze: {request_rate: {stop: 4}}":                              "starts at 16",
		"input: {extra: &a {b: *a}}":                                      "use fewer aliases",
		strings.Repeat("# padding\n", 1<<17):                              "over 1 MiB",
		"analyze: {num_dataset_entries: {stop: 9223372036854775807}}":     "larger step",
		"perf_analyzer: {stimulus: {session_request_rate: 1}}":            "use session_concurrency",
		"perf_analyzer: {stimulus: {concurrency: 1, request_rate: 1}}":    "one load",
		"perf_analyzer: {measurement_interval: 1, measurement: {num: 2}}": "keep one",
	} {
		if _, err := translate(t, content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s gave %v, want %s", content, err, want)
		}
	}
}
