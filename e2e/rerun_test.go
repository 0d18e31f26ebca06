//go:build unix

package e2e

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file runs folders again, packs them, and tries and shares engines within a study.

// runOrder is a study's experiments, in the order of its runs.
func runOrder(s *aggregate.Study) (text string) {
	for _, run := range s.Runs {
		text += fmt.Sprint(run.Experiment, "/", run.Cycle, " ")
	}
	return text
}

// moved takes the lab's study elsewhere, and removes its file.
func (l *lab) moved() string {
	dir := filepath.Join(l.t.TempDir(), "moved")
	testbench.Must(l.t, os.Rename(l.dir(), dir))
	testbench.Must(l.t, os.Remove(l.file))
	return dir
}

// unzipped packs a folder, and gives the one that the pack unzips to.
func unzipped(t testing.TB, dir string, flags ...string) string {
	file := filepath.Join(t.TempDir(), "p.zip")
	start(t, nil, append([]string{"pack", dir, "-o", file}, flags...)...).wait(0)
	archive, err := zip.OpenReader(file)
	testbench.Must(t, err)
	defer archive.Close()
	into := t.TempDir()
	testbench.Must(t, os.CopyFS(into, archive))
	return store.Locate(into)
}

func TestAMovedStudyAndItsPackRunAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t, strings.Replace(brief, "synthetic", "p.txt", 1)+"engine: sim\nsweep: {task.max_output_tokens: [4, 8]}")
	prompts := filepath.Join(filepath.Dir(l.file), "p.txt")
	testbench.Must(t, os.WriteFile(prompts, []byte("one\ntwo\n"), 0o600))
	first := l.run("--cycles", "1", "--random-seed", "7", "--price", "0.3").wait(0).study()
	dir := l.moved()
	packed := unzipped(t, dir, "--anonymous", "--with-prompts")
	for name, text := range files(t, packed) {
		if strings.Contains(text, filepath.Dir(l.file)) {
			t.Errorf("%s has the study's path", name)
		}
	}

	testbench.Must(t, os.Remove(prompts))
	start(t, nil, "run", dir).wait(2).says("needs p.txt").says("--look-in")
	other := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(other, "p.txt"), []byte("three\nfour\n"), 0o600))
	changed := start(t, nil, "run", dir, "--json", "--look-in", other)
	shared := start(t, nil, "run", packed, "--json")
	start(t, nil, "report", packed).wait(0)

	again := changed.wait(0).says("Unlike the original: the prompts were").study()
	wantEqual(t, runOrder(again), runOrder(first))
	wantEqual(t, again.Design.RerunOf, "moved")
	wantEqual(t, resultsOf(t, again)[0].Warnings.Has(runcode.RerunPrompts), true)
	wantKnown(t, resultsOf(t, again)[0].Footprint.Cost.Estimate)
	wantEqual(t, runOrder(shared.wait(0).study()), runOrder(first))
	wantNoText(t, shared.stderr.String(), "Unlike the original")
}

func TestAFoldersAddressGetsNoKeyWithoutTrust(t *testing.T) {
	t.Parallel()
	s := serve(t)
	first := profile(t, nil, s.url, "--request-count 2 --isl 8 --osl 2 --baseline 0 --sensor none -H X-Team:blue").wait(0).result()
	sent := s.soFar().Requests
	key := []string{"WATTMARK_API_KEY=mine"}
	start(t, key, "run", first.Dir).wait(2).says("lacks a part of endpoint.headers")
	headers := filepath.Join(t.TempDir(), "h.yaml")
	testbench.Must(t, os.WriteFile(headers, []byte("endpoint.headers: {X-Team: blue}"), 0o600))
	start(t, key, "run", first.Dir, "--with", headers).wait(2).says("endpoint.url: " + s.url).says("--trust")
	wantEqual(t, s.soFar().Requests, sent)

	again := start(t, key, "run", first.Dir, "--with", headers, "--trust", "--json").wait(0).result()
	wantEqual(t, again.Setup.RerunOf, filepath.Base(first.Dir))
	wantEqual(t, *again.Requests.InputTokens, *first.Requests.InputTokens)
	wantOther(t, *again.Setup.PromptSalt, *first.Setup.PromptSalt)
	wantOther(t, again.Setup.Software["kernel"], "")
}

