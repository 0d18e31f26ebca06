//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// briefServer makes each run as short as it can be, given the rest of its traffic.
func briefServer(traffic string) string { return serverWindow("window_requests: 4", traffic) }

// serverWindow measures that window with no baseline, warm-up or ramp.
func serverWindow(window, traffic string) string {
	return `serving_mode: server
measurement: {baseline: {enabled: false}}
study_execution: {n_cycles: 2}
server:
  warmup: {mode: fixed, duration_seconds: 0}
  traffic: {` + window + ", ramp_exclusion_seconds: 0, " + traffic + "}\n"
}

// timedServer is briefServer for a stand-in that answers at once: no sensor resolves a window of a few milliseconds.
func timedServer() string { return serverWindow("window_seconds: 0.4", "concurrency: 1") }

const shortTask = "task: {max_input_tokens: 16, max_output_tokens: 16, dataset: {source: synthetic}}\n"

func (l *lab) tune(flags ...string) *run {
	return start(l.t, l.env, append([]string{"tune", l.file, "--json", "--no-gaps", "-o", l.out}, flags...)...)
}

func (r *run) tuning() (t aggregate.Tuning) {
	r.t.Helper()
	testbench.Must(r.t, json.Unmarshal(r.stdout.Bytes(), &t))
	return t
}

func TestTuneSurvivesAKillAndItsWinnerRuns(t *testing.T) {
	t.Parallel()
	file := "engine: sim\n" + shortTask + briefServer("concurrency: 1, slo: {tpot_ms: 5000}") + "sweep: {server.traffic.concurrency: [4, 1]}\n"
	l := newLab(t, file)
	preview := l.tune("--dry-run").wait(0).tuning()
	wantEqual(t, preview.Settings, 2)
	wantEqual(t, preview.Start.Name, "sim concurrency=1")
	wantEqual(t, len(l.complete()), 0)
	r := l.tune("--resume")
	eventually(t, "the third run", func() bool {
		found, _ := filepath.Glob(filepath.Join(l.out, "*", "runs", "0003-*", "*", "config.json"))
		return len(found) > 0
	})
	testbench.Must(t, r.cmd.Process.Kill())
	r.wait(-1)
	kept := l.complete()
	l.run("--resume-dir", l.dir()).wait(2).says("started by wattmark tune")
	l.write(strings.Replace(file, "concurrency: 1,", "concurrency: 4,", 1))
	l.tune("--resume").wait(2).says("the starting point was sim concurrency=1")
	l.write(file)

	got := l.tune("--resume").wait(0).says("It saves").tuning()
	all := l.complete()
	for dir, before := range kept {
		if !maps.Equal(before, all[dir]) {
			t.Errorf("%s has changed", dir)
		}
	}
	var fresh []float64
	for _, run := range got.Runs {
		res, err := store.Read(filepath.Join(got.Dir, *run.Dir))
		if testbench.Must(t, err); run.Stage == "confirm" && run.Experiment == got.Winner.Experiment {
			fresh = append(fresh, res.Energy.JPerOutputToken.Estimate.Value)
		}
	}
	w, saved := got.Winner, got.Saving.Estimate
	wantAtLeast(t, len(kept), 2)
	wantEqual(t, len(all), len(got.Runs))
	wantEqual(t, w.Name, "sim concurrency=4")
	wantEqual(t, *w.SLOMet, true)
	wantEqual(t, len(fresh), 2)
	wantEqual(t, *got.Basis, sensor.Simulated)
	wantNear(t, 1-(fresh[0]+fresh[1])/2/got.Start.JPerOutputToken.Estimate.Value, saved.Value, 1e-9)
	wantBelow(t, saved.Low, saved.Value)
	wantAbove(t, saved.High, saved.Value)
	if again := l.tune("--resume").wait(0).tuning(); len(again.Runs) != len(got.Runs) || *again.Saving.Estimate != *saved {
		t.Errorf("a search that had ended went on: %+v", again)
	}
	var plan aggregate.StudyPlan
	testbench.Must(t, json.Unmarshal(start(t, l.env, "study", "plan", filepath.Join(got.Dir, "best.yaml"), "--json").wait(0).stdout.Bytes(), &plan))
	if len(plan.Runs) != 1 || plan.Experiments[0].ID != w.Experiment {
		t.Errorf("the winner's file is not the winner: %+v", plan)
	}
	start(t, nil, "report", got.Dir).wait(0).prints("Best: sim concurrency=4")
}

func TestTuneSaysWhenNothingMeetsTheSLO(t *testing.T) {
	t.Parallel()
	l := newLab(t, "engine: sim\n"+shortTask+briefServer("slo: {tpot_ms: 0.001}")+"sweep: {server.traffic.concurrency: [4, 2]}\n")
	got := l.tune().wait(3).says("none of the 2 settings meets the SLO").says("against a limit of 0.001").tuning()
	_, err := os.Stat(filepath.Join(got.Dir, "best.yaml"))
	wantEqual(t, got.Winner, nil)
	wantEqual(t, got.Saving.Estimate, nil)
	wantEqual(t, got.Status, journal.Complete)
	wantEqual(t, len(got.Runs), 2)
	if err == nil {
		t.Errorf("got %+v", got)
	}
}

