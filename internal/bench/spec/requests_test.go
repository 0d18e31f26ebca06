package spec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// onServer has three lines.
const onServer = "engine: endpoint\nserving_mode: server\nendpoint.url: 127.0.0.1:1\n"

const madeUp = "task: {model: m, dataset: {source: synthetic}}\nserver.traffic.concurrency: 1\n"

func TestARequestThatCannotBeSentIsRefusedByItsLine(t *testing.T) {
	dir := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "t.jsonl"), nil, 0o600))
	const trace = "task: {model: m, dataset: {input_file: 'payload:t.jsonl'}}\n"
	for text, want := range map[string]string{
		onServer + madeUp + "endpoint.type: template":                                     `line 6: endpoint.type "template" is not supported; use the type nearest to your API, with endpoint.path`,
		onServer + madeUp + "task.texts_per_request: 2":                                   "line 6: task.texts_per_request cannot be honoured, as endpoint.type chat takes one text",
		onServer + madeUp + "task.models: [a, b]":                                         "line 6: task.model and task.models both",
		onServer + madeUp + "task.images.width_mean: 9":                                   "line 6: task.images.width_mean is given, and an image needs both",
		onServer + madeUp + "task.audio.depths: [8, x]":                                   "line 6: an item of task.audio.depths must be a whole number",
		onServer + madeUp + "endpoint.path: 'https://me:hunter2@a/v1'":                    "line 6: endpoint.path takes a route",
		onServer + madeUp + "endpoint.headers: {A: REDACTED}":                             "line 6: endpoint.headers has a value that was masked",
		onServer + madeUp + "endpoint.headers: {'A:hunter2': b}":                          "line 6: endpoint.headers has a name that no header can have",
		onServer + madeUp + "endpoint.headers: {A: 1.10}":                                 "put quotes around it",
		onServer + madeUp + "endpoint.headers: ['A: hunter2']":                            "line 6: endpoint.headers must be keys and values",
		onServer + madeUp + "request.extra_inputs: {stream: true}":                        `line 6: request.extra_inputs cannot set "stream"`,
		onServer + madeUp + "server.traffic.goodput: {latency: 1}":                        `line 6: server.traffic.goodput has no metric "latency"`,
		onServer + madeUp + "server.traffic.speed: 2":                                     "line 6: server.traffic.speed is for a trace",
		onServer + madeUp + "request.streaming: off\nserver.traffic.slo.ttft_ms: 1":       "line 7: server.traffic.slo.ttft_ms needs the tokens' times; turn on request.streaming",
		onServer + madeUp + "server.traffic: {interval_ms: 50, window_seconds: 240}":      "two ways to end a run",
		onServer + trace + "server.traffic.window_seconds: 240":                           "line 5: server.traffic.window_seconds cannot be honoured with a trace",
		onServer + trace + "task.dataset.source: synthetic":                               "both give the prompts",
		onServer + "task: {model: m, n_prefixes: 2}\nserver.traffic.rate: 1":              "line 4: task.n_prefixes cannot be honoured with the dataset aienergyscore",
		"engine: vllm\ntask: {model: m, n_prefixes: 2, dataset.source: synthetic}":        "line 2: task.n_prefixes cannot be honoured, as offline",
		"engine: llamacpp\n" + trace:                                                      "line 2: a trace is traffic to a server",
		"engine: vllm\ntask.models: [a, b]":                                               "line 2: task.models take turns on a server that is already running",
		"engine: vllm\nserving_mode: server\n" + trace + "task.max_output_tokens:":        "line 4: vllm needs a length",
		"engine: vllm\nserving_mode: server\n" + madeUp + "server.sessions.n_sessions: 2": "line 5: server.sessions.n_sessions cannot be honoured, as vllm.endpoint_type completions",
	} {
		_, _, err := load(dir, text)
		got := fmt.Sprint(err)
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s\nwant %s", text, got, want)
		}
		if strings.Contains(got, "hunter2") {
			t.Errorf("the secret is in: %s", got)
		}
	}
}

func TestHeadersAreKeptOutOfAllThatIsStored(t *testing.T) {
	file := func(first string) string {
		return onServer + madeUp + "endpoint.path: v1/x?key=" + first + "\nsweep: {endpoint.headers.X-Team: [" + first + ", hunter3, 1.5]}"
	}
	_, s, err := load(t.TempDir(), file("hunter2"))
	testbench.Must(t, err)
	cell := s.Cells[1]
	e, err := cell.Settings.Resolve("", false, noVariables)
	testbench.Must(t, err)
	if got := e.Endpoint.Headers.Get("X-Team"); got != "hunter3" {
		t.Errorf("it sends %q", got)
	}
	if stored := fmt.Sprint(cell.Config, s.Skipped, cell.Alone(e), e.Redacted()); strings.Contains(stored, "hunter") {
		t.Errorf("got %s", stored)
	}
	if cell.Settings.Secret() == "" {
		t.Error("a cluster would be sent the header")
	}
	_, rotated, err := load(t.TempDir(), file("another"))
	testbench.Must(t, err)
	if rotated.Cells[0].ID != s.Cells[0].ID {
		t.Error("a cell's id follows from a secret")
	}
}

func TestATraceIsFoundBesideItsBaseAndFromTheWinnersFile(t *testing.T) {
	dir := t.TempDir()
	trace := filepath.Join(dir, "common", "t.jsonl")
	testbench.Must(t, os.Mkdir(filepath.Dir(trace), 0o700))
	testbench.Must(t, os.WriteFile(trace, nil, 0o600))
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "common", "b.yaml"), []byte("task.dataset.input_file: payload:t.jsonl"), 0o600))
	_, s, err := load(dir, "base: common/b.yaml\nengine: sim\nserving_mode: server\nsweep: {server.traffic.speed: [1, 2]}")
	testbench.Must(t, err)
	e, err := s.Cells[1].Settings.Resolve(s.File, false, noVariables)
	testbench.Must(t, err)
	if got := s.Cells[1].Alone(e).Flat()["task.dataset.input_file"]; got != "payload:"+trace {
		t.Errorf("got %v", got)
	}
}
