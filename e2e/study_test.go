//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// brief makes each run of a study as short as it can be.
const brief = `serving_mode: offline
task: {max_input_tokens: 16, max_output_tokens: 8, dataset: {source: synthetic, n_prompts: 2}}
measurement: {baseline: {enabled: false}}
offline: {warmup: {enabled: false}}
`

// countable is brief, but long enough for cpu-model, as the kernel counts CPU time in steps of 10 ms.
// Replies stay under 30 tokens: Ollama breaks off one that repeats a token so often, as the random model's may.
var countable = strings.NewReplacer("max_output_tokens: 8", "max_output_tokens: 28", "n_prompts: 2", "n_prompts: 16").Replace(brief)

// A lab is a study's file, with the folders and the environment that all its runs share.
type lab struct {
	t         testing.TB
	file, out string
	env       []string
}

func newLab(t testing.TB, text string, env ...string) *lab {
	dir := t.TempDir()
	l := &lab{t: t, file: filepath.Join(dir, "s.yaml"), out: filepath.Join(dir, "out"), env: append(apart(dir), env...)}
	l.write(text)
	return l
}

func (l *lab) write(text string) { testbench.Must(l.t, os.WriteFile(l.file, []byte(text), 0o600)) }

func (l *lab) run(flags ...string) *run {
	return start(l.t, l.env, append([]string{"run", l.file, "--json", "--no-gaps", "-o", l.out}, flags...)...)
}

func (l *lab) dir() string {
	found, _ := filepath.Glob(filepath.Join(l.out, "*", "study.json"))
	if len(found) != 1 {
		l.t.Fatalf("want one study; got %v", found)
	}
	return filepath.Dir(found[0])
}

func (l *lab) study(verb string) *aggregate.Study {
	return start(l.t, l.env, "study", verb, l.dir(), "--json").wait(0).study()
}

// complete is every file of each complete result under the folder, by that result's.
func (l *lab) complete() map[string]map[string]string {
	found := map[string]map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(l.out, "*", "runs", "*", "*", "result.json"))
	for _, path := range paths {
		res, err := store.Read(filepath.Dir(path))
		if testbench.Must(l.t, err); res.Status == journal.Complete {
			all := files(l.t, filepath.Dir(path))
			maps.DeleteFunc(all, func(name, _ string) bool { return strings.HasPrefix(name, "journal/") }) // a kill may come as it is removed
			found[filepath.Dir(path)] = all
		}
	}
	return found
}

func (r *run) says(text string) *run {
	r.t.Helper()
	if !strings.Contains(r.stderr.String(), text) {
		r.t.Errorf("want %q in:\n%s", text, &r.stderr)
	}
	return r
}

// statuses has the first letter of each run's.
func statuses(s *aggregate.Study) (letters string) {
	for _, run := range s.Runs {
		letters += string(run.Status[0])
	}
	return letters
}