func TestTuneRefusesWhatItCannotSearch(t *testing.T) {
	t.Parallel()
	const sweep = "sweep: {server.traffic.concurrency: [1, 2]}"
	for _, c := range []struct {
		text, flags, want string
		status            int
	}{
		{"", "", "comes to one setting", 2},
		{"sweep: {server.traffic.slo.ttft_ms: [1, 2]}", "", "holds all to one SLO", 2},
		{sweep + "\ncluster: {slurm: {}}", "", "names a cluster", 2},
		{sweep, "--max-runs 4", "give at least 5", 2},
		{sweep, "--clocks 0", "from 100", 2},
		{"gpu: {clock_mhz: 900}\n" + sweep, "", "allow that with --change-gpus", 2},
		{"gpu: {clock_mhz: 900}", "--clocks 1200", "sets gpu.clock_mhz too", 2},
		{sweep, "--power-limits 300 --sensor cpu-model", "finds no GPU of this engine's", 2},
		{sweep, "--sensor none", "no energy per output token", 1},
	} {
		newLab(t, "engine: sim\n"+shortTask+briefServer("concurrency: 4")+c.text).tune(strings.Fields(c.flags)...).wait(c.status).says(c.want)
	}
}

func TestTunePrintsNoSecret(t *testing.T) {
	t.Parallel()
	l := newLab(t, fmt.Sprintf("engine: endpoint\nendpoint: {url: '%s?key=hunter2'}\n", noExporter)+shortTask+briefServer("concurrency: 2")+"sweep: {server.traffic.concurrency: [4]}")
	r := l.tune("-m", "sim", "--dry-run").wait(0)
	if text := fmt.Sprint(&r.stdout, &r.stderr); strings.Contains(text, "hunter2") || !strings.Contains(fmt.Sprint(r.tuning().Start.Config), noExporter) {
		t.Errorf("got %s", text)
	}
}

func TestTuneOnRealLlamaCpp(t *testing.T) {
	t.Parallel()
	testbench.Program(t, "llama-server")
	// Four replies can be over before the kernel's count of CPU time has moved.
	server := serverWindow("window_requests: 64", "slo: {ttft_ms: 30000}")
	l := newLab(t, "engine: llamacpp\nllamacpp: {engine_params: {threads: 1, ctx_size: 1024}, sampling_params: {ignore_eos: true}}\n"+shortTask+
		server+"sweep: {server.traffic.concurrency: [1, 4], llamacpp.engine_params.parallel: [1, 4]}", "PATH="+os.Getenv("PATH"))
	r := l.tune("-m", testbench.TinyModel(t), "--sensor", "cpu-model", "--max-runs", "6").wait(0)
	t.Log(&r.stderr)
	got := r.tuning()
	w := got.Winner
	wantAtLeast(t, w.Runs, 2)
	wantEqual(t, *w.SLOMet, true)
	wantKnown(t, w.JPerOutputToken.Estimate)
	wantKnown(t, got.Saving.Estimate)
	wantEqual(t, *got.Basis, sensor.Modelled)
	res := start(t, l.env, "run", filepath.Join(got.Dir, "best.yaml"), "--json").wait(0).result()
	wantEqual(t, *res.Requests.OutputTokens, 64*16)
	wantEqual(t, *res.SLO.Met, true)
	wantEqual(t, res.Setup.Engine, "llamacpp")
}

// A rack is two stand-in cards whose power limits can be set, from 200 to 700 W, and whose clocks can be locked.
type rack struct {
	*lab
	mu      sync.Mutex
	limits  [2]float64
	sets    []string
	running *run
	// onLock may refuse a clock, or a reset, which is 0.
	onLock func(mhz int) string
}

// newRack has a search that uses card 1, whose limit is not the highest. onSet may refuse a change.
func newRack(t *testing.T, fault string, onSet func(k *rack, watts float64) string) *rack {
	k, card := &rack{limits: [2]float64{700, 650}}, sim.NewCard(sim.DefaultSensor(), 1)
	env := testbench.NVML{Cards: 2, Answer: func(quantity string, i int) (string, float64) {
		k.mu.Lock()
		defer k.mu.Unlock()
		var milliwatts float64
		if _, err := fmt.Sscanf(quantity, "set_limit=%g", &milliwatts); err == nil {
			status := onSet(k, milliwatts/1000)
			if status == testbench.NVMLOK {
				k.limits[i], k.sets = milliwatts/1000, append(k.sets, fmt.Sprint(i, ":", milliwatts/1000))
			}
			return status, 0
		}
		var least, most int
		_, err := fmt.Sscanf(quantity, "lock_clock=%d,%d", &least, &most)
		if err == nil && least == most || quantity == "reset_clock" {
			status := k.onLock(most)
			if status == testbench.NVMLOK {
				k.sets = append(k.sets, fmt.Sprint(i, ":", most, "MHz"))
			}
			return status, 0
		}
		if v, ok := map[string]float64{"fastest_clock": 1980, "limit": k.limits[i], "least_limit": 200, "most_limit": 700}[quantity]; ok {
			return testbench.NVMLOK, v
		}
		return nvmlAnswer(card, quantity, "")
	}}.Start(t)
	model := filepath.Join(t.TempDir(), "m.gguf")
	testbench.Must(t, os.WriteFile(model, nil, 0o600))
	k.lab = newLab(t, fmt.Sprintf("engine: llamacpp\nllamacpp: {engine_params: {fault: %s}}\n", fault)+strings.Replace(shortTask, "{", "{model: "+model+", ", 1)+timedServer(),
		append(env, "PATH="+testbench.NewFaultyEngine(t).Dir)...)
	return k
}

