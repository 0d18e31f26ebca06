//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file plants made-up secrets and prompts wherever they can be given, has servers and
// engines repeat them, and searches all that is stored or printed.

// canary is in each of them.
const (
	canary        = "c4nary"
	canaryInPath  = "/Zq7" + canary + "0123456789ab"
	canaryAddress = "https://me:" + canary + "-url@127.0.0.1:1" + canaryInPath + "/v1?sig=" + canary + "-query"
)

func canaryPrompts(t *testing.T) string {
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf(`{"text": "Note %d:\nthe patient \"%s\" is überfällig"}`, i, canary))
	}
	return fileOf(t, "prompts.jsonl", lines...)
}

// gossip answers as the simulator does, under any first segment of the path. It refuses every
// third generation, and then quotes a part of the request: another each time.
func gossip(t *testing.T) string {
	simulator := serve(t).Handler()
	var generations atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "completions") || generations.Add(1)%3 != 0 {
			http.StripPrefix(canaryInPath, simulator).ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body) // a part of it will do
		var cookies []string
		for _, cookie := range r.Cookies() {
			cookies = append(cookies, cookie.Value)
		}
		quotes := []string{string(body), fmt.Sprint(r.URL, cookies, r.Header.Get("Authorization")), fmt.Sprintf("%+q", body)}
		http.Error(w, "refused: "+quotes[generations.Load()/3%3], http.StatusBadRequest)
	}))
	t.Cleanup(server.Close)
	return server.URL + canaryInPath
}

// gossipingEngine puts on PATH a llama-server that prints all that it is given, and then does as told.
func gossipingEngine(t *testing.T, prompts, then string) (env []string) {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nenv\necho \"started with $* $AWS_SECRET_ACCESS_KEY\"\nhead -n 3 %s | cut -c 11-\nwhile [ $# -gt 0 ] && [ \"$1\" != --port ]; do shift; done\n%s\n", prompts, then)
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "llama-server"), []byte(script), 0o700))
	return []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "AWS_SECRET_ACCESS_KEY=" + canary + "-aws", "DATABASE=postgres://me:" + canary + "-db@db/x", "HF_TOKEN=" + canary + "-hub"}
}

// canaryFile is an experiment with credentials in a section of its engine's settings.
func canaryFile(t *testing.T, section, prompts, more string) string {
	params, err := json.Marshal(map[string]any{
		"mmproj_url": canaryAddress, "ssl_key_password": canary + "'s", "loader": map[string]any{"aws_secret_access_key": canary + "-map"},
		"loader_json": `{"store": {"token": "` + canary + `-json"}}`,
	})
	testbench.Must(t, err)
	return fileOf(t, "canary.yaml", "engine: llamacpp", "serving_mode: offline", "runners.llamacpp: process", "llamacpp."+section+": "+string(params),
		"task: {model: "+testbench.TinyModel(t)+", max_output_tokens: 2, dataset: {source: "+prompts+", n_prompts: 8}}",
		"offline.warmup.enabled: false", "measurement: {sensors: [none], baseline: {enabled: false}}", more)
}

// wantNoCanary searches a run's output and its folder, with a report of each result and the rows of
// its compressed tables. It returns all that it searched.
func wantNoCanary(t *testing.T, r *run) (searched string) {
	t.Helper()
	texts := map[string]string{"the output": r.stdout.String() + r.stderr.String()}
	for name := range files(t, r.cmd.Dir) {
		dir := filepath.Join(r.cmd.Dir, filepath.Dir(name))
		if base := filepath.Base(name); base == "result.json" || base == "study.json" {
			report := start(t, nil, "report", dir).wait(0)
			texts["the report of "+name] = report.stdout.String() + report.stderr.String()
		}
		if filepath.Base(name) == "result.json" {
			stored, err := store.ReadRun(dir)
			testbench.Must(t, err)
			texts["the tables of "+name] = fmt.Sprintf("%+v", stored.Log)
		}
	}
	for name, content := range files(t, r.cmd.Dir) {
		texts[name] = name + "\n" + content
	}
	for name, text := range texts {
		if at := strings.Index(text, canary); at >= 0 {
			t.Errorf("%s holds: %s", name, text[max(0, at-100):min(len(text), at+100)])
		}
		searched += text
	}
	return searched
}

