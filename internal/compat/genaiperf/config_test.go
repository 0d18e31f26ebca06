package genaiperf

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func configOf(t *testing.T, content string) (*Command, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return ReadConfig(path)
}

// translate gives a file's command, then its settings and options in order, each as NAME=VALUE.
func translate(t *testing.T, content string) (string, error) {
	t.Helper()
	c, err := configOf(t, content)
	if err != nil {
		return "", err
	}
	var words []string
	for name, s := range c.settings.With(c.options) {
		words = append(words, name+"="+spec.Text(s.Value))
	}
	slices.Sort(words)
	return c.Name + " " + strings.Join(words, " "), nil
}

func TestAConfigFileBecomesSettings(t *testing.T) {
	template := read(t, "testdata/template.yaml")
	for _, c := range [][2]string{
		{template, `config endpoint.url=localhost:8001 server.traffic.concurrency=1 task.models=["gpt2"] task.random_seed=0`},
		{
			strings.Replace(template, "analyze:", "analyze: {request_rate: {start: 3, stop: 20}}", 1),
			`analyze endpoint.url=localhost:8001 sweep-list=["2,4,8,16"] sweep-type=["request_rate"] task.models=["gpt2"] task.random_seed=0`,
		},
		{
			"\uFEFFmodel_name: a, b\r\nendpoint:\r\n  backend: VLLM\r\n  streaming: On\r\n  server_metrics_url: [x, y]\r\n",
			`config endpoint.backend=vllm measurement.server_metrics_urls=["x","y"] request.streaming=true task.models=["a","b"]`,
		},
		{
			"input: {extra: {n: 2}, goodput: {request_latency: 2.5}, header: ['A:b', C: d], audio: {sample_rates: '16, 44.1'}}",
			`config endpoint.headers=["A:b","C:d"] request.extra_inputs=["{\"n\":2}"] server.traffic.goodput=["request_latency:2.5"] task.audio.sample_rates_khz=[16,44.1]`,
		},
		{
			"input: {image: {width: &w {mean: 64}, height: {<<: *w, stddev: 2}}}",
			"config task.images.height_mean=64 task.images.height_stddev=2 task.images.width_mean=64",
		},
		{"perf_analyzer: {stimulus: fixed_schedule, measurement: {num: 5}}", "config server.traffic.fixed_schedule=true server.traffic.window_requests=5"},
		{"perf_analyzer: {stimulus: {request_rate: 0.5}, measurement: {num: 5, mode: INTERVAL}}", "config server.traffic.interval_ms=5 server.traffic.rate=0.5"},
		{"perf_analyzer: {measurement: {mode: interval}}", "config server.traffic.interval_ms=10000"},
		{
			"analyze: {runtime_batch_size: {start: 64}, num_dataset_entries: {stop: 102}, concurrency: {stop: 8, step: 3}, request_rate: [7, 5]}",
			`analyze sweep-list=["64,128","100,101,102","1,4,7","7,5"] sweep-type=["batch_size","num_dataset_entries","concurrency","request_rate"]`,
		},
	} {
		got, err := translate(t, c[0])
		testbench.Must(t, err)
		if got != c[1] {
			t.Errorf("%.200s\ngave %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestASeedKeepsEveryDigit(t *testing.T) {
	c, err := configOf(t, "model_names: m\ninput: {random_seed: 9007199254740993}")
	testbench.Must(t, err)
	cfg, err := c.Experiment(noVariables)
	testbench.Must(t, err)
	if cfg.Workload.Seed != 9007199254740993 {
		t.Errorf("got %d", cfg.Workload.Seed)
	}
}

func noVariables(string) string { return "" }

func TestAFaultInAConfigFileIsNamedByItsLineAndKey(t *testing.T) {
	for content, want := range map[string]string{
		"endpoint:\n  type: embeddings\n  streaming: true":                           "line 4: endpoint.streaming cannot be honoured, as endpoint.type embeddings does not stream",
		"endpoint:\n  url: 'grpc://a'":                                               "line 3: endpoint.url is not an HTTP address",
		"endpoint:\n  server_metrics_urls: [a, 'b:x']":                               "line 3: endpoint.server_metrics_urls number 2 is not an HTTP address",
		"input:\n  header: [hunter2]":                                                "line 3: input.header number 1 is not valid",
		"input:\n  file: absent.txt":                                                 "line 3: absent.txt, of input.file, does not exist",
		"input:\n  sessions: {turns: {mean: 2}}":                                     "line 3: input.sessions.turns.mean is for conversations; give input.sessions.num",
		"perf_analyzer:\n  stimulus: {concurrency: 0}":                               "line 3: perf_analyzer.stimulus.concurrency is 0; give a value from 1",
		"output:\n  profile_export_file: a/b.json":                                   "line 3: output.profile_export_file takes a name with no folder; give the folder with output.artifact_directory",
		"analyze:\n  concurrency: [1]\n  runtime_batch_size: [2]":                    "line 4: analyze.runtime_batch_size cannot be honoured",
		"analyze: {request_rate: [1]}\nperf_analyzer:\n  stimulus: {concurrency: 4}": "line 4: analyze.request_rate is swept, which perf_analyzer.stimulus.concurrency rules out",
	} {
		c, err := configOf(t, "model_names: m\n"+content)
		testbench.Must(t, err)
		if c.Name == "analyze" {
			_, err = c.Analysis(noVariables)
		} else {
			_, err = c.Experiment(noVariables)
		}
		if got := fmt.Sprint(err); !strings.Contains(got, "c.yaml, "+want) {
			t.Errorf("%s\ngave %s\nwant %s", content, got, want)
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
		got, err := translate(t, content)
		name := s.flag
		if f, isSetting := settingFlag(s.flag); isSetting {
			name = f.Key
		}
		want := regexp.QuoteMeta(" "+name+"=") + `\[?"?` + changed
		if err != nil {
			got = err.Error()
			want = "line 1: " + s.key + " "
		}
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gave %s", content, got)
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
