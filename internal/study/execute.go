package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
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
	if limit := p.Execution.WallSeconds; limit > 0 {
		return context.WithTimeoutCause(ctx, seconds(limit), ErrTimeUp)
	}
	return context.WithCancel(ctx)
}

// Run runs what is not complete. Cancelling ctx interrupts it. An error with a study
// says what cut it short; runs that merely failed are in the study alone.
func (p *Plan) Run(ctx context.Context, o Options) (*aggregate.Study, error) {
	ctx, stop := p.WithinTime(ctx)
	defer stop()
	r, release, err := p.take(o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	defer release()
	x := &execution{Plan: p, r: r, o: o, todo: r.todo(p)}
	if err := x.recall(); err != nil {
		return nil, err
	}
	if len(x.todo) > 0 {
		var cells []int
		for _, t := range x.todo {
			cells = append(cells, t.experiment)
		}
		slices.Sort(cells)
		if err := x.begin(ctx, slices.Compact(cells)); err != nil {
			return nil, err
		}
		if p.Cluster != nil {
			return x.sendOut(ctx)
		}
		err = x.runAll(ctx)
	}
	return r.stop(err)
}

// stop stores the study as it stands. cause is what cut it short, if anything did.
func (r record) stop(cause error) (*aggregate.Study, error) {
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
	return r.Study, cmp.Or(cause, r.store())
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

func (r record) todo(p *Plan) (todo []task) {
	cellOf := p.cellsByID()
	for i, run := range r.Runs {
		if res := r.results[i]; res == nil || res.Status != journal.Complete {
			todo = append(todo, task{i, turn{cellOf[run.Experiment], run.Cycle}})
		}
	}
	// Those that have failed come last, or they would trip the circuit breaker again.
	hasFailed := func(t task) int {
		if res := r.results[t.index]; res != nil && res.Status == journal.Failed {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(todo, func(a, b task) int { return hasFailed(a) - hasFailed(b) })
	return todo
}

type execution struct {
	*Plan
	r       record
	o       Options
	todo    []task
	history history
	// failures counts those in a row, and warm says that the last run reached its engine.
	failures int
	warm     bool
}

// begin checks what it can, marks the study as under way, and fetches its images.
func (x *execution) begin(ctx context.Context, cells []int) (err error) {
	defer func() {
		if err != nil && !store.IsStudy(x.r.Dir) {
			_ = os.RemoveAll(x.r.Dir) // nothing ran; the reason is the one to report
		}
	}()
	var images []launch.Image
	if x.Cluster != nil {
		images, err = x.preflightCluster(ctx, cells)
	} else {
		images, err = x.preflight(ctx, cells, x.o)
	}
	if err != nil {
		return err
	}
	x.r.conclude()
	x.r.Status = aggregate.Pending
	x.r.Error = ""
	if err := x.r.Write(); err != nil {
		return err
	}
	x.o.say("Recording to %s", x.r.Dir)
	if len(x.todo) < len(x.r.Runs) {
		x.o.say("Resuming: %d of %d runs are complete", len(x.r.Runs)-len(x.todo), len(x.r.Runs))
	}
	for _, s := range x.Skipped[:min(len(x.Skipped), 1)] {
		x.o.say("Cells skipped: %d. The first: %s", len(x.Skipped), s.Reason)
	}
	for _, n := range x.Notes {
		x.o.say("Note: %s", n.Message)
	}
	x.sayIfUnmetered(ctx, cells, x.o)
	if err := pull(ctx, images, x.o); err != nil && ctx.Err() == nil {
		x.o.say("Some runs are likely to fail: %v", err)
	}
	return nil
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func (x *execution) runAll(ctx context.Context) error {
	var left pace
	for i, t := range x.todo {
		left.work += x.forecasts[t.experiment].Likely
		if i > 0 {
			left.rests += x.gap(x.todo[i-1].turn, t.turn)
		}
	}
	for i, t := range x.todo {
		var rest float64
		if i > 0 {
			rest = x.gap(x.todo[i-1].turn, t.turn)
		}
		left.rests -= rest
		if err := x.rest(ctx, rest); err != nil {
			return err
		}
		x.o.say("Run %d of %d: %s, cycle %d; about %s left", t.index+1, len(x.r.Runs), x.experiments[t.experiment].Name, t.cycle, report.Span(left.seconds()))
		began := time.Now()
		if err := x.run(ctx, t); err != nil {
			return err
		}
		left.done(x.forecasts[t.experiment].Likely, time.Since(began), x.failures == 0)
	}
	return nil
}

// rest waits out the gap before a run, or the circuit breaker's pause.
func (x *execution) rest(ctx context.Context, gap float64) error {
	if !x.warm {
		gap = 0
	}
	if limit := x.Execution.MaxFailures; limit > 0 && x.failures == limit {
		gap = max(gap, x.Execution.CooldownSeconds)
		x.o.say("%d runs in a row have failed, so the study stops if the next does", x.failures)
	}
	if gap >= 1 {
		x.o.say("Resting for %s", report.Span(gap))
	}
	_ = meter.Sleep(ctx, seconds(gap)) // the cause says more
	return context.Cause(ctx)
}

// run does one task. An error means that the study cannot go on.
func (x *execution) run(ctx context.Context, t task) error {
	cfg, invalid := x.Resolve(t.experiment, x.o)
	if x.ready != nil && cfg.Workload.FreshSeed { // or the server would have the last run's prompts in its cache
		cfg.Workload.Seed = rand.Int64N(1 << 31)
	}
	var refusal error
	o := x.o
	o.Admit = func(setup journal.Setup) error {
		refusal = x.admit(t.experiment, setup)
		return refusal
	}
	res, started, err := attempt(ctx, cfg, invalid, filepath.Join(x.r.Dir, slot(t.index, x.r.Runs[t.index])), o)
	if err = cmp.Or(err, x.r.look(t.index, false)); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil {
		err = refusal
	}
	if err == nil && diskFull.MatchString(res.Error) {
		err = errors.New(res.Error)
	}
	if err != nil {
		return fmt.Errorf("the study has stopped at run %d, and is whole up to there: %w", t.index+1, err)
	}
	x.warm = started
	if res.Status == journal.Complete {
		x.failures = 0
		x.history.add(t.index+1, x.experiments[t.experiment], res.Setup.Setup)
		x.o.say("  %s", report.Brief(res))
		return nil
	}
	x.o.say("  Failed: %s", res.Error)
	x.o.say("  %s", report.WhereItFailed(x.r.Dir, x.r.Runs[t.index]))
	x.failures++
	if limit := x.Execution.MaxFailures; limit == 1 || limit > 0 && x.failures > limit {
		return fmt.Errorf("the circuit breaker has stopped the study, with failures in a row at %d; the last: %s", x.failures, res.Error)
	}
	return nil
}

// diskFull matches a failure that the next run would meet too. Only its text is left of it.
var diskFull = regexp.MustCompile(`the journal in .* cannot be written|no space left on device|disk quota exceeded|a disk is full`)

// attempt runs a cell once, into a slot. A run that is invalid by now, or cannot start, gets a failed result too.
// An error means that the run was interrupted before it had one, or that it cannot be stored.
func attempt(ctx context.Context, cfg spec.Experiment, invalid error, slotDir string, o Options) (res *result.Result, started bool, err error) {
	cfg.ResultsDir = slotDir
	cfg.Name = nextTry(slotDir)
	err = invalid
	if err == nil {
		res, err = experiment.Run(ctx, cfg, o.Options)
		if res != nil || ctx.Err() != nil {
			return res, true, err
		}
	}
	res, err = experiment.RecordFailure(cfg, o.Version, cfg.Explain(err))
	return res, false, err
}
