//go:build linux

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/study/cluster"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestSlurm(t *testing.T) {
	env := testbench.Slurm(t)
	use(t, env)
	// None of these may hide a job or rename it.
	use(t, []string{"SBATCH_JOB_NAME=mine", "SBATCH_CLUSTERS=other", "SQUEUE_PARTITION=urgent", "SCANCEL_PARTITION=urgent"})
	study := func(t *testing.T, c spec.Slurm) (cluster.Scheduler, string) {
		dir := filepath.Join(t.TempDir(), odd)
		return cluster.New(spec.Cluster{Slurm: &c}, dir, self(t)), dir
	}

	t.Run("check", func(t *testing.T) {
		for want, c := range map[string]spec.Slurm{
			"<nil>":             {Partition: "main", GPUType: "fake", Constraint: "quiet&cool"},
			"invalid partition": {Partition: "other"},
			"is not available":  {Allocation: spec.Allocation{GPUs: new(3)}},
		} {
			s, _ := study(t, c)
			wantAll(t, fmt.Sprint(s.Check(t.Context())), want)
		}
	})

	t.Run("the previewed script says the same to sbatch", func(t *testing.T) {
		s, dir := study(t, spec.Slurm{
			Allocation: spec.Allocation{CPUs: 2, Memory: "1G"}, Account: "lab", GPUType: "fake", Constraint: "quiet|cool",
			MaxParallel: 2, Exclusive: true, Options: []string{`--comment=\` + odd, "--hold"},
		})
		tasks := tasksOf("", "", "")
		tasks[0].Time, tasks[1].Time, tasks[2].Time = time.Minute, time.Hour+time.Second, time.Minute
		script, err := s.Preview(tasks)
		testbench.Must(t, err)
		if _, err := os.Stat(dir); err == nil {
			t.Error("a preview made the study's folder")
		}
		file := filepath.Join(t.TempDir(), "job.sh")
		testbench.Must(t, os.WriteFile(file, []byte(script), 0o644))
		id := strings.TrimSpace(output(t, "env", "-u", "SBATCH_CLUSTERS", "sbatch", "--parsable", file))
		wantAll(t, output(t, "scontrol", "show", "job", id), "ArrayTaskId=0-2%2", "Account=lab", "TimeLimit=01:16:00", "Requeue=1", "CPUs/Task=2",
			"MinMemoryNode=1G", "Features=quiet|cool", "OverSubscribe=NO", "gpu:fake:1", `Comment=\`+odd)
	})

	t.Run("runs, fails and is resumed", func(t *testing.T) {
		t.Setenv("HF_TOKEN", "hf_private")
		t.Chdir(t.TempDir())
		s, dir := study(t, spec.Slurm{Setup: "first=one\nexport FROM_SETUP=$first"})
		tasks := tasksOf(odd, "fail", "", "", "", "last") // more than an array holds
		tasks[2].GPUs = 2
		testbench.Must(t, s.Submit(t.Context(), tasks))
		want := map[int]string{0: "ended", 1: "ended it failed on node1: *the engine would not start", 2: "ended", 3: "ended", 4: "ended", 5: "ended"}
		reach(t, s, want)
		for _, task := range tasks {
			got := attempts(t, dir, task)
			if len(got) != 1 || got[0].Spec != string(task.Spec) || len(got[0].Env["CUDA_VISIBLE_DEVICES"]) != 2*task.GPUs-1 {
				t.Fatalf("run %d got %+v", task.Index, got)
			}
		}
		cwd, _ := os.Getwd()
		if a := attempts(t, dir, tasks[0])[0]; a.Workdir != cwd || a.Env["FROM_SETUP"] != "one" || a.Env["HF_TOKEN"] != "hf_private" {
			t.Errorf("the worker got %+v", a)
		}
		if strings.Contains(output(t, "sh", "-c", `cat "$0"/cluster/*.json "$0"/cluster/*/*`, dir), "hf_private") {
			t.Error("the token was stored")
		}

		s = cluster.New(spec.Cluster{Slurm: &spec.Slurm{}}, dir, self(t))
		testbench.Must(t, s.Submit(t.Context(), tasks[1:2]))
		want[1] = "ended"
		reach(t, s, want)

		// Minutes later, squeue has dropped them.
		bin := t.TempDir()
		testbench.Must(t, os.WriteFile(filepath.Join(bin, "squeue"), []byte("#!/bin/sh\n"), 0o755))
		t.Setenv("PATH", bin)
		for index := range want {
			want[index] = "ended the scheduler no longer lists it: attempt 0"
		}
		want[1] = "ended the scheduler no longer lists it: attempt 1"
		reach(t, s, want)
	})

	t.Run("a pre-empted run comes again", func(t *testing.T) {
		s, dir := study(t, spec.Slurm{})
		tasks := tasksOf("hang")
		testbench.Must(t, s.Submit(t.Context(), tasks))
		begun(t, filepath.Join(filepath.Dir(dir), "*/runs/*/0"))
		testbench.PreemptSlurm(t, env)
		reach(t, s, map[int]string{0: "queued*"})
		reach(t, s, map[int]string{0: "ended"})
		if got := attempts(t, dir, tasks[0]); len(got) != 2 || !got[0].Interrupted {
			t.Errorf("the attempts are %+v", got)
		}
		wantAll(t, output(t, "cat", filepath.Join(dir, "cluster", "array-1", "0.log")), "attempt 0", "attempt 1")
	})

	t.Run("a submission cut short is found, completed and cancelled", func(t *testing.T) {
		s, dir := study(t, spec.Slurm{MaxParallel: 1})
		tasks := tasksOf("hang", "", "", "", "", "")
		restore := loseAnswer(t, "sbatch", "*")
		if s.Submit(t.Context(), tasks) == nil {
			t.Fatal("the lost answer went unnoticed")
		}
		restore()
		want := map[int]string{0: "running node1", 1: "queued*", 2: "queued*", 3: "queued*"}
		reach(t, s, want)
		testbench.Must(t, s.Submit(t.Context(), tasks))
		want[4], want[5] = "queued Dependency", "queued Dependency"
		reach(t, s, want)

		begun(t, filepath.Join(filepath.Dir(dir), "*/runs/*/0"))
		testbench.Must(t, s.Cancel(t.Context()))
		for index := range want {
			want[index] = "ended cancelled"
		}
		reach(t, s, want)
		testbench.Must(t, s.Cancel(t.Context()))
		if runs, _ := os.ReadDir(filepath.Join(dir, "runs")); len(runs) != 1 || !attempts(t, dir, tasks[0])[0].Interrupted {
			t.Errorf("%v ran, want the first alone, until a signal", runs)
		}
	})
}

func TestWhatCannotBeSubmittedIsRefused(t *testing.T) {
	slurm, kubernetes := spec.Cluster{Slurm: &spec.Slurm{}}, spec.Cluster{Kubernetes: &spec.Kubernetes{}}
	for _, c := range []struct {
		cluster      spec.Cluster
		name, ledger string
		task         cluster.Task
		want         string
	}{
		{cluster: slurm, name: `a\b`, task: cluster.Task{Dir: "a"}, want: "backslash"},
		{cluster: slurm, task: cluster.Task{Dir: "a\nb"}, want: "not a plain path"},
		{cluster: kubernetes, task: cluster.Task{Dir: "../a"}, want: "not a plain path"},
		{cluster: kubernetes, task: cluster.Task{Dir: "a", Spec: make([]byte, 1<<17)}, want: "KiB"},
		{cluster: slurm, ledger: `{"format": "wattmark.cluster/2"}`, want: "newer wattmark"},
		{cluster: slurm, ledger: `{"format": "wattmark.clu`, want: "damaged"},
	} {
		dir := filepath.Join(t.TempDir(), c.name)
		if c.ledger != "" {
			testbench.Must(t, os.Mkdir(filepath.Join(dir, "cluster"), 0o755))
			testbench.Must(t, os.WriteFile(filepath.Join(dir, "cluster", "submissions.json"), []byte(c.ledger), 0o644))
		}
		_, err := cluster.New(c.cluster, dir, "wattmark").Preview([]cluster.Task{c.task})
		wantAll(t, fmt.Sprint(err), c.want)
	}
	t.Setenv("PATH", t.TempDir())
	wantAll(t, fmt.Sprint(cluster.New(slurm, t.TempDir(), "").Check(t.Context())), "sbatch is not on PATH")
	wantAll(t, fmt.Sprint(cluster.New(kubernetes, t.TempDir(), "").Check(t.Context())), "kubectl is not on PATH")
}
