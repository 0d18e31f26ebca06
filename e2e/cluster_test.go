//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// resultsOf reads each run's result from the study's folder.
func resultsOf(t *testing.T, s *aggregate.Study) (all []*result.Result) {
	t.Helper()
	for _, run := range s.Runs {
		if run.Dir == nil {
			t.Fatalf("a run has no result: %+v", s.Runs)
		}
		all = append(all, start(t, nil, "report", "--json", filepath.Join(s.Dir, *run.Dir)).wait(0).result())
	}
	return all
}

// A gate is a folder with a llama-server that hangs until the gate is opened, and is the
// real one after that. Each start leaves a file with its arguments and Slurm's cards. Asked
// ahead, it takes any arguments, so that a wrong one fails on the node.
type gate struct {
	t   *testing.T
	dir string
}

func newGate(t *testing.T) gate {
	g := gate{t, t.TempDir()}
	testbench.Must(t, os.WriteFile(filepath.Join(g.dir, "llama-server"), fmt.Appendf(nil, `#!/bin/sh
case "$*" in *--version) echo "version: 1"; exit;; esac
[ -e %[1]q/open ] || shut=1
echo "$* on card $SLURM_JOB_GPUS" > %[1]q/start-$$
[ -z "$shut" ] || exec sleep 600
exec %q "$@"
`, g.dir, testbench.Program(t, "llama-server")), 0o700))
	return g
}

func (g gate) await(starts int) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint(starts, " starts of the engine"), func() bool { return len(files(g.t, g.dir)) > starts })
}

func (g gate) open() {
	for name := range files(g.t, g.dir) {
		if strings.HasPrefix(name, "start-") {
			testbench.Must(g.t, os.Remove(filepath.Join(g.dir, name)))
		}
	}
	testbench.Must(g.t, os.WriteFile(filepath.Join(g.dir, "open"), nil, 0o600))
}

var onACluster = countable + "engine: llamacpp\nllamacpp: {engine_params: {threads: 1}}\nstudy_execution: {n_cycles: 1, experiment_order: interleave}\n"

// cardsAndCPU counts the CPU too. llama.cpp works there, so the cards alone would give no energy to rank by.
const cardsAndCPU = "measurement.sensors: [auto, cpu-model]\n"

func TestAStudyThroughSlurm(t *testing.T) {
	_, env := standIns(t, testbench.NVML{Cards: 2}, nil)
	g, slurm, model := newGate(t), testbench.Slurm(t), "task.model: "+testbench.TinyModel(t)+"\n"
	env = append(env, strings.Replace(slurm[0], "=", "="+g.dir+":", 1))
	l := newLab(t, onACluster+cardsAndCPU+model+"cluster: {slurm: {partition: main, gpu_type: fake, time: 5m}}\n"+
		"sweep: {task.random_seed: [1, 2]}\nexperiments: [{llamacpp.engine_params.no_such_flag: 1}]", env...)
	if plan := l.run("--dry-run").wait(0).stdout.String(); !strings.Contains(plan, "#SBATCH --gres=gpu:fake:1") {
		t.Errorf("got %s", plan)
	}
	if s := l.run("--detach", "--price", "0.5").wait(0).study(); s.Status != aggregate.Pending {
		t.Errorf("got %+v", s)
	}
	g.await(2)
	if s := l.study("status"); !strings.HasPrefix(s.Runs[0].State, "running") || !strings.HasPrefix(s.Runs[2].State, "queued") {
		t.Errorf("got %+v", s.Runs)
	}
	g.open()
	testbench.PreemptSlurm(t, slurm)
	eventually(t, "the study's end", func() bool {
		time.Sleep(300 * time.Millisecond)
		return l.study("collect").Status != aggregate.Pending
	})

	s := start(t, nil, "report", l.dir(), "--json").wait(0).study()
	wantEqual(t, statuses(s), "ccf")
	wantText(t, s.Runs[2].Error, "engine_params")
	wantKnown(t, s.Experiments[1].Summary.Rank)
	starts := fmt.Sprint(files(t, g.dir))
	for i, res := range resultsOf(t, s)[:2] {
		if given := fmt.Sprintf("--seed %d --metrics --threads 1 on card %s\n", i+1, indices(res)); !strings.Contains(starts, given) || res.Setup.Host != "node1" || *res.Footprint.Rates.PricePerKWh != 0.5 {
			t.Errorf("run %d counted card %q on %s; Slurm gave %s", i+1, indices(res), res.Setup.Host, starts)
		}
	}

	// A job with no GPU must count none of the node's.
	if res := resultsOf(t, newLab(t, onACluster+model+"cluster: {slurm: {gpus: 0}}", env...).run().wait(0).study())[0]; len(res.Energy.Devices) > 0 || res.Requests.OK != 16 {
		t.Errorf("got %+v", res.Energy.Devices)
	}
}