func (k *rack) start(flags ...string) *run {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running = k.tune(append(flags, "--gpus", "1", "--max-runs", "5")...)
	return k.running
}

func (k *rack) history() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.Join(k.sets, " ")
}

func (k *rack) want(history string) {
	k.t.Helper()
	if got := k.history(); got != history {
		k.t.Errorf("the cards were set as %q; want %q", got, history)
	}
}

func TestThePowerLimitIsRestoredOnEveryWayOut(t *testing.T) {
	t.Parallel()
	const limits, thereAndBack = "--power-limits=300", "1:650 1:300 1:650"
	allow := func(*rack, float64) string { return testbench.NVMLOK }
	// The signal comes at the worst time, inside the call that lowers the limit.
	signalled := func(signal syscall.Signal) func(*rack, float64) string {
		return func(k *rack, watts float64) string {
			if watts == 300 {
				_ = k.running.cmd.Process.Signal(signal) // its exit status shows that it came
			}
			return testbench.NVMLOK
		}
	}
	for name, test := range map[string]func(*testing.T){
		"success": func(t *testing.T) {
			k := newRack(t, "slow", allow)
			k.start("--power-limits=100").wait(2).says("from 200 to 700 W")
			k.start(limits, "--dry-run").wait(0)
			k.want("")
			got, want := k.start(limits).wait(0).tuning(), "1:650"
			for _, run := range got.Runs {
				res, err := store.Read(filepath.Join(got.Dir, *run.Dir))
				testbench.Must(t, err)
				if watts := *res.Setup.Hardware[0].PowerLimitW; !strings.HasSuffix(run.Experiment, "-"+spec.Text(watts)) || indices(res) != "1" {
					t.Errorf("%s ran at %g W on card %s", run.Experiment, watts, indices(res))
				} else if watts == 300 {
					want += " 1:300 1:650"
				}
			}
			k.want(want)
			if want == "1:650" || (got.Winner.PowerLimitW != nil) != strings.HasSuffix(got.Winner.Name, "=300") {
				t.Errorf("got %+v", got)
			}
		},
		"an engine that fails": func(t *testing.T) {
			k := newRack(t, "bad-model", allow)
			k.start(limits).wait(1).says("every run failed")
			k.want(thereAndBack)
			// Those runs are tried again, as the fault may have been mended.
			if got := k.start(limits, "--resume").wait(1).tuning(); len(got.Runs) != 2 || slices.ContainsFunc(got.Runs, func(r aggregate.StudyRun) bool { return !strings.HasSuffix(*r.Dir, "try-2") }) {
				t.Errorf("got %+v", got)
			}
		},
		"no permission": func(t *testing.T) {
			k := newRack(t, "none", func(*rack, float64) string { return testbench.NVMLDenied })
			if r := k.start(limits).wait(2).says("only root"); strings.Contains(r.stderr.String(), "may still be") || len(k.complete()) > 0 {
				t.Errorf("got %s", &r.stderr)
			}
		},
		"SIGTERM": func(t *testing.T) {
			k := newRack(t, "none", signalled(syscall.SIGTERM))
			k.start(limits).wait(130)
			k.want(thereAndBack)
		},
		"SIGKILL and the guard": func(t *testing.T) {
			k := newRack(t, "none", signalled(syscall.SIGKILL))
			k.start(limits).wait(-1)
			eventually(t, "the guard", func() bool { return k.history() == thereAndBack })
		},
		"SIGKILL and the next start": func(t *testing.T) {
			var refused atomic.Bool
			k := newRack(t, "none", func(k *rack, watts float64) string {
				if k.limits[1] == 300 && !refused.Swap(true) { // the guard is turned away
					return testbench.NVMLLost
				}
				return signalled(syscall.SIGKILL)(k, watts)
			})
			k.start(limits).wait(-1)
			eventually(t, "the guard", refused.Load)
			k.want("1:650 1:300")
			eventually(t, "a start after the guard has gone", func() bool {
				return strings.Contains(start(t, k.env, "run", "--schema").wait(0).stderr.String(), "back to 650 W")
			})
			k.want(thereAndBack)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
