//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func putFile(t *testing.T, path, content string) {
	t.Helper()
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestAStudyDoesNotResumeOnAReplacedModelFile(t *testing.T) {
	t.Parallel()
	weights := filepath.Join(t.TempDir(), "m.gguf")
	putFile(t, weights, "the first")
	l := newLab(t, brief+"engine: sim\nstudy_execution: {n_cycles: 1, experiment_order: interleave}\nsweep: {task.model: ["+weights+"]}")
	l.run().wait(0)

	putFile(t, weights, "the other")
	l.run("--resume").wait(2).says("since run 1, the weights of " + weights + " were files:")
	l.run("--resume", "--cycles", "2").wait(2).says("cannot be resumed")

	putFile(t, weights, "the first")
	if runs := l.run("--resume", "--cycles", "2").wait(0).study().Experiments[0].Summary.Runs; runs != 2 {
		t.Errorf("with the file put back, %d runs were pooled", runs)
	}
}

func TestAStudyDoesNotResumeOnAReplacedAdapter(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	weights, first, second := filepath.Join(dir, "m.gguf"), filepath.Join(dir, "a.gguf"), filepath.Join(dir, "b.gguf")
	putFile(t, weights, "GGUF\x03"+strings.Repeat("\x00", 19))
	putFile(t, first, "one adapter")
	putFile(t, second, "another")
	script := "#!/bin/sh\nwhile [ $# -gt 0 ] && [ \"$1\" != --port ]; do shift; done\n[ $# -gt 0 ] && exec " + program + " sim --listen 127.0.0.1:$2 --model " + weights + "\n"
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "llama-server"), []byte(script), 0o700))
	l := newLab(t, brief+"engine: llamacpp\nrunners: {llamacpp: process}\nstudy_execution: {n_cycles: 1, experiment_order: interleave}\n"+
		"sweep: {task.model: ["+weights+"], llamacpp.engine_params.lora: ["+first+", "+second+"]}", "PATH="+dir+":"+os.Getenv("PATH"))
	l.run("--sensor", "none").wait(0)
	putFile(t, second, "retrained")
	l.run("--sensor", "none", "--resume", "--cycles", "2").wait(2).says("the weights of " + second + " were files:")
}

func TestAStudyStopsWhenAnotherModelAnswersForAnAlias(t *testing.T) {
	t.Parallel()
	var behind atomic.Value
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"model": %q, "system_fingerprint": "%d", "choices": [{"text": "x", "finish_reason": "length"}], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}`,
			behind.Load(), rand.Int())
	}))
	t.Cleanup(gateway.Close)
	l := newLab(t, brief+"engine: endpoint\nendpoint: {url: "+gateway.URL+"}\nstudy_execution: {n_cycles: 1, experiment_order: interleave}\nsweep: {task.model: [prod]}")
	behind.Store("small")
	l.run().wait(0)
	behind.Store("large")
	l.run("--resume", "--cycles", "2").wait(1).says("the replies for prod named the model small and now name large")
	behind.Store("small")
	got := statuses(l.run("--resume", "--cycles", "2").wait(0).study())
	if got != "cc" {
		t.Errorf("with the model put back, the runs are %s", got)
	}
}

// A redeployable is a simulator that says what it serves, as vLLM does.
type redeployable struct {
	server
	deployed atomic.Pointer[deployment]
}

type deployment struct{ root, version string }

func serveRedeployable(t *testing.T) *redeployable {
	s := &redeployable{server: serve(t)}
	s.deployed.Store(&deployment{"org/first", "1.0"})
	routes := http.NewServeMux()
	routes.Handle("/", s.Handler())
	routes.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data": [{"id": "sim", "owned_by": "vllm", "root": %q}]}`, s.deployed.Load().root)
	})
	routes.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version": %q}`, s.deployed.Load().version)
	})
	front := httptest.NewServer(routes)
	t.Cleanup(front.Close)
	s.url = front.URL
	return s
}

