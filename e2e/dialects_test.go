//go:build unix

package e2e

import (
	"fmt"
	"math"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// endpointFile is an experiment on a running server, with no waits and with the lines given.
func endpointFile(t *testing.T, url string, lines ...string) string {
	t.Helper()
	head := []string{
		"engine: endpoint", "serving_mode: server", "endpoint.url: " + url,
		"measurement: {sensors: none, baseline: {enabled: false}}",
		"server: {warmup: {n_requests: 1}, traffic: {ramp_exclusion_seconds: 0}}",
	}
	return fileOf(t, "e.yaml", append(head, lines...)...)
}

// all is every body that the spy was sent, then the last one's route and team.
func (s *spy) all() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	bodies := mapped(s.seen, func(body gjson.Result) string { return body.Raw })
	return strings.Join(append(bodies, s.last.URL.Path, "team:"+s.last.Header.Get("X-Team")), "\n")
}

func TestAFileAndItsFlagsSendTheSameRequests(t *testing.T) {
	t.Parallel()
	trace := fileOf(t, "trace.jsonl", `{"timestamp": 0, "input_length": 5, "output_length": 2}`, `{"timestamp": 900, "input_length": 7, "output_length": 3}`)
	const counted = "server.traffic: {concurrency: 1, window_requests: 3}"
	const madeUp = "task.dataset.source: synthetic"
	for flags, lines := range map[string][]string{
		"-m a b --endpoint-type completions -H X-Team:red --extra-inputs seed:5 --request-count 3 -b 2 --num-prefix-prompts 2 --prefix-prompt-length 4 " +
			"--synthetic-input-tokens-stddev 3 --osl 4 --output-tokens-stddev 1 --output-tokens-mean-deterministic": {
			counted, madeUp, "endpoint: {type: completions, headers: {X-Team: red}}", "request: {streaming: false, extra_inputs: {seed: 5}}",
			"task: {models: [a, b], texts_per_request: 2, n_prefixes: 2, prefix_tokens: 4, input_tokens_stddev: 3, max_output_tokens: 4, output_tokens_stddev: 1, exact_output: true}",
		},
		"-m a --endpoint-type multimodal --streaming --osl 2 --request-count 3 --image-width-mean 8 --image-height-mean 6 --audio-length-mean 0.1": {
			counted, madeUp, "endpoint.type: multimodal", "task: {model: a, max_output_tokens: 2, images: {width_mean: 8, height_mean: 6}, audio: {seconds_mean: 0.1}}",
		},
		"-m a --endpoint-type rankings -b 2 --request-count 3": {counted, madeUp, "endpoint.type: rankings", "task: {model: a, texts_per_request: 2}"},
		"-m a --endpoint-type chat --streaming --osl 2 --num-sessions 2 --session-turns-mean 2": {
			madeUp, "task: {model: a, max_output_tokens: 2}", "server.sessions: {n_sessions: 2, turns_mean: 2}",
		},
		"-m a --endpoint-type ollama --endpoint api/chat --streaming --speed 3 --input-file payload:" + trace: {
			"endpoint: {type: ollama, path: api/chat}", "task: {model: a, max_output_tokens: null, dataset: {input_file: 'payload:" + trace + "'}}", "server.traffic.speed: 3",
		},
	} {
		t.Run(strings.Fields(strings.SplitAfter(flags, "--endpoint-type ")[1])[0], func(t *testing.T) {
			t.Parallel()
			byFlags := newSpy(t, nil)
			byFlags.try(t, flags+" --baseline 0 --isl 12 --random-seed 1 --prompt-salt 2 --warmup-request-count 1")
			byFile := newSpy(t, nil)
			file := endpointFile(t, byFile.url, append(lines, "task.max_input_tokens: 12")...)
			start(t, nil, "run", file, "--random-seed", "1", "--prompt-salt", "2").wait(0)
			shows(t, byFlags.all(), byFile.all())
		})
	}
}

func TestAStudySweepsRequestsAndStoresNoHeader(t *testing.T) {
	t.Parallel()
	s := newSpy(t, nil)
	file := endpointFile(t, s.url,
		"task: {model: m, max_input_tokens: 10, dataset: {source: synthetic}}", "server.traffic: {concurrency: 1, window_requests: 2}",
		"endpoint.type: embeddings", "sweep: {task.texts_per_request: [1, 3], endpoint.headers.X-Team: [hunter2, swordfish]}")
	r := start(t, nil, "run", file, "--json", "--no-gaps", "--cycles", "1", "--order", "sequential").wait(0)
	study := r.study()
	names := mapped(study.Experiments, func(e aggregate.Experiment) string { return e.Name })
	shows(t, "endpoint X-Team=REDACTED texts_per_request=1 endpoint X-Team=REDACTED-2 texts_per_request=3", names[0], names[3])
	tokens := mapped(study.Runs, func(run aggregate.StudyRun) (sum int) {
		for _, row := range requestRows(t, filepath.Join(study.Dir, *run.Dir)) {
			sum += *row.InputTokens
		}
		return sum
	})
	shows(t, "[20 20 60 60]", tokens)
	shows(t, "swordfish", s.last.Header.Get("X-Team"))
	written := files(t, r.cmd.Dir)
	written["the output"] = r.stdout.String() + r.stderr.String()
	for name, content := range written {
		if strings.Contains(name+content, "hunter2") || strings.Contains(name+content, "swordfish") {
			t.Errorf("a header's value is in %s", name)
		}
	}
}

