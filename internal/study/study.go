// Package study is runs that belong together: it plans them, keeps them in one folder,
// runs them here or on a cluster, and sums them up.
//
// study.json is written only when a study starts and stops. Each run has a folder of its
// own, whose results alone say how it stands, so a kill at any moment leaves nothing to
// disagree, and the cost of a run does not grow with the study.
package study

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A runSet is a study and its runs' results, nil for a run without.
type runSet struct {
	*aggregate.Study
	results []*result.Result
}

// look reads how a run stands from its slot.
func (r runSet) look(index int, remote bool) error {
	run := &r.Runs[index]
	res, name, err := latest(filepath.Join(r.Dir, Slot(index, *run)), remote)
	run.Dir = nil
	if res != nil {
		run.Dir, res.Telemetry = new(path.Join(Slot(index, *run), name)), nil // no summary needs it
	}
	r.results[index] = res
	return err
}

// load reads the study in dir, and its runs as they stand.
func load(dir string) (r runSet, err error) {
	r.Study, err = aggregate.ReadStudy(dir)
	if err != nil {
		return r, err
	}
	r.Dir, err = filepath.Abs(dir) // it may have been moved
	r.results = make([]*result.Result, len(r.Runs))
	for i := 0; i < len(r.Runs) && err == nil; i++ {
		run := r.Runs[i]
		if r.Design != nil {
			err = r.look(i, r.Design.Cluster != nil)
		} else if run.Dir != nil {
			r.results[i], err = folder.OpenResult(filepath.Join(dir, *run.Dir))
		}
	}
	return r, err
}

// Open returns the study in dir. For one that was killed, or is still going, it reads
// the runs as they stand, and stores nothing of the study itself.
func Open(dir string) (*aggregate.Study, error) {
	s, err := aggregate.ReadStudy(dir)
	if err != nil {
		return s, err
	}
	if s.Status != aggregate.Pending {
		return rankedAnew(s, dir), nil
	}
	r, err := load(dir)
	if err != nil {
		return nil, err
	}
	r.conclude()
	if r.Design != nil && r.Status != journal.Complete && (r.Design.Cluster != nil || isHeld(dir)) {
		r.Status = aggregate.Pending
	}
	return r.Study, nil
}

// rankedAnew sums up again a study that was stored without its tail latency, and perhaps ranked by
// energy alone. Without all of its runs, it can only stay as it is.
func rankedAnew(stored *aggregate.Study, dir string) *aggregate.Study {
	if stored.Design == nil || stored.Experiments[0].Summary.LatencyP99MS != (figure{}) {
		return stored
	}
	r, err := load(dir)
	if err != nil {
		return stored
	}
	for i, run := range stored.Runs {
		if run.Status == journal.Complete && r.results[i] == nil {
			return stored
		}
	}
	r.summarize()
	stored.Experiments = r.Experiments
	stored.Warnings.Merge(r.Warnings...)
	return stored
}

// conclude takes the statuses and the summaries from the results.
func (r runSet) conclude() {
	var failed []int
	unfinished := false
	for i, res := range r.results {
		run := &r.Runs[i]
		run.Status = aggregate.Pending
		run.Error = ""
		run.State = ""
		switch {
		case res == nil:
		case report.StillRunning(res):
			run.State = "running"
		default:
			run.Status = res.Status
			run.Error = res.Error
		}
		if run.Status == journal.Failed {
			failed = append(failed, i)
		} else if run.Status != journal.Complete {
			unfinished = true
		}
	}
	r.Status = journal.Complete
	r.Error = ""
	switch {
	case len(failed) > 0 && r.Design == nil:
		r.Status = journal.Failed
		r.Error = fmt.Sprintf("in run %d, %s", r.Runs[failed[0]].Cycle, r.Runs[failed[0]].Error)
	case unfinished:
		r.Status = journal.Interrupted
	case len(failed) > 0:
		r.Status = journal.Failed
		r.Error = fmt.Sprintf("%d of the study's %d runs failed", len(failed), len(r.Runs))
	}
	r.summarize()
}

// store writes the tables, and last the file that says that the study has stopped.
func (r runSet) store() error {
	table := r.runTable()
	csvErr := r.WriteFile("runs.csv", func(w io.Writer) error { return report.TidyCSV(w, table) })
	parquetErr := r.WriteFile("runs.parquet", table.WriteParquet)
	// On a full disk, this small file may still fit where the tables did not.
	if err := r.Write(); err != nil {
		return err
	}
	if csvErr != nil {
		return csvErr
	}
	return parquetErr
}

// stop stores the study as it stands. cause is what cut it short, if anything did.
func (r runSet) stop(cause error) (*aggregate.Study, error) {
	r.conclude()
	if r.Status == journal.Complete || errors.Is(cause, context.Canceled) {
		cause = nil
	}
	if cause != nil {
		r.Error = cause.Error()
		if !errors.Is(cause, ErrTimeUp) {
			r.Status = journal.Failed
		}
	}
	err := r.store()
	if cause != nil {
		return r.Study, cause
	}
	return r.Study, err
}