func TestAStudyThroughKubernetes(t *testing.T) {
	_, env := standIns(t, testbench.NVML{Cards: 1}, nil)
	g := newGate(t)
	kube := testbench.Kubernetes(t, program, slices.Concat(apart(t.TempDir()), env, []string{"HF_HUB_OFFLINE=1", "PATH=" + g.dir + ":/usr/bin:/bin"})...)
	// The model is in the hub's cache on the claim.
	cached, commit := filepath.Join(kube.Claim, "cache", "huggingface", "hub", "models--org--tiny"), strings.Repeat("a", 40)
	testbench.Must(t, os.CopyFS(cached, fstest.MapFS{"refs/main": {Data: []byte(commit)}}))
	testbench.Must(t, os.CopyFS(filepath.Join(cached, "snapshots", commit), os.DirFS(filepath.Dir(testbench.TinyModel(t)))))
	l := newLab(t, onACluster+cardsAndCPU+"task.model: org/tiny:tiny.gguf\nsweep: {images.llamacpp: [ours, missing]}\n"+
		"cluster: {kubernetes: {image: wattmark, claim: "+testbench.KubeClaim+"}}", kube.Env...)
	l.run("--detach").wait(0)
	g.await(1)
	if s := l.study("cancel"); s.Status != journal.Interrupted || statuses(s)[0] != 'i' {
		t.Errorf("got %s, %+v", s.Status, s.Runs)
	}

	r := l.run("--resume")
	g.await(2)
	g.open()
	kube.Preempt(t, "runs/0001")
	s := r.wait(1).study()
	wantEqual(t, statuses(s), "cf")
	if !strings.HasSuffix(*s.Runs[0].Dir, "try-3") {
		t.Fatalf("got %+v", s.Runs)
	}
	wantText(t, s.Runs[1].Error, "missing")
	res := resultsOf(t, s)[0]
	if res.Setup.Image != "ours" {
		t.Errorf("the image is %q", res.Setup.Image)
	}
	var sensors []string
	for _, d := range res.Energy.Devices {
		sensors = append(sensors, d.Sensor)
	}
	if !slices.Equal(sensors, []string{"cpu-model", "nvml"}) {
		t.Errorf("the sensors are %q", sensors)
	}
	if summary := s.Experiments[0].Summary; summary.Rank == nil || *summary.Rank != 1 {
		t.Errorf("it is not ranked first: %+v", summary)
	}
	if table := files(t, s.Dir)["runs.csv"]; !strings.Contains(table, ",complete,") {
		t.Errorf("got %s", table)
	}
}

func TestWhatAClusterCannotRun(t *testing.T) {
	t.Parallel()
	const slurm, kubernetes = "task.model: m\ncluster: {slurm: {}}\n", "cluster: {kubernetes: {image: w, claim: c}}\n"
	for text, want := range map[string]string{
		slurm + "runners: {transformers: docker}":                     "set runners.transformers to apptainer or process",
		slurm + "measurement: {gpus: [1]}":                            "the scheduler gives each run its cards",
		slurm + "passthrough_kwargs: {client_secret: hunter2}":        "line 3: passthrough_kwargs seems to hold a credential",
		kubernetes + "task.model: " + t.TempDir():                     "a pod cannot see",
		kubernetes + "task.model: m\nrunners.transformers: apptainer": "a pod is its own container",
	} {
		if r := newLab(t, text).run("--dry-run").wait(2).says(want); strings.Contains(r.stderr.String(), "hunter2") {
			t.Errorf("got %s", &r.stderr)
		}
	}
	newLab(t, slurm).run().wait(1).says("sbatch is not on PATH")
	newLab(t, kubernetes+"task: {model: /mnt/wattmark/m, dataset: {source: /mnt/wattmark/p.jsonl}}").run().wait(1).says("kubectl is not on PATH")
}
