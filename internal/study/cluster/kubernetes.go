package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// kubernetes runs a study as a Job for each run. It goes through kubectl, which brings
// each cloud's way of logging in.
type kubernetes struct {
	spec.Kubernetes
	dir string
}

// perCall bounds the Jobs or folders in one call of kubectl.
const perCall = 100

func (k *kubernetes) kubectl(l *ledger, args ...string) command {
	c := command{args: []string{"kubectl"}}
	if name := cmp.Or(l.Context, k.Context); name != "" {
		c.args = append(c.args, "--context="+name)
	}
	if name := cmp.Or(l.Namespace, k.Namespace); name != "" {
		c.args = append(c.args, "--namespace="+name)
	}
	c.args = append(c.args, args...)
	return c
}

func (k *kubernetes) create(ctx context.Context, l *ledger, jobs []object, flags ...string) (err error) {
	c := k.kubectl(l, append([]string{"create", "--filename=-", "--validate=strict"}, flags...)...)
	c.input, err = json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": jobs})
	if err == nil {
		_, err = c.output(ctx)
	}
	if err != nil {
		return fmt.Errorf("a Job was not accepted by Kubernetes (%w); correct cluster.kubernetes, or ask for the right or the quota to create Jobs", err)
	}
	return nil
}

// remove deletes Jobs, whose pods then get their time to stop.
func (k *kubernetes) remove(ctx context.Context, l *ledger, names ...string) error {
	for some := range slices.Chunk(names, perCall) {
		if _, err := k.kubectl(l, append([]string{"delete", "jobs", "--ignore-not-found", "--wait=false"}, some...)...).output(ctx); err != nil {
			return fmt.Errorf("the study's Jobs were not deleted (%w); run kubectl delete jobs -l %s=%s", err, studyLabel, l.ID)
		}
	}
	return nil
}

func unreachable(err error) error {
	return fmt.Errorf("there is no answer from Kubernetes (%w); see that kubectl get jobs,pods works with the study's context and namespace", err)
}

func (k *kubernetes) Check(ctx context.Context) error {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return errors.New("kubectl is not on PATH; install it, and log in to the cluster")
	}
	l, err := readLedger(k.dir)
	if err != nil {
		return err
	}
	if err := k.checkMount(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTime, errSilent)
	defer cancel()
	if _, err := k.list(ctx, l, studyLabel+"="+newID()); err != nil {
		return err
	}
	// Without either, a Job is accepted and waits for ever. Not every user may look, though.
	for _, needed := range [][3]string{{"claim", "persistentvolumeclaim", k.Claim}, {"service_account", "serviceaccount", k.ServiceAccount}} {
		if needed[2] == "" {
			continue
		}
		if out, err := k.kubectl(l, "get", needed[1], needed[2], "--ignore-not-found", "--output=name").output(ctx); err == nil && len(out) == 0 {
			return fmt.Errorf("the namespace has no %s %s; create it, or correct cluster.kubernetes.%s or .namespace", needed[1], needed[2], needed[0])
		}
	}
	if err := k.create(ctx, l, []object{k.runJob(l, l.next(nil), Task{Dir: "check", GPUs: 1})}, "--dry-run=server"); err != nil {
		return err
	}
	if k.MountedAt == "" {
		if out, _ := k.kubectl(l, "auth", "can-i", "create", "pods", "--subresource=exec").output(ctx); bytes.HasPrefix(out, []byte("no")) {
			return errors.New("this user may not run kubectl exec, by which results are collected; ask for the right to create pods/exec, or mount the volume here and give cluster.kubernetes.mounted_at")
		}
	}
	return nil
}

func (k *kubernetes) checkMount() error {
	if info, err := os.Stat(k.MountedAt); k.MountedAt != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("%s is not a folder; mount the claim's volume there, or remove cluster.kubernetes.mounted_at", k.MountedAt)
	}
	return nil
}

func (k *kubernetes) Preview(tasks []Task) (string, error) {
	l, err := readLedger(k.dir)
	if err != nil {
		return "", err
	}
	if len(tasks) == 0 {
		return "", errNoTasks
	}
	if err := checkFolders(tasks); err != nil {
		return "", err
	}
	if err := checkSpecs(tasks); err != nil {
		return "", err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(k.runJob(l, l.next(nil), tasks[0])), encoder.Close())
	return text.String(), err
}

// pin notes where kubectl points now. Inside a pod it has no context, and none is noted.
func (k *kubernetes) pin(ctx context.Context, l *ledger) {
	out, err := k.kubectl(l, "config", "view", "--minify", `--output=jsonpath={.contexts[0].context.namespace}/{.current-context}`).output(ctx)
	if namespace, name, _ := strings.Cut(string(out), "/"); err == nil {
		l.Context = name
		l.Namespace = cmp.Or(k.Namespace, namespace, "default")
	}
}

func (k *kubernetes) Submit(ctx context.Context, tasks []Task) error {
	if err := checkFolders(tasks); err != nil {
		return err
	}
	if err := checkSpecs(tasks); err != nil {
		return err
	}
	return editLedger(ctx, k.dir, func(l *ledger) error {
		if len(l.Batches) == 0 {
			k.pin(ctx, l)
		}
		jobs, err := k.stop(ctx, l, (*job).hopeless)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(idle(tasks, jobs.states(l)), perCall) {
			err := l.submit(some, func(b *batch) error {
				var manifests []object
				for _, t := range some {
					manifests = append(manifests, k.runJob(l, b, t))
				}
				return k.create(ctx, l, manifests)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *kubernetes) Status(ctx context.Context) (map[int]State, error) {
	l, err := readLedger(k.dir)
	if err != nil {
		return nil, err
	}
	jobs, err := k.studyJobs(ctx, l)
	if err != nil {
		return nil, err
	}
	return jobs.states(l), nil
}

func (k *kubernetes) Cancel(ctx context.Context) error {
	return editLedger(ctx, k.dir, func(l *ledger) error {
		_, err := k.stop(ctx, l, func(j *job) string { return cmp.Or(j.hopeless(), cancelled) })
		return err
	})
}

// stop deletes the unfinished Jobs for which why gives a reason, and notes it. It returns
// the study's Jobs as they were.
func (k *kubernetes) stop(ctx context.Context, l *ledger, why func(*job) string) (jobs, error) {
	all, err := k.studyJobs(ctx, l)
	var names []string
	for _, b := range l.Batches {
		for _, index := range b.Tasks {
			name := jobName(l, b, index)
			if j := all[name]; j != nil && j.exists && j.verdict == nil && why(j) != "" {
				names = append(names, name)
				b.stop(index, why(j))
			}
		}
	}
	if len(names) > 0 {
		// A full disk must not keep jobs running.
		err = errors.Join(l.save(), k.remove(ctx, l, names...))
	}
	return all, err
}