func TestTuneSearchesTheConversationsOfATrace(t *testing.T) {
	t.Parallel()
	var turns []string
	for i := range 8 {
		turns = append(turns, fmt.Sprintf(`{"session_id": "%d", "input_length": 8, "output_length": 12}`, i%4))
	}
	l := newLab(t, "engine: sim\nserving_mode: server\nmeasurement.baseline.enabled: false\nstudy_execution.n_cycles: 2\n"+
		"task.dataset.input_file: payload:"+fileOf(t, "trace.jsonl", turns...)+"\n"+
		"server: {warmup: {n_requests: 0}, traffic: {slo: {tpot_ms: 5000}}}\nsweep: {server.sessions.concurrency: [1, 4]}\n")
	got := l.tune().wait(0).tuning()
	shows(t, "sim concurrency=4", got.Winner.Name)
	again := start(t, nil, "run", "--json", filepath.Join(got.Dir, aggregate.WinnerFile)).wait(0).result()
	last := requestRows(t, again.Dir)[7]
	shows(t, "8 2", again.Requests.OK, *last.Turn)
}

func TestProfileHasTheArrivalsAndTheSLOOfAFile(t *testing.T) {
	t.Parallel()
	dueTimes := func(dir string) []float64 {
		return mapped(requestRows(t, dir), func(row store.RequestRow) float64 { return math.Round(1e4 * row.StartS) })
	}
	tr := profile(t, nil, serve(t).url, "--sensor none --streaming --isl 9 --osl 20 --request-rate 200 --request-count 8 "+
		"--arrival-pattern gamma --arrival-smoothness 0.25 --arrival-seed 5 --slo-ttft 0 --slo-tpot 1m").wait(0).result()
	shows(t, "false true", *tr.SLO.TTFT.Met, *tr.SLO.TPOT.Met)
	file := endpointFile(t, newSpy(t, nil).url, "task: {model: m, max_input_tokens: 9, dataset: {source: synthetic}}",
		"server.traffic: {rate: 200, window_requests: 8, arrival: gamma, burstiness: 2, seed: 5}")
	due := dueTimes(tr.Dir)
	shows(t, fmt.Sprint(due), dueTimes(start(t, nil, "run", "--json", file).wait(0).result().Dir))
	if slices.Equal(due[:3], []float64{0, 50, 100}) {
		t.Errorf("they are evenly spaced: %v", due)
	}
}

func TestALateErrorNamesWhereTheValueWasGiven(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string]string{
		"measurement:\n  sensors: [nvlm]":                       "e.yaml, line 3: measurement.sensors",
		"measurement:\n  sensors: [cpu-model]\n  gpus: [7]":     "e.yaml, line 4: measurement.gpus",
		"sweep:\n  measurement.sensors: [nvlm, nvmll]":          "e.yaml, line 3: measurement.sensors",
		"task:\n  audio:\n    seconds_mean: 1\n    format: mp3": "e.yaml, line 5: task.audio.format",
		"task:\n  dataset:\n    input_file: absent.jsonl":       "e.yaml, line 4: absent.jsonl",
		"task:\n  dataset:\n    source: absent/set":             "e.yaml, line 4: ",
		"task:\n  tokenizer:\n    name: absent/one":             "e.yaml, line 4: the tokenizer absent/one",
		"output:\n  results_dir: /dev/null/results":             "e.yaml, line 3: no result folder",
	} {
		start(t, nil, "run", fileOf(t, "e.yaml", "engine: sim", lines)).wait(2).says(want)
	}
	start(t, nil, "run", fileOf(t, "e.yaml", "engine: sim"), "--sensor", "nvlm").wait(2).says("wattmark: --sensor")

	const running = "engine: endpoint\ntask: {model: sim, dataset: {source: synthetic}}\nmeasurement: {sensors: [none]}\nendpoint:"
	start(t, nil, "run", fileOf(t, "e.yaml", running, "  url: "+serve(t).url, "  path: nope")).wait(1).says("e.yaml, line 6: the server answered 404")
	gone := httptest.NewServer(nil)
	gone.Close()
	start(t, nil, "run", fileOf(t, "e.yaml", running, "  url: "+gone.URL)).wait(1).says("e.yaml, line 5: cannot connect")
}
