package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// This file reads what Kubernetes says of Jobs and their pods.

// patience is how long a container may fail to be pulled or configured before its run counts
// as ended. Kubernetes would try for ever, and hold the GPU meanwhile.
const patience = 5 * time.Minute

type condition struct{ Type, Status, Reason, Message string }

type container struct {
	State struct {
		Waiting    *struct{ Reason, Message string }
		Terminated *struct {
			ExitCode        int
			Reason, Message string
		}
	}
}

// An item is a Job or a pod.
type item struct {
	Kind     string
	Metadata struct {
		Name              string
		Labels            map[string]string
		CreationTimestamp time.Time
	}
	Spec struct {
		NodeName string
		Suspend  bool
	}
	Status struct {
		Phase, Reason, Message                   string
		StartTime                                time.Time
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []container
	}
}

// A job is a Job with its newest pod. Either may be gone while the other is there.
type job struct {
	name              string
	exists, suspended bool
	verdict           *condition // nil until it has ended
	pod               *item
}

// jobs are by name.
type jobs map[string]*job

func (k *kubernetes) studyJobs(ctx context.Context, l *ledger) (jobs, error) {
	if len(l.Batches) == 0 {
		return jobs{}, nil
	}
	return k.list(ctx, l, studyLabel+"="+l.ID)
}

func (k *kubernetes) list(ctx context.Context, l *ledger, selector string) (jobs, error) {
	out, err := k.kubectl(l, "get", "jobs,pods", "--selector="+selector, "--output=json").output(ctx)
	if err != nil {
		return nil, unreachable(err)
	}
	return parseJobs(out)
}

func parseJobs(text []byte) (jobs, error) {
	var list struct{ Items []*item }
	if err := json.Unmarshal(text, &list); err != nil {
		return nil, unreachable(err)
	}
	all := jobs{}
	for _, it := range list.Items {
		name := it.Metadata.Labels[jobLabel]
		if all[name] == nil {
			all[name] = &job{name: name}
		}
		switch j := all[name]; {
		case it.Kind == "Job":
			j.exists = true
			j.suspended = it.Spec.Suspend
			j.verdict = cmp.Or(it.condition("Complete", "True"), it.condition("Failed", "True"))
		case j.pod == nil || it.alive() || !j.pod.alive() && it.Metadata.CreationTimestamp.After(j.pod.Metadata.CreationTimestamp):
			j.pod = it
		}
	}
	return all, nil
}

func (it *item) condition(kind, status string) *condition {
	for _, c := range it.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return &c
		}
	}
	return nil
}

func (it *item) alive() bool {
	return it != nil && it.Status.Phase != "Succeeded" && it.Status.Phase != "Failed"
}

func (it *item) containers() []container {
	return slices.Concat(it.Status.InitContainerStatuses, it.Status.ContainerStatuses)
}

// obstacle is what keeps a pod's containers from starting, and whether it will go on doing so.
func (it *item) obstacle() (what string, lasting bool) {
	long := !it.Status.StartTime.IsZero() && time.Since(it.Status.StartTime) > patience
	for _, c := range it.containers() {
		if w := c.State.Waiting; w != nil {
			switch w.Reason {
			case "InvalidImageName", "ErrImageNeverPull":
				return because("the image cannot be pulled", w.Message), true
			case "ErrImagePull", "ImagePullBackOff":
				return because("the image cannot be pulled", w.Message), long
			case "CreateContainerConfigError":
				return because("the container cannot be made", w.Message), long
			}
		}
	}
	return "", false
}

// failure is why a pod ended, if it says.
func (it *item) failure() string {
	if it == nil {
		return ""
	}
	if it.Status.Reason == "DeadlineExceeded" {
		return "time limit"
	}
	for _, c := range it.containers() {
		switch t := c.State.Terminated; {
		case t == nil || t.ExitCode == 0:
		case t.Reason == "OOMKilled":
			return "out of memory (OOMKilled)"
		default:
			return because(fmt.Sprintf("it failed on %s with status %d", it.Spec.NodeName, t.ExitCode), t.Message)
		}
	}
	return because(it.Status.Reason, it.Status.Message)
}

// hopeless is why a Job will never start, or "".
func (j *job) hopeless() string {
	if j.pod.alive() {
		if what, lasting := j.pod.obstacle(); lasting {
			return what
		}
	}
	return ""
}

// state has no Phase for a Job that is gone.
func (j *job) state() State {
	switch {
	case j == nil || !j.exists && (!j.pod.alive() || j.hopeless() != ""):
		return State{}
	case !j.exists:
		return State{Running, "stopping"}
	case j.verdict != nil && j.verdict.Type == "Complete":
		return State{Ended, ""}
	case j.verdict != nil:
		return State{Ended, cmp.Or(j.pod.failure(), because(j.verdict.Reason, j.verdict.Message))}
	case j.suspended:
		return State{Queued, "suspended"}
	case j.pod == nil:
		return State{Queued, "it has no pod; if that lasts, see kubectl describe job " + j.name}
	case !j.pod.alive() && j.pod.condition("DisruptionTarget", "True") != nil:
		return State{Queued, "pre-empted, and to be run again"}
	case j.pod.Status.Phase != "Pending": // a pod ends a moment before its Job
		return State{Running, j.pod.Spec.NodeName}
	case j.hopeless() != "":
		return State{Ended, j.hopeless()}
	}
	if what, _ := j.pod.obstacle(); what != "" {
		return State{Queued, what}
	}
	if c := j.pod.condition("PodScheduled", "False"); c != nil {
		return State{Queued, because(c.Reason, c.Message)}
	}
	if j.pod.Spec.NodeName != "" {
		return State{Queued, "starting on " + j.pod.Spec.NodeName}
	}
	return State{Phase: Queued}
}

func (all jobs) states(l *ledger) map[int]State {
	return l.states(func(b *batch, position int) State { return all[jobName(l, b, b.Tasks[position])].state() })
}
