// Package cluster hands a study's runs to Slurm or Kubernetes, and follows them there.
// It keeps no queue and retries nothing: the scheduler does both. It knows nothing of
// what a run is, beyond a folder and a few bytes for `wattmark node work`.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/secret"
)

// TaskVariable holds a task's Spec, for a worker that is given no file.
const TaskVariable = "WATTMARK_TASK"

// Task is one run of a study.
type Task struct {
	Index int    // its place in the study, from 0
	Dir   string // its folder, relative to the study's
	Spec  []byte // for the worker; it must hold no secret
	// Image is the engine's, on Kubernetes. With none, the run uses wattmark's own.
	Image          string
	KeepEntrypoint bool
	GPUs           int           // what the engine needs
	Time           time.Duration // the longest that the run may take, or 0 if that is not known
}

// Phase is how far a scheduler has come with a task.
type Phase string

// The phases. Ended does not say how: the run's folder does.
const (
	Queued  Phase = "queued"
	Running Phase = "running"
	Ended   Phase = "ended"
)

// State is what a scheduler says of a task.
type State struct {
	Phase Phase
	// Detail is why it waits, where it runs, or why it ended. It may quote the job's output.
	Detail string
}

// Cancelled reports whether someone ended the task on purpose.
func (s State) Cancelled() bool { return s.Phase == Ended && s.Detail == cancelled }

// Scheduler is a cluster, as one study sees it. What it has to remember is in the study's
// folder, so any process can go on from another. One goroutine may use it at a time.
type Scheduler interface {
	// Check says within seconds what would keep tasks from being accepted.
	Check(ctx context.Context) error
	// Preview is the first batch script or manifest. It needs no cluster, and writes nothing.
	Preview(tasks []Task) (string, error)
	// Submit hands over those of the tasks that are not queued or running already.
	Submit(ctx context.Context, tasks []Task) error
	// Status is the state of each task's latest submission, by Index.
	Status(ctx context.Context) (map[int]State, error)
	// Collect brings the folders of ended tasks into the study's. Each entry of a task's
	// folder appears whole, and one that is there already is left as it is.
	Collect(ctx context.Context, tasks []Task) error
	// Cancel stops all that has not ended. Runs take a moment to stop, which Status shows.
	Cancel(ctx context.Context) error
}

// New returns the scheduler that c names, for the study in studyDir. That and self, the
// path of this program, are absolute.
func New(c spec.Cluster, studyDir, self string) Scheduler {
	if c.Slurm != nil {
		return &slurm{Slurm: *c.Slurm, dir: studyDir, self: self, lastWords: map[string]string{}}
	}
	return &kubernetes{Kubernetes: *c.Kubernetes, dir: studyDir}
}

// slack is added to a run's own limit, for pulling an image and for setup. That limit
// then comes first, and the run records why it stopped.
const slack = 15 * time.Minute

// cancelled is the whole Detail of a task that was ended on purpose, and is stored in the ledger.
const cancelled = "cancelled"

func (t Task) gpus(a spec.Allocation) int {
	if a.GPUs != nil {
		return *a.GPUs
	}
	return t.GPUs
}

// limit is 0 for none.
func (t Task) limit(a spec.Allocation) time.Duration {
	if a.TimeSeconds > 0 || t.Time == 0 {
		return time.Duration(a.TimeSeconds) * time.Second
	}
	return t.Time + slack
}

// folder is Dir as a node spells it.
func (t Task) folder() string { return filepath.ToSlash(t.Dir) }

var errNoTasks = errors.New("the study has no run to submit")

func checkFolders(tasks []Task) error {
	for _, t := range tasks {
		if name := t.folder(); name == "." || !fs.ValidPath(name) || !filepath.IsLocal(t.Dir) || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("the folder %q of run %d is not a plain path inside the study's; restore the study's files from a copy", t.Dir, t.Index)
		}
	}
	return nil
}

// idle leaves out the tasks that the scheduler still has, as two workers must not share a folder.
func idle(tasks []Task, states map[int]State) []Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool {
		return states[t.Index].Phase == Queued || states[t.Index].Phase == Running
	})
}

// because adds the end of a program's output to a reason.
func because(reason, output string) string {
	const most = 300
	words := strings.Join(strings.Fields(secret.Text(output)), " ")
	if len(words) > most {
		words = "…" + words[len(words)-most:]
	}
	words = strings.ToValidUTF8(words, "")
	if words == "" || reason == "" {
		return reason + words
	}
	return reason + ": " + words
}

func cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; see that the study's folder can be written and its disk has room", err)
}
