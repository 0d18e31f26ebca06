package study

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study/cluster"
)

// This file sends a study's runs to a cluster.

// preflightCluster returns the images to pull here, where all of Slurm's nodes find them.
func (s *Series) preflightCluster(ctx context.Context, cells []int) (images []launch.Image, err error) {
	if err := s.plan.place(ctx, s.options); err != nil {
		return nil, err
	}
	scheduler, err := s.runs.scheduler()
	if err == nil && !s.plan.Execution.SkipPreflight {
		err = scheduler.Check(ctx)
	}
	if err != nil || s.plan.Cluster.Slurm == nil {
		return nil, err
	}
	return s.plan.preflight(ctx, cells, s.options)
}

func (r runSet) scheduler() (cluster.Scheduler, error) {
	var c spec.Cluster
	if r.Design == nil || json.Unmarshal(r.Design.Cluster, &c) != nil || c == (spec.Cluster{}) {
		return nil, notice.BadInput{Err: fmt.Errorf("the study in %s was not sent to a cluster; see it with wattmark report, and stop it with Ctrl-C", r.Dir)}
	}
	self, err := os.Executable()
	return cluster.New(c, r.Dir, self), err
}

func (p *Plan) tasks(todo []task, o Options) (tasks []cluster.Task, err error) {
	ofCell := map[int]cluster.Task{}
	for _, t := range todo {
		job, made := ofCell[t.experiment]
		if !made {
			job, err = p.task(t.experiment, o)
			if err != nil {
				return nil, err
			}
			ofCell[t.experiment] = job
		}
		job.Index = t.index
		job.Dir = Slot(t.index, aggregate.StudyRun{Experiment: p.Cells[t.experiment].ID, Cycle: t.cycle})
		tasks = append(tasks, job)
	}
	return tasks, nil
}

func (p *Plan) task(cell int, o Options) (t cluster.Task, err error) {
	cfg, err := p.Resolve(cell, o)
	if err != nil {
		return t, err
	}
	e := engine.Lookup(cfg.Engine)
	m := cfg.Measurement
	s := assignment{Format: specFormat, Settings: p.Cells[cell].Settings, Rates: m.Rates, CPUWatts: m.CPUWatts, NoLock: cfg.Launch.NoLock, TrustRemoteCode: cfg.Launch.TrustRemoteCode}
	if p.File != "" {
		s.File, err = filepath.Abs(p.File)
	}
	t.GPUs = 1
	t.Time = seconds(p.forecasts[cell].Most)
	if e.GPUs != nil {
		t.GPUs = max(1, e.GPUs(cfg.Launch.Params))
	}
	if p.Cluster.Kubernetes != nil {
		t.Image = cmp.Or(cfg.Launch.Image, e.Image)
		t.KeepEntrypoint = e.KeepEntrypoint
		s.Image = t.Image
	}
	t.Spec, _ = json.Marshal(s) // YAML's values are all JSON's too
	return t, err
}

// Job is what a cluster would be sent for the first runs, or "" without one.
func (p *Plan) Job(ctx context.Context, o Options) (string, error) {
	if p.Cluster == nil {
		return "", nil
	}
	if err := p.place(ctx, o); err != nil {
		return "", err
	}
	todo := make([]task, len(p.turns))
	for i, t := range p.turns {
		todo[i] = task{i, t}
	}
	tasks, err := p.tasks(todo, o)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(filepath.Join(p.ResultsDir, "STUDY"))
	if err != nil {
		return "", err
	}
	return cluster.New(*p.Cluster, dir, self).Preview(tasks)
}

// sendOut submits the runs that the cluster does not have already, and follows them.
// An interrupt only detaches.
func (s *Series) sendOut(ctx context.Context) (*aggregate.Study, error) {
	scheduler, err := s.runs.scheduler()
	if err != nil {
		return nil, err
	}
	// Some may have ended since anyone looked.
	if _, err = s.runs.gather(ctx, scheduler, s.options); err != nil {
		return nil, err
	}
	tasks, err := s.plan.tasks(s.runs.todo(s.plan), s.options)
	if err == nil && len(tasks) > 0 {
		err = scheduler.Submit(ctx, tasks)
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Once that is mended, --resume sends what is missing", err)
	}
	if len(tasks) > 0 {
		s.options.say("The cluster has %d runs. They go on without this process: see wattmark study status, collect or cancel %s", len(tasks), s.runs.Dir)
	}
	if !s.options.Detach {
		err = follow(ctx, scheduler, s.options)
	}
	var cause error
	if errors.Is(context.Cause(ctx), ErrTimeUp) {
		ctx = context.WithoutCancel(ctx)
		cause = ErrTimeUp
		err = cancel(ctx, scheduler)
	}
	interrupted := errors.Is(err, context.Canceled)
	if s.options.Detach || interrupted {
		states, _ := scheduler.Status(ctx) // or else it goes by the folders
		return s.runs.standing(states), nil
	}
	if err != nil {
		return nil, err
	}
	return s.runs.collect(ctx, scheduler, s.options, cause)
}

// follow returns once no run is queued or running.
func follow(ctx context.Context, s cluster.Scheduler, o Options) error {
	const longestWait, patience = 30 * time.Second, 10 * time.Minute
	said, answered := "", time.Now()
	for wait := 250 * time.Millisecond; ; wait = min(wait+wait/8, longestWait) {
		states, err := s.Status(ctx)
		if err != nil && time.Since(answered) > patience { // a controller may be restarted
			return err
		}
		counts := map[cluster.Phase]int{}
		waiting := ""
		for _, state := range states {
			counts[state.Phase]++
			if state.Phase == cluster.Queued {
				waiting = max(waiting, state.Detail)
			}
		}
		line := fmt.Sprintf("%d queued, %d running, %d ended", counts[cluster.Queued], counts[cluster.Running], counts[cluster.Ended])
		switch {
		case err != nil:
			line = "The cluster does not answer: " + err.Error()
		case counts[cluster.Ended] == len(states):
			return nil
		case waiting != "":
			line += "; waiting: " + waiting
			fallthrough
		default:
			answered = time.Now()
		}
		if line != said && ctx.Err() == nil {
			o.say("%s", line)
		}
		said = line
		if meter.Sleep(ctx, wait) != nil {
			return ctx.Err()
		}
	}
}

// cancel returns once the runs have stopped, or have had a minute to.
func cancel(ctx context.Context, s cluster.Scheduler) error {
	if err := s.Cancel(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	_ = follow(ctx, s, Options{}) // what follows shows any that has not
	return nil
}

// describe is a state as a run's is stored.
func describe(state cluster.State) string {
	if state.Detail == "" {
		return string(state.Phase)
	}
	return fmt.Sprint(state.Phase, ": ", state.Detail)
}
