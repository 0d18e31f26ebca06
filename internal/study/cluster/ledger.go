package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/fileio"
)

const (
	ledgerFormat = "wattmark.cluster/1"
	ownFolder    = "cluster" // in the study's
	ledgerFile   = "submissions.json"
)

// A ledger is what a study has handed over. A batch is written down before it is sent, and
// its jobs are named after it, so none is lost if this process is killed in between.
type ledger struct {
	Format string `json:"format"`
	// ID tells this study's jobs from all others.
	ID string `json:"id"`
	// Context and Namespace are those of the first submission, since kubectl's current ones
	// may change. Folder is the study's on the claim.
	Context   string   `json:"context,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Folder    string   `json:"folder,omitempty"`
	Batches   []*batch `json:"batches"`

	dir string
}

// A batch is the tasks of one call to the scheduler.
type batch struct {
	Number int   `json:"number"`
	Tasks  []int `json:"tasks"`
	// Accepted is false if the call failed or was cut short, when any of the jobs may exist.
	Accepted bool `json:"accepted"`
	// Stopped says why we ended a task, for when the scheduler has forgotten it.
	Stopped map[int]string `json:"stopped,omitempty"`
}

var (
	idShape      = regexp.MustCompile(`^[a-z0-9]{10}$`)
	unsafeInName = regexp.MustCompile(`[^\w.-]+`)
)

// readLedger returns a new one for a study that has submitted nothing.
func readLedger(studyDir string) (*ledger, error) {
	l := &ledger{dir: filepath.Join(studyDir, ownFolder)}
	path := filepath.Join(l.dir, ledgerFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		l.Format = ledgerFormat
		l.ID = newID()
		l.Folder = unsafeInName.ReplaceAllString(filepath.Base(studyDir), "_") + "-" + l.ID
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, l)
	if l.Format != "" && l.Format != ledgerFormat {
		return nil, fmt.Errorf("%s is in format %q, and this wattmark reads %s; use a newer wattmark", path, l.Format, ledgerFormat)
	}
	sound := err == nil && l.Format != "" && idShape.MatchString(l.ID) && filepath.IsLocal(l.Folder)
	for i, b := range l.Batches {
		sound = sound && b != nil && b.Number == i+1
	}
	if !sound {
		return nil, fmt.Errorf("%s is damaged; restore it from a copy, or cancel the study's jobs by hand and remove it", path)
	}
	return l, nil
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// editLedger keeps other writers out while edit runs. Readers need no lock.
func editLedger(ctx context.Context, studyDir string, edit func(*ledger) error) error {
	dir := filepath.Join(studyDir, ownFolder)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return cannotWrite(err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	defer lock.Close()
	// Some clusters' file systems have no locks, and a study must work there too.
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil && ctx.Err() != nil {
		return err
	}
	l, err := readLedger(studyDir)
	if err != nil {
		return err
	}
	return edit(l)
}

func (l *ledger) save() error {
	data, err := json.Marshal(l)
	if err == nil {
		err = fileio.Replace(filepath.Join(l.dir, ledgerFile), fileio.Bytes(append(data, '\n')))
	}
	return cannotWrite(err)
}

// next is the batch that the tasks would make.
func (l *ledger) next(tasks []Task) *batch {
	b := &batch{Number: len(l.Batches) + 1}
	for _, t := range tasks {
		b.Tasks = append(b.Tasks, t.Index)
	}
	return b
}

// submit has send hand the tasks over as one batch.
func (l *ledger) submit(tasks []Task, send func(*batch) error) error {
	b := l.next(tasks)
	l.Batches = append(l.Batches, b)
	if err := l.save(); err != nil {
		return err
	}
	if err := send(b); err != nil {
		return err
	}
	b.Accepted = true
	return l.save()
}

// name is that of a batch's job array, and the start of each of its Jobs'.
func (l *ledger) name(b *batch) string { return fmt.Sprintf("wattmark-%s-%d", l.ID, b.Number) }

func (b *batch) stop(index int, why string) {
	if b.Stopped == nil {
		b.Stopped = map[int]string{}
	}
	b.Stopped[index] = why
}

// states joins the ledger to what look finds of each task of each batch. For a task that
// the scheduler does not list, look gives no Phase, and as Detail any trace that it ran.
//
// The ledger must have been read before the scheduler was asked, or a batch accepted in
// between would seem to have come and gone.
func (l *ledger) states(look func(b *batch, position int) State) map[int]State {
	states := map[int]State{}
	for _, b := range l.Batches {
		for position, index := range b.Tasks {
			switch state := look(b, position); {
			case state.Phase != "":
				states[index] = state
			case b.Stopped[index] != "":
				states[index] = State{Ended, b.Stopped[index]}
			case b.Accepted || state.Detail != "":
				states[index] = State{Ended, because("the scheduler no longer lists it", state.Detail)}
			}
		}
	}
	return states
}
