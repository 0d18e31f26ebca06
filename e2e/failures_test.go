//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// faulty starts a run of ten prompts on the stand-in engine, whose model is any file.
func faulty(t *testing.T, e testbench.FaultyEngine, env []string, fault, settings string, flags ...string) *run {
	t.Helper()
	settings = "engine=llamacpp offline.concurrency=1 task.model=" + program + " llamacpp.engine_params.fault=" + fault + localDataset(t, 10) + settings
	return runSettings(t, append(slices.Clone(env), "PATH="+e.Dir, "HF_TOKEN="+hubToken), settings, flags...)
}

func wantNoProcess(t *testing.T, e testbench.FaultyEngine) {
	t.Helper()
	if alive := e.Alive(t); len(alive) > 0 {
		t.Errorf("processes %v are left", alive)
	}
}

func TestAnEngineThatFails(t *testing.T) {
	t.Parallel()
	const limit = "study_execution."
	for name, c := range map[string]struct {
		fault, settings, cause, log string
		ok                          int
	}{
		"at its start":           {fault: "bad-model", cause: "cannot read the model", log: "invalid magic"},
		"killed by the kernel":   {fault: "killed", cause: "host runs out of memory", ok: 2},
		"out of memory, slowly":  {fault: "out-of-memory", cause: "it ran out of memory", log: "cudaMalloc failed", ok: 2},
		"under traffic":          {fault: "killed", settings: "serving_mode=server server.traffic.rate=5", cause: "signal: killed", ok: 2},
		"in its warm-up":         {fault: "out-of-memory", settings: "offline.warmup.n_prompts=4", cause: "it ran out of memory"},
		"never ready":            {fault: "never-ready", settings: limit + "experiment_timeout_seconds=4", cause: "did not get ready within 4 s"},
		"hanging":                {fault: "hang", settings: limit + "experiment_timeout_seconds=5", cause: "while measuring; the engine may hang", ok: 2},
		"silent, and past TERM":  {fault: "deaf", settings: limit + "stdout_silence_timeout_seconds=4", cause: "neither printed nor answered", ok: 2},
		"past the overall limit": {fault: "hang", settings: limit + "wall_clock_timeout_hours=0.0015", cause: "raise study_execution.wall_clock_timeout_hours", ok: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testbench.NewFaultyEngine(t)
			r := faulty(t, e, nil, c.fault, c.settings).wait(1)
			res := r.result()
			if res.Status != journal.Failed || res.Requests.OK != c.ok {
				t.Errorf("got %s with %+v", res.Status, res.Requests)
			}
			wantText(t, res.Error, c.cause)
			wantText(t, res.EngineLog, "with the token", c.log)
			wantText(t, r.stderr.String(), "with the token")
			if strings.Contains(fmt.Sprint(files(t, res.Dir), &r.stderr), hubToken) {
				t.Errorf("the token is kept: %s", res.EngineLog)
			}
			wantNoProcess(t, e)
		})
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	t.Parallel()
	t.Run("after Ctrl-C", func(t *testing.T) {
		t.Parallel()
		e := testbench.NewFaultyEngine(t)
		r := faulty(t, e, nil, "hang", "")
		eventually(t, "the engine to hang", e.Busy)
		r.signal(syscall.SIGINT)
		res := r.wait(130).result()
		wantEqual(t, res.Status, journal.Interrupted)
		wantEqual(t, res.Requests.OK, 2)
		wantEqual(t, res.Requests.CutOff, 1)
		wantNoProcess(t, e)
	})
	t.Run("after a second Ctrl-C", func(t *testing.T) {
		t.Parallel()
		e := testbench.NewFaultyEngine(t)
		r := faulty(t, e, nil, "deaf", "")
		eventually(t, "the engine to hang", e.Busy)
		r.signal(syscall.SIGINT)
		eventually(t, "the result, after which the engine is waited for", func() bool { return store.Finished(r.dir()) })
		r.signal(syscall.SIGINT)
		r.wait(-1)
		eventually(t, "the engine's end", func() bool { return len(e.Alive(t)) == 0 })
	})
	t.Run("after a Ctrl-C that ends its reader too", func(t *testing.T) {
		t.Parallel()
		e, dir := testbench.NewFaultyEngine(t), t.TempDir()
		cmd := exec.CommandContext(t.Context(), program, "run", settingsFile(t, "engine=llamacpp offline.concurrency=1 llamacpp.engine_params.fault=hang task.model="+program+localDataset(t, 10)), "-o", dir)
		cmd.Env = append(apart(t.TempDir()), "PATH="+e.Dir)
		reader, err := cmd.StderrPipe()
		testbench.Must(t, err)
		cmd.Stdout = cmd.Stderr
		testbench.Must(t, cmd.Start())
		eventually(t, "the engine to hang", e.Busy)
		reader.Close()
		testbench.Must(t, cmd.Process.Signal(syscall.SIGINT))
		_ = cmd.Wait() // the status says it all
		if stored, _ := filepath.Glob(filepath.Join(dir, "*", "result.json")); cmd.ProcessState.ExitCode() != 130 || len(stored) != 1 {
			t.Errorf("got %v and %v", cmd.ProcessState, stored)
		}
		wantNoProcess(t, e)
	})
	t.Run("after kill -9 and a success", func(t *testing.T) {
		t.Parallel()
		cache := t.TempDir()
		env, killed, bystander := []string{"WATTMARK_CACHE=" + cache}, testbench.NewFaultyEngine(t), testbench.NewFaultyEngine(t)
		r, other := faulty(t, killed, env, "hang", ""), faulty(t, bystander, env, "hang", "")
		eventually(t, "the engines to hang", func() bool { return killed.Busy() && bystander.Busy() })
		r.signal(syscall.SIGKILL)
		r.wait(-1)
		if len(killed.Alive(t)) < 2 {
			t.Fatal("kill -9 left nothing to clear")
		}
		wantText(t, faulty(t, killed, env, "none", "").wait(0).stderr.String(), "Cleared what a killed run had left")
		wantNoProcess(t, killed)
		if len(bystander.Alive(t)) != 3 {
			t.Errorf("a live run is down to %v", bystander.Alive(t))
		}
		other.signal(syscall.SIGINT)
		other.wait(130)
		if len(files(t, cache)) > 0 {
			t.Errorf("the cache still holds %v", files(t, cache))
		}
	})
}