func TestAStudySurvivesItsKills(t *testing.T) {
	t.Parallel()
	kills, cycles := 20, 4
	if !testbench.Thorough() {
		kills, cycles = 8, 2
	}
	runs := 4 * cycles
	l := newLab(t, brief+fmt.Sprintf("engine: sim\nstudy_execution: {n_cycles: %d}\nsweep: {task.random_seed: [1, 2, 3, 4]}", cycles))
	random, kept := rand.New(rand.NewPCG(3, 4)), map[string]map[string]string{}
	unchanged := func() {
		now := l.complete()
		for dir, before := range kept {
			if !maps.Equal(before, now[dir]) {
				t.Fatalf("%s has changed", dir)
			}
		}
		kept = now
	}
	var aRun time.Duration
	for kill := range kills {
		attempts := filepath.Join(l.out, "*", "runs", "*", "*")
		earlier, _ := filepath.Glob(attempts)
		storing := func() bool {
			found, _ := filepath.Glob(filepath.Join(attempts, "timeseries.parquet*"))
			return slices.ContainsFunc(found, func(path string) bool { return !slices.Contains(earlier, filepath.Dir(path)) })
		}
		// Half are aimed at short times that chance would miss: while a result is being
		// stored, and while the last kill is being recovered from.
		began, r := time.Now(), l.run("--resume")
		within := []time.Duration{time.Minute, aRun, aRun / 15, aRun}[kill%4]
		if kill%4 != 0 {
			within = time.Duration(random.Int64N(int64(within)))
		}
		for !storing() && time.Since(began) < within { // so none outlasts a run, and the study lasts
			time.Sleep(2 * time.Millisecond)
		}
		if kill%4 == 0 {
			aRun = time.Since(began)
			time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
		}
		testbench.Must(t, r.cmd.Process.Kill())
		r.wait(-1)
		unchanged()
		if kill == kills/2+1 {
			s := start(t, l.env, "report", l.dir(), "--json").wait(0).study()
			unchanged()
			wantEqual(t, s.Status, journal.Interrupted)
			wantEqual(t, strings.Count(statuses(s), "c"), len(kept))
			wantText(t, statuses(s), "p")
		}
	}
	t.Logf("%d runs were complete after the kills", len(kept))
	if len(kept) < kills/4-1 {
		t.Error("runs that had been measured to their end were lost")
	}
	s := l.run("--resume").wait(0).study()
	unchanged()
	seen := map[string]bool{}
	for _, run := range s.Runs {
		if seen[fmt.Sprint(run.Experiment, run.Cycle)] = true; kept[filepath.Join(s.Dir, *run.Dir)] == nil {
			t.Errorf("%+v has no complete result", run)
		}
	}
	wantEqual(t, len(seen), runs)
	wantEqual(t, len(s.Runs), runs)
	wantEqual(t, len(kept), runs)
	wantEqual(t, s.Dir, l.dir())
	wantEqual(t, s.Experiments[0].Summary.Runs, cycles)
	before := files(t, l.out)
	l.run("--resume").wait(0)
	if !maps.Equal(before, files(t, l.out)) {
		t.Error("resuming a complete study changed it")
	}
}

func TestAFullDiskStopsAStudy(t *testing.T) {
	t.Parallel()
	l := newLab(t, brief+"engine: sim\nstudy_execution: {n_cycles: 5}")
	unshare := []string{"--map-root-user", "--mount", "sh", "-ec"}
	testbench.Must(t, os.Mkdir(l.out, 0o700))
	if exec.CommandContext(t.Context(), testbench.Program(t, "unshare"), append(unshare, `mount -t tmpfs tmpfs "$0"`, l.out)...).Run() != nil {
		testbench.Missing(t, "the right to mount a small disk in a namespace")
	}
	// The disk goes with its namespace, so all happens inside, and a copy comes out.
	cmd := exec.CommandContext(t.Context(), "unshare", append(unshare, `
		mount -t tmpfs -o size=110k tmpfs "$2"
		"$0" run "$1" --no-gaps -o "$2" && exit 9 || echo "status $?"
		cp -r "$2" "$2-full"
		mount -o remount,size=10m "$2"
		"$0" run "$1" --no-gaps -o "$2" --resume
		cp -r "$2" "$2-after"`, program, l.file, l.out)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, l.env...)
	out, err := cmd.CombinedOutput()
	stopped, _, found := strings.Cut(string(out), "status 1")
	_, message, _ := strings.Cut(stopped, "wattmark: the study has stopped")
	testbench.Must(t, err)
	wantEqual(t, found, true)
	wantText(t, message, "no space left on device")
	wantText(t, message, "--resume")
	wantNoText(t, stopped, "Run 5 of")
	full, after := (&lab{t: t, out: l.out + "-full"}).complete(), (&lab{t: t, out: l.out + "-after"}).complete()
	for dir, before := range full {
		if !maps.Equal(before, after[strings.Replace(dir, "out-full", "out-after", 1)]) {
			t.Errorf("%s has changed", dir)
		}
	}
	if len(full) == 0 || len(after) != 5 {
		t.Errorf("%d runs were complete, and then %d:\n%s", len(full), len(after), out)
	}
}

