package study

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study/cluster"
)

// This file is what can be done with a study that a cluster has, from its folder alone.

// Status is the study as it stands, with what a cluster says of its runs. It stores nothing.
func Status(ctx context.Context, dir string) (*aggregate.Study, error) {
	s, err := Open(dir)
	if err != nil || s.Status != aggregate.Pending || s.Design == nil || s.Design.Cluster == nil {
		return s, badInput(err)
	}
	r, scheduler, err := openRemote(dir)
	if err != nil {
		return nil, err
	}
	states, err := scheduler.Status(ctx)
	if err != nil {
		return nil, err
	}
	return r.standing(states), nil
}

// Collect brings home the runs that have ended, after stopping the others if it is told
// to. Once none is left on the cluster, it concludes the study.
func Collect(ctx context.Context, dir string, stopFirst bool, o Options) (*aggregate.Study, error) {
	r, scheduler, err := openRemote(dir)
	if err != nil || r.Status != aggregate.Pending {
		return r.Study, err
	}
	if stopFirst {
		if err := cancel(ctx, scheduler); err != nil {
			return nil, err
		}
	}
	release, err := hold(dir)
	if errors.Is(err, errHeld) && stopFirst { // the process that follows it will collect
		return Status(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	defer release()
	return r.collect(ctx, scheduler, o, nil)
}

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return notice.BadInput{Err: err}
}

func openRemote(dir string) (runSet, cluster.Scheduler, error) {
	r, err := load(dir)
	if err != nil {
		return runSet{}, nil, badInput(err)
	}
	scheduler, err := r.scheduler()
	if err != nil {
		return runSet{}, nil, err
	}
	return r, scheduler, nil
}

// standing is a study that is still with a cluster. Without states, it goes by the folders.
func (r runSet) standing(states map[int]cluster.State) *aggregate.Study {
	r.conclude()
	for i, state := range states {
		if i < 0 || i >= len(r.Runs) || r.Runs[i].Status == journal.Complete {
			continue
		}
		run := &r.Runs[i]
		if state.Phase != cluster.Ended || run.Status != journal.Failed { // or else its error says more
			run.Status = aggregate.Pending
			run.Error = ""
			run.State = describe(state)
		}
	}
	if r.Status != journal.Complete {
		r.Status = aggregate.Pending
		r.Error = ""
	}
	return r.Study
}

func (r runSet) collect(ctx context.Context, s cluster.Scheduler, o Options, cause error) (*aggregate.Study, error) {
	states, err := r.gather(ctx, s, o)
	if err != nil {
		return nil, err
	}
	for _, state := range states {
		if state.Phase != cluster.Ended {
			return r.standing(states), cause
		}
	}
	stopped, err := r.stop(cause)
	for i := range r.Runs {
		if states[i].Cancelled() && r.Runs[i].Status == aggregate.Pending {
			r.Runs[i].State = "cancelled"
		}
	}
	return stopped, err
}

// gather reads the runs that have ended. One that the cluster lost, or killed for good,
// gets a failed result with the scheduler's reason.
func (r runSet) gather(ctx context.Context, s cluster.Scheduler, o Options) (map[int]cluster.State, error) {
	states, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	var ended []cluster.Task
	for i, run := range r.Runs {
		res := r.results[i]
		if states[i].Phase == cluster.Ended && (res == nil || res.Status != journal.Complete) {
			ended = append(ended, cluster.Task{Index: i, Dir: Slot(i, run)})
		}
	}
	if len(ended) == 0 {
		return states, nil
	}
	if err := s.Collect(ctx, ended); err != nil {
		return nil, err
	}
	for _, t := range ended {
		if err := r.look(t.Index, false); err != nil {
			return nil, err
		}
		res := r.results[t.Index]
		state := states[t.Index]
		if state.Cancelled() || res != nil && res.Status != journal.Interrupted {
			continue
		}
		if err := r.recordLoss(t, state, o); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// recordLoss gives a failed result to a run whose job ended without one.
func (r runSet) recordLoss(t cluster.Task, state cluster.State, o Options) error {
	const noFailure = "the scheduler saw no failure, so check that this host sees the files that the nodes write (on Kubernetes, mounted_at)"
	dir := filepath.Join(r.Dir, t.Dir)
	cfg := spec.Experiment{Command: "run", Name: nextTry(dir), ResultsDir: dir}
	for _, e := range r.Experiments {
		if e.ID == r.Runs[t.Index].Experiment {
			cfg.Engine = e.Engine
			cfg.Model = modelOf(e)
		}
	}
	why := errors.New("its job ended without a result: " + cmp.Or(state.Detail, noFailure))
	if _, err := experiment.RecordFailure(cfg, o.Options, why); err != nil {
		return err
	}
	return r.look(t.Index, false)
}

func modelOf(e aggregate.Experiment) string {
	model, _ := spec.Document(e.Config).Flat()["task.model"].(string)
	return model
}