func TestNoCanaryIsStoredOrShown(t *testing.T) {
	t.Parallel()
	prompts := canaryPrompts(t)
	key := []string{"WATTMARK_API_KEY=" + canary + "-key"}
	toServer := func(t *testing.T, command string) []string {
		return append(strings.Fields(command), "-m", "sim", "-u", gossip(t), "--endpoint-type", "chat", "--input-file", prompts,
			"-H", "Cookie: theme=dark; session="+canary+"-cookie", "--extra-inputs", "base:"+canaryAddress,
			"--extra-inputs", `{"vendor": "{\"password\": \"`+canary+`-json\"}"}`)
	}
	const (
		load    = " --osl 2 --request-count 9 --warmup-request-count 3 --baseline 0 --generate-plots --server-metrics-urls " + canaryAddress
		crash   = "exit 1"
		twice   = "study_execution: {n_cycles: 2, experiment_gap_seconds: 0, cycle_gap_seconds: 0}"
		refusal = "refused: "
	)
	failSome := "exec " + program + " sim --listen 127.0.0.1:$2 --fault error-status=4"
	onCluster := func(t *testing.T, lines ...string) *run {
		return start(t, nil, "run", "--dry-run", fileOf(t, "cluster.yaml", append(lines, "engine: vllm")...))
	}
	for name, c := range map[string]struct {
		start  func(t *testing.T) *run
		status int
		// kept shows that what held the canaries was searched.
		kept string
	}{
		"profile": {func(t *testing.T) *run { return start(t, key, toServer(t, "profile"+load)...) }, 0, refusal},
		"analyze": {func(t *testing.T) *run { return start(t, key, toServer(t, "analyze --sweep-list 1,2"+load)...) }, 0, refusal},
		"record": {func(t *testing.T) *run {
			return start(t, key, toServer(t, "record p --max-concurrency 1 --batches 3 --repetitions 1 --max-output-tokens 16 --baseline 2s"+serve(t).metrics)...)
		}, 0, refusal},
		"a dry run": {func(t *testing.T) *run {
			return start(t, nil, "run", "--dry-run", canaryFile(t, "engine_params", prompts, ""))
		}, 0, "--mmproj-url"},
		"a dry run in JSON": {func(t *testing.T) *run {
			return start(t, nil, "run", "--dry-run", "--json", canaryFile(t, "engine_params", prompts, ""))
		}, 0, "--mmproj-url"},
		"a model at a URL": {func(t *testing.T) *run {
			return start(t, gossipingEngine(t, prompts, crash), "run", canaryFile(t, "sampling_params", prompts, twice), "-m", canaryAddress)
		}, 1, "REDACTED"},
		"an engine's arguments": {func(t *testing.T) *run {
			return start(t, gossipingEngine(t, prompts, crash), "run", canaryFile(t, "engine_params", prompts, ""))
		}, 2, "engine_params.loader seems to hold a credential"},
		"an engine that crashes": {func(t *testing.T) *run {
			return start(t, gossipingEngine(t, prompts, crash), "run", canaryFile(t, "sampling_params", prompts, ""))
		}, 1, "started with"},
		"a study in which some requests fail": {func(t *testing.T) *run {
			return start(t, gossipingEngine(t, prompts, failSome), "run", canaryFile(t, "sampling_params", prompts, twice))
		}, 0, "started with"},
		"a proxy": {func(t *testing.T) *run {
			p := startProxy(t, nil, gossip(t), "--sensor none --no-ask-usage")
			for range 3 {
				p.send("POST", chatPath+"?key="+canary, chatOf("sim", 1, 1), "Cookie", "session="+canary)
			}
			if status := p.own("status").Raw; strings.Contains(status, canary) {
				t.Errorf("its status is %s", status)
			}
			testbench.Must(t, p.cmd.Process.Signal(os.Interrupt))
			return p.run
		}, 0, "the upstream answered 400"},
		"Kubernetes": {func(t *testing.T) *run {
			return onCluster(t, "task.model: m", "cluster.kubernetes: {image: w, claim: c}", "vllm.engine_params.traces: "+canaryAddress)
		}, 2, "seems to hold a credential"},
		"Slurm's setup": {func(t *testing.T) *run {
			return onCluster(t, "task.model: m", "cluster.slurm.setup: export AWS_SECRET_ACCESS_KEY="+canary)
		}, 2, "holds a token"},
		"Slurm's options": {func(t *testing.T) *run {
			return onCluster(t, "task.model: m", `cluster.slurm.sbatch_options: {export: "ALL,HF_TOKEN=`+canary+`"}`)
		}, 2, "seems to hold a credential"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(wantNoCanary(t, c.start(t).wait(c.status)), c.kept) {
				t.Errorf("%q is nowhere", c.kept)
			}
		})
	}
}

func TestAStudyWithMaskedSettingsResumes(t *testing.T) {
	t.Parallel()
	var open atomic.Bool
	upstream := serve(t).Handler()
	// This server answers only once it is open, and only if it is given the real password.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		admitted := open.Load() && strings.Contains(string(body), canary)
		if r.Method == http.MethodPost && !admitted {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		upstream.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	l := newLab(t, brief+"engine: endpoint\ntask.model: sim\nmeasurement.sensors: [none]\nstudy_execution: {n_cycles: 2}\n"+
		fmt.Sprintf("endpoint: {url: %q, type: completions, sampling_params: {password: %s}}", server.URL, canary))
	first := l.run().wait(1).study()
	open.Store(true)
	resumed := l.run("--resume").wait(0).study()
	if resumed.Dir != first.Dir {
		t.Errorf("it began anew in %s", resumed.Dir)
	}
}