func TestFailuresInAStudy(t *testing.T) {
	t.Parallel()
	const text = brief + "engine: sim\nstudy_execution: {n_cycles: 1, experiment_order: interleave, max_consecutive_failures: 2, circuit_breaker_cooldown_seconds: 0.1}\n" +
		"experiments: [{sim.engine_params.a: 1}, {}, {engine: llamacpp, task.model: /absent.gguf}, {sim.engine_params.a: 2}, {sim.engine_params.a: 3}, {task.random_seed: 1}]"
	l := newLab(t, text)
	l.run().wait(1).says("llamacpp cannot run: neither docker nor podman")
	if left, _ := os.ReadDir(l.out); len(left) > 0 {
		t.Errorf("a study that never began left %v", left)
	}
	if s := l.run("--skip-preflight", "--fail-fast").wait(1).says("circuit breaker").study(); statuses(s) != "fppppp" || s.Status != journal.Failed {
		t.Errorf("got %+v", s)
	}
	s := l.run("--skip-preflight", "--resume").wait(1).says("2 runs in a row have failed").study()
	if statuses(s) != "fcfffp" || !strings.Contains(s.Runs[2].Error, "/absent.gguf does not exist") {
		t.Errorf("got %+v", s.Runs)
	}
	start(t, nil, "report", "--json", filepath.Join(s.Dir, *s.Runs[2].Dir)).wait(0).result()
	again := l.run("--skip-preflight", "--resume-dir", s.Dir, "--no-circuit-breaker").wait(1).says("4 of the study's 6 runs failed").study()
	wantEqual(t, statuses(again), "fcfffc")
	wantEqual(t, *again.Runs[1].Dir, *s.Runs[1].Dir)
	wantOther(t, *again.Runs[0].Dir, *s.Runs[0].Dir)
	wantEqual(t, again.Experiments[0].Summary.Rank, nil)
	wantKnown(t, again.Experiments[1].Summary.Rank)
}

func TestAStudyIsResumedOnlyAsItWas(t *testing.T) {
	t.Parallel()
	prompts := filepath.Join(t.TempDir(), "prompts.txt")
	testbench.Must(t, os.WriteFile(prompts, []byte("one\ntwo\n"), 0o600))
	text := strings.Replace(brief, "synthetic", prompts, 1) + "engine: sim\nstudy_execution: {experiment_gap_seconds: 600}\nsweep: {task.random_seed: [1, 2]}"
	l := newLab(t, text)
	resting := func(flags ...string) *run {
		return start(t, l.env, append([]string{"run", l.file, "--json", "-o", l.out, "--resume"}, flags...)...)
	}
	r := resting()
	eventually(t, "the first run", func() bool {
		done, _ := filepath.Glob(filepath.Join(l.out, "*", "runs", "*", "*", "result.json"))
		return len(done) > 0
	})
	l.run("--resume").wait(2).says("another wattmark is running the study")
	if s := l.study("status"); s.Status != aggregate.Pending || statuses(s) != "cppppp" {
		t.Errorf("got %s, %s", s.Status, statuses(s))
	}
	testbench.Must(t, r.cmd.Process.Signal(syscall.SIGINT))
	if s := r.wait(130).says("--resume").study(); s.Status != journal.Interrupted || statuses(s) != "cppppp" {
		t.Errorf("got %s, %s", s.Status, statuses(s))
	}
	if s := resting("--timeout", "0.0003").wait(1).says("time limit").study(); s.Status != journal.Interrupted || !strings.HasSuffix(statuses(s), "pppp") {
		t.Errorf("got %s, %s", s.Status, statuses(s))
	}

	l.run("--resume", "--cycles", "2").wait(2).says("n_cycles was 3 and is now 2")
	l.run("--resume", "--order", "reverse").wait(2).says("experiment_order was shuffle and is now reverse")
	l.write(strings.Replace(text, "[1, 2]", "[1, 2, 3]", 1))
	l.run("--resume").wait(2).says("task.random_seed was 1, 2 and is now 1, 2, 3")
	l.write(strings.Replace(text, "[1, 2]", "[2, 1]", 1) + "\n# Only the order of the values is new.")
	testbench.Must(t, os.WriteFile(prompts, []byte("one\nthree\n"), 0o600))
	l.run("--resume").wait(2).says("the prompts in prompts.txt are not the same")
	testbench.Must(t, os.WriteFile(prompts, []byte("one\ntwo\n"), 0o600))

	moved := filepath.Join(l.out, "moved")
	testbench.Must(t, os.Rename(l.dir(), moved))
	s := l.run("--resume").wait(0).says("Resuming").study()
	for _, run := range s.Runs {
		stored := files(t, filepath.Join(moved, *run.Dir))["config.json"]
		e := s.Experiments[slices.IndexFunc(s.Experiments, func(e aggregate.Experiment) bool { return e.ID == run.Experiment })]
		if !strings.Contains(stored, fmt.Sprint(`"random_seed": `, e.Varies["task.random_seed"])) {
			t.Errorf("a run of %s has the settings %s", e.Name, stored)
		}
	}
	if table := start(t, nil, "export", moved, "runs").wait(0).stdout; table.String() != files(t, moved)["runs.csv"] || bytes.Count(table.Bytes(), []byte(",complete,")) != 6 {
		t.Errorf("got %s", &table)
	}
	if table := start(t, nil, "export", moved, "experiments", "--format", "jsonl").wait(0).stdout; bytes.Count(table.Bytes(), []byte(`"runs":3,`)) != 2 {
		t.Errorf("got %s", &table)
	}
}