func TestTwoRunsCannotMeasureOneGPU(t *testing.T) {
	_, env := standIns(t, testbench.NVML{Cards: 2}, nil)
	env = append(env, "WATTMARK_LOCK_DIR="+t.TempDir(), "WATTMARK_CACHE="+t.TempDir())
	holding, e := testbench.NewFaultyEngine(t), testbench.NewFaultyEngine(t)
	holder := faulty(t, holding, env, "hang", "")
	eventually(t, "the first run to measure", holding.Busy)

	refused := faulty(t, e, env, "none", "").wait(1)
	wantText(t, refused.stderr.String(), "GPU 0 ", "is being measured by", fmt.Sprintf("(PID %d)", holder.cmd.Process.Pid), "llamacpp on wattmark", "measurement.gpus")
	if e.Read("pids") != "" || len(files(t, refused.cmd.Dir)) > 0 {
		t.Error("the second run went on")
	}
	if got := indices(faulty(t, e, env, "none", "", "--gpus", "1").wait(0).result()); got != "1" {
		t.Errorf("cards %q count", got)
	}
	faulty(t, e, env, "none", "", "--no-lock").wait(0)

	holder.signal(syscall.SIGKILL)
	holder.wait(-1)
	if got := indices(faulty(t, e, env, "none", "").wait(0).result()); got != "0" {
		t.Errorf("cards %q count", got)
	}
	wantNoProcess(t, holding)
}
