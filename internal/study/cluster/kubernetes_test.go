//go:build linux

package cluster_test

import (
	"bytes"
	"crypto/rand"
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

func TestKubernetes(t *testing.T) {
	kube := testbench.Kubernetes(t, self(t))
	use(t, kube.Env)
	// study returns the pattern of its folder on the claim too.
	study := func(t *testing.T, c spec.Kubernetes) (s cluster.Scheduler, dir, onClaim string) {
		c.Image, c.Program, c.GPUResource = "wattmark:test", "wattmark", "nvidia.com/gpu"
		if c.Claim == "" {
			c.Claim = testbench.KubeClaim
		}
		name := rand.Text()
		dir = filepath.Join(t.TempDir(), name+odd)
		return cluster.New(spec.Cluster{Kubernetes: &c}, dir, self(t)), dir, filepath.Join(kube.Claim, name+"*")
	}

	t.Run("check", func(t *testing.T) {
		for want, c := range map[string]spec.Kubernetes{
			"<nil>":                           {},
			"no persistentvolumeclaim other":  {Claim: "other"},
			"no serviceaccount other":         {ServiceAccount: "other"},
			"spec.template.spec.nodeSelector": {NodeSelector: map[string]string{"a b": "c"}},
			"pods/exec":                       {Context: "guest"},
			"forbidden":                       {Context: "guest", Namespace: "default"},
			"is not a folder":                 {MountedAt: filepath.Join(kube.Claim, "other")},
		} {
			s, _, _ := study(t, c)
			wantAll(t, fmt.Sprint(s.Check(t.Context())), want)
		}
	})

	t.Run("the previewed manifest is a valid Job", func(t *testing.T) {
		s, _, _ := study(t, spec.Kubernetes{
			Allocation: spec.Allocation{CPUs: 8, Memory: "64Gi"}, NodeSelector: map[string]string{"present": "true"},
			Tolerations: []spec.Toleration{{Key: "a"}, {Key: "b", Value: "c", Effect: "NoSchedule"}}, Labels: map[string]string{"team": "7"},
			RuntimeClass: "nvidia", ServiceAccount: "runs", ImagePullSecrets: []string{"pull"},
		})
		manifest, err := s.Preview([]cluster.Task{{Dir: "runs/a", Image: "engine:1", KeepEntrypoint: true, GPUs: 2, Time: time.Minute}})
		testbench.Must(t, err)
		file := filepath.Join(t.TempDir(), "job.yaml")
		testbench.Must(t, os.WriteFile(file, []byte(manifest), 0o644))
		wantAll(t, output(t, "kubectl", "create", "--dry-run=server", "-f", file, "-o", "jsonpath={.spec.template}"),
			`"limits":{"cpu":"8","memory":"64Gi","nvidia.com/gpu":"2"}`, `"nodeSelector":{"present":"true"}`, `"team":"7"`, `"activeDeadlineSeconds":960`,
			`{"key":"a","operator":"Exists"},{"effect":"NoSchedule","key":"b","operator":"Equal","value":"c"}`, `"runtimeClassName":"nvidia"`,
			`"serviceAccountName":"runs"`, `"imagePullSecrets":[{"name":"pull"}]`, `"containers":[{"args":["/opt/wattmark-bin/wattmark","node","work"`, `"image":"engine:1"`)
	})

	t.Run("runs, fails, is pre-empted, collected and resumed", func(t *testing.T) {
		output(t, "kubectl", "create", "secret", "generic", "hub", "--from-literal=token=hf_private")
		s, dir, onClaim := study(t, spec.Kubernetes{HFTokenSecret: "hub", HFTokenKey: "token"})
		tasks := tasksOf(odd, "fail", "hang", "")
		tasks[3].Image, tasks[3].GPUs = "missing:1", 0
		testbench.Must(t, s.Submit(t.Context(), tasks))
		// The study stays where it was submitted.
		output(t, "kubectl", "config", "set-context", "--current", "--namespace=default")
		defer output(t, "kubectl", "config", "set-context", "--current", "--namespace=bench")
		begun(t, onClaim+"/runs/0002*/0")
		kube.Preempt(t, "runs/0002")
		want := map[int]string{
			0: "ended", 1: "ended it failed on node1 with status 1: *the engine would not start", 2: "ended",
			3: `ended the image cannot be pulled: *"missing:1"`,
		}
		reach(t, s, want)

		// More than a pod's log would hold.
		large := make([]byte, 11<<20)
		_, _ = rand.Read(large)
		first, _ := filepath.Glob(onClaim + "/runs/0000*/0")
		testbench.Must(t, os.WriteFile(filepath.Join(first[0], "large"), large, 0o644))
		testbench.Must(t, s.Collect(t.Context(), tasks))
		if got, _ := os.ReadFile(filepath.Join(dir, tasks[0].Dir, "0", "large")); !bytes.Equal(got, large) {
			t.Errorf("%d bytes came, which are not the %d that were there", len(got), len(large))
		}
		for i, count := range []int{1, 1, 2, 0} {
			if got := attempts(t, dir, tasks[i]); len(got) != count {
				t.Fatalf("run %d has the attempts %+v, want %d", i, got, count)
			}
		}
		a := attempts(t, dir, tasks[0])[0]
		if a.Spec != odd || a.Env["HF_TOKEN"] != "hf_private" || !strings.Contains(a.Env["NVIDIA_DRIVER_CAPABILITIES"], "utility") ||
			!strings.HasPrefix(a.Env["HF_HOME"], kube.Claim) || !strings.HasPrefix(a.Env["WATTMARK_CACHE"], kube.Claim) {
			t.Errorf("the worker got %+v", a)
		}
		// The collector has gone, and so has the Job that could not start, whose reason is kept.
		if left := output(t, "kubectl", "get", "jobs", "-n", "bench", "-o", "name"); strings.Count(left, "\n") != 3 {
			t.Errorf("these Jobs are left:\n%s", left)
		}
		reach(t, s, want)

		s = cluster.New(spec.Cluster{Kubernetes: &spec.Kubernetes{
			Image: "wattmark:test", Program: "wattmark", GPUResource: "nvidia.com/gpu", Claim: testbench.KubeClaim, MountedAt: kube.Claim,
		}}, dir, self(t))
		tasks[3].Image = ""
		testbench.Must(t, s.Submit(t.Context(), []cluster.Task{tasks[1], tasks[3]}))
		want[1], want[3] = "ended", "ended"
		reach(t, s, want)
		testbench.Must(t, s.Collect(t.Context(), tasks))
		if len(attempts(t, dir, tasks[1])) != 2 || attempts(t, dir, tasks[3])[0].Env["NVIDIA_VISIBLE_DEVICES"] != "void" {
			t.Errorf("after the resume: %+v and %+v", attempts(t, dir, tasks[1]), attempts(t, dir, tasks[3]))
		}
	})

	t.Run("a run past its time is not retried", func(t *testing.T) {
		s, _, _ := study(t, spec.Kubernetes{Allocation: spec.Allocation{TimeSeconds: 1}})
		testbench.Must(t, s.Submit(t.Context(), tasksOf("hang")))
		reach(t, s, map[int]string{0: "ended time limit"})
	})

	t.Run("a submission cut short is found, completed and cancelled", func(t *testing.T) {
		s, dir, onClaim := study(t, spec.Kubernetes{MountedAt: kube.Claim})
		tasks := tasksOf("hang", "")
		tasks[0].GPUs = 2
		restore := loseAnswer(t, "kubectl", "*create*")
		if s.Submit(t.Context(), tasks[:1]) == nil {
			t.Fatal("the lost answer went unnoticed")
		}
		restore()
		begun(t, onClaim+"/runs/*/0")
		testbench.Must(t, s.Submit(t.Context(), tasks))
		reach(t, s, map[int]string{0: "running node1", 1: "queued"})
		testbench.Must(t, s.Cancel(t.Context()))
		reach(t, s, map[int]string{0: "ended cancelled", 1: "ended cancelled"})
		testbench.Must(t, s.Collect(t.Context(), tasks))
		if got := attempts(t, dir, tasks[0]); len(got) != 1 || !got[0].Interrupted {
			t.Errorf("the attempts are %+v", got)
		}
	})
}
