package study

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A Series is a study under way, in a folder that this process holds.
type Series struct {
	plan    *Plan
	options Options
	runs    runSet
	release func()
	// todo is the runs that were not complete when it was opened.
	todo    []task
	cellOf  map[string]int
	history history
	loop    loop
	// standby has the engine of the last run, if that left it loaded.
	standby experiment.Standby
	last    *turn
	// said is the differences from the original that the user has been told of.
	said notice.List
}

// open makes the study's folder or finds it again. The caller must call release.
func (p *Plan) open(o Options) (*Series, error) {
	runs, release, err := p.take(o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	s := &Series{
		plan:    p,
		options: o,
		runs:    runs,
		todo:    runs.todo(p),
		cellOf:  p.cellsByID(),
		loop:    loop{execution: p.Execution, say: o.say},
	}
	s.release = func() {
		s.standby.Stop()
		release()
	}
	if err := s.recall(); err != nil {
		release()
		return nil, err
	}
	return s, nil
}

// At gives a run's cell, and its result if it has one.
func (s *Series) At(index int) (cell int, res *result.Result) {
	return s.cellOf[s.runs.Runs[index].Experiment], s.runs.results[index]
}

// begin checks what it can, marks the study as under way, and fetches its images.
func (s *Series) begin(ctx context.Context, cells []int) (err error) {
	defer func() {
		if err != nil && !store.IsStudy(s.runs.Dir) {
			_ = os.RemoveAll(s.runs.Dir) // nothing ran; the reason is the one to report
		}
	}()
	if err := s.plan.tryCards(ctx, cells, s.options); err != nil {
		return err
	}
	var images []launch.Image
	if s.plan.Cluster != nil {
		images, err = s.preflightCluster(ctx, cells)
	} else {
		images, err = s.plan.preflight(ctx, cells, s.options)
	}
	if err != nil {
		return err
	}
	if s.options.Trial {
		if err := s.plan.try(ctx, cells, s.options); err != nil {
			return err
		}
	}
	if err := s.storeSettings(); err != nil {
		return err
	}
	s.runs.conclude()
	s.runs.Status = aggregate.Pending
	s.runs.Error = ""
	if err := s.runs.Write(); err != nil {
		return err
	}
	s.options.say("Recording to %s", s.runs.Dir)
	if len(s.todo) < len(s.runs.Runs) {
		s.options.say("Resuming: %d of %d runs are complete", len(s.runs.Runs)-len(s.todo), len(s.runs.Runs))
	}
	if len(s.plan.Skipped) > 0 {
		s.options.say("Cells skipped: %d. The first: %s", len(s.plan.Skipped), s.plan.Skipped[0].Reason)
	}
	for _, n := range s.plan.Notes {
		s.options.say("Note: %s", n.Message)
	}
	s.plan.sayIfUnmetered(ctx, cells, s.options)
	err = pull(ctx, images, s.options)
	if err != nil && ctx.Err() == nil {
		s.options.say("Some runs are likely to fail: %v", err)
	}
	return nil
}

// makeRun makes one of the study's runs. An error means that the study cannot go on.
func (s *Series) makeRun(ctx context.Context, index int) (attempted, error) {
	cell, _ := s.At(index)
	cfg, invalid := s.plan.Resolve(cell, s.options)
	if s.plan.ready != nil && cfg.Workload.FreshSeed { // or the server would have the last run's prompts in its cache
		cfg.Workload.Seed = rand.Int64N(1 << 31)
	}
	var refusal error
	diskFailed := false
	o := s.options.Options
	o.Admit = func(setup journal.Setup) error {
		refusal = s.admit(cell, setup)
		return refusal
	}
	o.Original = s.originalOf(cell)
	o.Standby = &s.standby
	o.OnDiskFailure = func() { diskFailed = true }
	last, err := attempt(ctx, cfg, invalid, filepath.Join(s.runs.Dir, Slot(index, s.runs.Runs[index])), o)
	lookErr := s.runs.look(index, false)
	_, ofCards := errors.AsType[experiment.CardError](err)
	if ctx.Err() != nil && !ofCards {
		return last, context.Cause(ctx)
	}
	switch {
	case err != nil:
	case lookErr != nil:
		err = lookErr
	case refusal != nil:
		err = refusal
	case diskFailed: // the next run would fail too
		err = errors.New(last.Error)
	}
	if err != nil {
		return last, fmt.Errorf("the study has stopped at run %d, and is whole up to there: %w", index+1, err)
	}
	if last.Status == journal.Complete {
		s.history.add(index+1, s.plan.experiments[cell], last.Setup.Setup)
		s.options.say("  %s", report.Brief(last.Result))
		if last.Setup.EngineReused > 0 {
			s.options.say("  It had the loaded engine of the run before")
		}
	} else {
		s.options.say("  Failed: %s", last.Error)
		s.options.say("  %s", report.WhereItFailed(s.runs.Dir, s.runs.Runs[index]))
	}
	return last, nil
}

// attempt runs a cell once, into a slot. A run that is invalid by now, or cannot start, gets a failed result too.
// An error means that the run was interrupted before it had one, that it cannot be stored, or that its
// cards could not be changed or put back.
func attempt(ctx context.Context, cfg spec.Experiment, invalid error, slotDir string, o experiment.Options) (attempted, error) {
	cfg.ResultsDir = slotDir
	cfg.Name = nextTry(slotDir)
	failure := invalid
	if failure == nil {
		res, err := experiment.Run(ctx, cfg, o)
		if res != nil || ctx.Err() != nil {
			return attempted{res, true}, err
		}
		failure = err
	}
	res, err := experiment.RecordFailure(cfg, o, cfg.Explain(failure))
	_, ofCards := errors.AsType[experiment.CardError](failure)
	if ofCards {
		err = errors.Join(cfg.Explain(failure), err)
	}
	return attempted{res, false}, err
}