func TestAStudyStopsBeforeMeasuringAServerThatHasChanged(t *testing.T) {
	t.Parallel()
	s := serveRedeployable(t)
	first := s.deployed.Load()
	l := newLab(t, brief+"engine: endpoint\nendpoint: {url: "+s.url+"}\nstudy_execution: {n_cycles: 1, experiment_order: interleave}\nsweep: {task.model: [sim]}")
	l.run().wait(0)
	sent := s.soFar().Requests
	for want, changed := range map[string]deployment{
		"were served:first and are now served:other": {"org/other", "1.0"},
		"version was 1.0 and is now 2.0":             {"org/first", "2.0"},
	} {
		s.deployed.Store(&changed)
		l.run("--resume", "--cycles", "2").wait(1).says(want)
	}
	if now := s.soFar().Requests; now != sent {
		t.Errorf("the server has had %d requests, and had %d before it changed", now, sent)
	}
	s.deployed.Store(first)
	if got := statuses(l.run("--resume", "--cycles", "2").wait(0).study()); got != "cc" {
		t.Errorf("with the server put back, the runs are %s", got)
	}
}

func TestCompareAndRecordTellRunsOfOneNameApart(t *testing.T) {
	t.Parallel()
	s, dir := serveRedeployable(t), t.TempDir()
	prompts, profiles := filepath.Join(dir, "prompts.txt"), filepath.Join(dir, "profiles.toml")
	measure := func(text string) string {
		putFile(t, prompts, text)
		return profile(t, nil, s.url, s.metrics+"--request-count 4 --osl 16 --baseline 1s --input-file "+prompts).wait(0).result().Dir
	}
	a := measure("one two\nthree four\n")
	s.deployed.Store(&deployment{"org/other", "2.0"})
	b := measure("five six\nseven eight\n")

	c := start(t, nil, "compare", a, b, "--json").wait(0).comparison()
	for key, code := range map[string]string{"setup.weights": "weights_differ", "setup.engine_version": "engine_differs", "setup.dataset": "prompts_differ"} {
		if !slices.ContainsFunc(c.Pairs[0].Differences, func(d aggregate.Difference) bool { return d.Key == key }) {
			t.Errorf("%s is not among %v", key, c.Pairs[0].Differences)
		}
		if !c.Warnings.Has(notice.Code(code)) {
			t.Errorf("%s is not among %v", code, c.Warnings)
		}
	}

	start(t, nil, "record", "chat", "--profiles", profiles, "--from", a).wait(0)
	const refusal = "weights: served:first, not served:other; engine's version: 1.0, not 2.0"
	start(t, nil, "record", "chat", "--profiles", profiles, "--from", b).wait(2).says(refusal)
	start(t, nil, strings.Fields("record chat -m sim -u "+s.url+s.metrics+"--profiles "+profiles)...).wait(2).says(refusal)
}

func TestRealServersRevealTheirWeights(t *testing.T) {
	const flags = "-m tiny --request-count 1 --isl 8 --osl 2 --sensor none"
	llama := profile(t, nil, testbench.LlamaCpp(t), flags).wait(0).result().Setup
	if !strings.HasPrefix(llama.Weights, "files:") {
		t.Errorf("llama.cpp's weights are %q", llama.Weights)
	}
	ollama := testbench.Ollama(t)
	own := profile(t, nil, ollama, flags+" --endpoint-type ollama").wait(0).result().Setup
	asOpenAI := profile(t, nil, ollama, flags).wait(0).result().Setup
	if !strings.HasPrefix(own.Weights, "ollama:") {
		t.Errorf("Ollama's weights are %q", own.Weights)
	}
	if asOpenAI.Weights != own.Weights {
		t.Errorf("through OpenAI's API they are %q, and through its own %q", asOpenAI.Weights, own.Weights)
	}
	if versions := []string{llama.EngineVersion, own.EngineVersion, asOpenAI.EngineVersion}; slices.Contains(versions, "") {
		t.Errorf("the versions are %q", versions)
	}
}