func TestAStudyPullsItsImagesFirstAndTogether(t *testing.T) {
	t.Parallel()
	// A pull ends only once the other has begun. A run fails, having noted what is there.
	bin := t.TempDir()
	testbench.Must(t, os.WriteFile(filepath.Join(bin, "docker"), []byte(`#!/bin/sh
cd "$(dirname "$0")"
case $1 in
pull) touch "began-$2"; until [ -e began-a ] && [ -e began-b ]; do sleep 0.05; done; echo "layer of $2"; touch "have-$2" ;;
image) for image; do :; done; [ -e "have-$image" ] ;;
run) case $* in *main.py*) echo have-* >> runs ;; esac; exit 1 ;;
esac
`), 0o700))
	l := newLab(t, brief+"engine: vllm\ntask.model: m\nrunners: {vllm: container}\nstudy_execution: {n_cycles: 1}\nsweep: {images.vllm: [a, b]}", "PATH="+bin+":/usr/bin:/bin")
	l.run().wait(1).says("a: layer of a").says("b: layer of b")
	if files(t, bin)["runs"] != "have-a have-b\nhave-a have-b\n" {
		t.Errorf("got %q", files(t, bin)["runs"])
	}
}

func TestAStudyRanksThreeRealEngines(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "llama-server")
	testbench.Program(t, "ollama")
	python, folder := testbench.TransformersModel(t)
	l := newLab(t, countable+fmt.Sprintf(`
measurement.sensors: [cpu-model]
study_execution: {n_cycles: 2}
llamacpp: {engine_params: {threads: 1}}
ollama: {engine_params: {num_thread: 1}}
experiments:
  - {engine: transformers, task.model: %q}
  - {engine: [llamacpp, ollama], task.model: %q}`, folder, testbench.TinyModel(t)), "PATH="+os.Getenv("PATH"), "WATTMARK_PYTHON="+python, "HF_HUB_OFFLINE=1", "OMP_NUM_THREADS=1")
	r := l.run().wait(0)
	t.Log(&r.stderr)
	all := r.study().Experiments
	slices.SortFunc(all, func(a, b aggregate.Experiment) int { return *a.Summary.Rank - *b.Summary.Rank })
	for i, e := range all {
		if m := e.Summary; len(all) != 3 || m.Runs != 2 || *m.Rank != i+1 || *m.Basis != "modelled" || m.JPerOutputToken.Estimate.Value <= 0 ||
			m.JPerOutputToken.Estimate.Value < all[max(0, i-1)].Summary.JPerOutputToken.Estimate.Value {
			t.Errorf("%s: got %+v", e.Name, m)
		}
	}
}

func TestAFailedRunOfAStudyLeadsToItsLog(t *testing.T) {
	t.Parallel()
	l := newLab(t, brief+"engine: sim\nexperiments: [{sim.engine_params.fault: unheard-of}]")
	r := l.run("--cycles", "1").wait(1)
	s := r.study()
	dir := filepath.Join(s.Dir, *s.Runs[0].Dir)
	if n := strings.Count(r.stderr.String(), "wattmark report "+dir+"\n"); n != 2 || !strings.Contains(s.Runs[0].Error, "unheard-of") {
		t.Errorf("want the cause, and the folder in the progress and the summary; got %s", &r.stderr)
	}
	wantText(t, start(t, nil, "report", dir).wait(0).stdout.String(), "unheard-of")
}