func TestReleasedFoldersRunAgain(t *testing.T) {
	eachRelease(t, func(s shelf) {
		server := serve(s)
		here := " --json -u " + server.url + server.metrics
		run := s.run("run ./run --baseline 0" + here)
		killed := s.run("run ./killed --dry-run" + here)
		study := s.run("run ./study --no-gaps --json")
		tuning := s.run("run ./tune --dry-run --json")

		wantEqual(s, run.wait(0).says("endpoint.url was").result().Requests.OK, 12)
		killed.wait(0)
		stored, err := aggregate.ReadStudy(filepath.Join(s.dir, "study"))
		testbench.Must(s, err)
		wantEqual(s, runOrder(study.wait(0).says("does not give its gaps").study()), runOrder(stored))
		wantEqual(s, strings.Contains(tuning.wait(0).stdout.String(), `"experiment": "sim-fea1f6d719"`), true)
	})
}

func TestACellThatCannotRunFailsItsTrial(t *testing.T) {
	t.Parallel()
	l := newLab(t, brief+"engine: sim\nexperiments: [{}, {sim.engine_params.no_such_flag: 1}]", "TMPDIR="+t.TempDir())
	l.run("--trial").wait(1).says("1 of 2 experiments failed their trial").says("no_such_flag=1: the engine stopped")
	left, err := os.ReadDir(l.out)
	testbench.Must(t, err)
	wantEqual(t, len(left), 0)
}

// twoLoads is two loads on one engine, which would send the same first prompts.
const twoLoads = `engine: sim
serving_mode: server
task: {max_input_tokens: 64, max_output_tokens: 4}
measurement: {baseline: {enabled: false}}
server: {warmup: {mode: fixed, duration_seconds: 0}, traffic: {concurrency: 1, ramp_exclusion_seconds: 0}}
study_execution: {n_cycles: 1, experiment_order: interleave}
sweep: {server.traffic.window_requests: [4, 5]}
`

func TestAReusedEngineHasNoneOfTheNextRunsPrompts(t *testing.T) {
	t.Parallel()
	l := newLab(t, twoLoads, "TMPDIR="+t.TempDir())
	runs := resultsOf(t, l.run("--trial").wait(0).says("Trial 2 of 2").study())
	wantEqual(t, len(l.complete()), 2)
	wantEqual(t, runs[1].Setup.EngineReused, 1)
	wantEqual(t, runs[1].Setup.URL, runs[0].Setup.URL)
	wantEqual(t, *runs[1].Requests.CachedTokens, 0)
}

func TestAnEngineThatFailedARequestIsNotReused(t *testing.T) {
	t.Parallel()
	runs := resultsOf(t, newLab(t, twoLoads+"sim.engine_params.fault: error-status=3").run().wait(0).study())
	wantAbove(t, runs[0].Requests.Failed, 0)
	wantEqual(t, runs[1].Setup.EngineReused, 0)
}

func TestAnEngineThatDiedInTheGapIsStartedAnew(t *testing.T) {
	t.Parallel()
	e := testbench.NewFaultyEngine(t)
	text := strings.NewReplacer("engine: sim", "engine: llamacpp", "n_cycles: 1", "n_cycles: 1, experiment_gap_seconds: 2",
		"task: {", fmt.Sprintf("task: {model: %q, dataset: {source: synthetic}, ", program)).Replace(twoLoads)
	l := newLab(t, text, "PATH="+e.Dir)
	r := start(t, l.env, "run", l.file, "--json", "--sensor", "none", "--skip-preflight")
	eventually(t, "the gap", func() bool { return strings.Contains(r.stderr.String(), "Resting") })
	for _, pid := range e.Alive(t) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // its parent's end may have taken it
	}
	runs := resultsOf(t, r.wait(0).study())
	wantEqual(t, runs[1].Setup.EngineReused, 0)
	wantEqual(t, runs[1].Requests.OK, 5)
	wantNoProcess(t, e)
}

func TestRealLlamaCppIsReusedWithoutItsCache(t *testing.T) {
	testbench.Program(t, "llama-server")
	text := strings.NewReplacer("engine: sim", "engine: llamacpp\nllamacpp.engine_params: {threads: 1, parallel: 1, ctx_size: 1024}",
		"task: {", fmt.Sprintf("task: {model: %q, dataset: {source: synthetic}, n_prefixes: 1, prefix_tokens: 200, ", testbench.TinyModel(t))).Replace(twoLoads)
	runs := resultsOf(t, newLab(t, text, ownPath()...).run("--sensor", "none").wait(0).study())
	wantEqual(t, runs[1].Setup.EngineReused, 1)
	// In each run the first request pays for the prefix, and the others have it from the cache.
	for _, res := range runs {
		cachedPrefixes := float64(*res.Requests.CachedTokens) / 200
		t.Logf("%d requests had %d tokens from the cache", res.Requests.OK, *res.Requests.CachedTokens)
		wantNear(t, cachedPrefixes, float64(res.Requests.OK-1), 0.5)
	}
}
