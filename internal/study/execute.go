package study

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/view/report"
)

// Options is what a study needs besides its plan.
type Options struct {
	experiment.Options
	// Complete adds to an experiment what only flags and the environment give.
	Complete func(*spec.Experiment)
	// Resume continues the newest study of this design, and ResumeDir a given one.
	Resume    bool
	ResumeDir string
	// Detach returns once a cluster has the runs.
	Detach bool
	// Trial runs each experiment briefly first, and starts the study only if all can run.
	Trial bool
	// Repeats, if set, is the study that this one runs again.
	Repeats *Original
	// Say, if set, is told how the study goes, a line at a time.
	Say func(string)
}

func (o Options) say(format string, args ...any) {
	if o.Say != nil {
		o.Say(fmt.Sprintf(format, args...))
	}
}

// Resolve is the experiment that a cell would run.
func (p *Plan) Resolve(cell int, o Options) (spec.Experiment, error) {
	if p.ready != nil {
		return p.ready[cell], nil
	}
	cfg, err := p.Cells[cell].Settings.Resolve(p.File, p.Cluster != nil && p.Cluster.Kubernetes != nil, o.Host.Getenv)
	o.Complete(&cfg)
	return cfg, err
}

// ErrTimeUp ends a study that has had its time.
var ErrTimeUp = errors.New("the study has reached its time limit")

// WithinTime is ctx, which also ends at the study's time limit.
func (p *Plan) WithinTime(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := p.Execution.WallSeconds
	if limit > 0 {
		return context.WithTimeoutCause(ctx, seconds(limit), ErrTimeUp)
	}
	return context.WithCancel(ctx)
}

// Run runs what is not complete. Cancelling ctx interrupts it. An error with a study
// says what cut it short; runs that merely failed are in the study alone.
func (p *Plan) Run(ctx context.Context, o Options) (*aggregate.Study, error) {
	ctx, stop := p.WithinTime(ctx)
	defer stop()
	s, err := p.open(o)
	if err != nil {
		return nil, err
	}
	defer s.release()
	if len(s.todo) == 0 {
		return s.scoreAndStop(ctx, nil)
	}
	var cells []int
	for _, t := range s.todo {
		cells = append(cells, t.experiment)
	}
	slices.Sort(cells)
	if err := s.begin(ctx, slices.Compact(cells)); err != nil {
		return nil, err
	}
	if p.Cluster != nil {
		return s.sendOutAndScore(ctx)
	}
	return s.scoreAndStop(ctx, s.loop.run(ctx, s.plannedSteps()))
}

// A task is a run that is still to be done, by its place in the study.
type task struct {
	index int
	turn
}

func (p *Plan) cellsByID() map[string]int {
	cells := map[string]int{}
	for i, c := range p.Cells {
		cells[c.ID] = i
	}
	return cells
}

func (r runSet) todo(p *Plan) (todo []task) {
	cellOf := p.cellsByID()
	for i, run := range r.Runs {
		res := r.results[i]
		if res == nil || res.Status != journal.Complete {
			todo = append(todo, task{i, turn{cellOf[run.Experiment], run.Cycle}})
		}
	}
	// Those that have failed come last, or they would trip the circuit breaker again.
	hasFailed := func(t task) int {
		res := r.results[t.index]
		if res != nil && res.Status == journal.Failed {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(todo, func(a, b task) int { return hasFailed(a) - hasFailed(b) })
	return todo
}

// plannedSteps gives the runs that are left in their order, each with the time left.
func (s *Series) plannedSteps() func() (*step, error) {
	gaps := make([]gap, len(s.todo))
	likely := make([]float64, len(s.todo))
	var left pace
	for i, t := range s.todo {
		likely[i] = s.plan.forecasts[t.experiment].Likely
		if i > 0 {
			gaps[i] = s.plan.gap(s.todo[i-1].turn, t.turn)
			likely[i] = s.plan.likelyAfter(s.todo[i-1].turn, t.turn)
		}
		left.work += likely[i]
		left.rests += gaps[i].likely()
	}
	given := 0
	return func() (*step, error) {
		if given == len(s.todo) {
			s.standby.Stop()
			return nil, nil
		}
		i := given
		given++
		t := s.todo[i]
		left.rests -= gaps[i].likely()
		name := s.plan.experiments[t.experiment].Name
		next := s.stepTo(t.index, gaps[i], fmt.Sprintf("Run %d of %d: %s, cycle %d; about %s left", t.index+1, len(s.runs.Runs), name, t.cycle, report.Span(left.seconds())))
		makeRun := next.make
		next.make = func(ctx context.Context) (attempted, error) {
			began := time.Now()
			last, err := makeRun(ctx)
			left.done(likely[i], time.Since(began), err == nil && last.Status == journal.Complete)
			return last, err
		}
		return next, nil
	}
}
