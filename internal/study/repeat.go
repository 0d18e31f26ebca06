package study

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/measure"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
)

// jitter is added at random to each rest, so that the runs meet the sensor's updates
// at every phase.
const jitter = 250 * time.Millisecond

// Repeat measures a command cfg.Repeat times, or until it fails or ctx ends. Only the
// first run takes a baseline. done is told of each run. An error with a study means
// that it was cut short by something other than the command.
func Repeat(ctx context.Context, cfg spec.Measure, o measure.Options, done func(cycle int, r *result.Result)) (*aggregate.Study, error) {
	name := cfg.Redacted().Name
	dir, err := store.MakeDir(cfg.ResultsDir, name, time.Now())
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	const id = "command"
	s := &aggregate.Study{Format: aggregate.StudyFormat, Dir: dir, Status: aggregate.Pending, Experiments: []aggregate.Experiment{{ID: id, Name: name}}}
	for i := range *cfg.Repeat {
		s.Runs = append(s.Runs, aggregate.StudyRun{Experiment: id, Cycle: i + 1, Status: aggregate.Pending})
	}
	cfg.ResultsDir = dir
	r := &repetition{runs: runSet{s, make([]*result.Result, len(s.Runs))}, cfg: cfg, options: o, done: done}
	r.runs.summarize()

	silent := loop{say: Options{}.say}
	err = silent.run(ctx, r.next)
	if r.runs.results[0] == nil {
		_ = os.RemoveAll(dir) // nothing ran; the reason is the one to report
		return nil, err
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	runs, replaced, splitErr := r.runs.byBenchmark()
	err = errors.Join(err, splitErr)
	runs.conclude()
	if err != nil {
		runs.Status = journal.Failed
		runs.Error = cfg.Measurement.Names.Spell(err).Error()
		_ = runs.Write() // what cut it short is the one to report
		return runs.Study, err
	}
	if err := runs.Write(); err != nil {
		return runs.Study, err
	}
	for _, dir := range replaced {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return runs.Study, err
}

// A repetition gives the loop the runs of one command.
type repetition struct {
	runs    runSet
	cfg     spec.Measure
	options measure.Options
	done    func(cycle int, r *result.Result)
	made    int
}

func (r *repetition) next() (*step, error) {
	failed := r.made > 0 && r.runs.results[r.made-1].Status != journal.Complete
	if failed || r.made == len(r.runs.Runs) {
		return nil, nil
	}
	return &step{make: r.measure}, nil
}

// measure takes its rest within the run, whose sensors then show the quiet before its window.
func (r *repetition) measure(ctx context.Context) (attempted, error) {
	index := r.made
	run := &r.runs.Runs[index]
	o := r.options
	o.Label = fmt.Sprint("run-", run.Cycle)
	if index > 0 {
		o.IdleFrom = r.runs.results[0]
		o.NotBefore = restedAt(r.runs.results[index-1])
	}
	var writeErr error
	o.Started = func(runDir string, baseline time.Duration) {
		// Written now, so that a run that is killed can be found.
		run.Dir = new(filepath.Base(runDir))
		writeErr = r.runs.Write()
		if index == 0 && r.options.Started != nil {
			r.options.Started(r.runs.Dir, baseline)
		}
	}
	res, err := measure.Run(ctx, r.cfg, o)
	if res == nil {
		run.Dir = nil
		return attempted{}, err
	}
	r.made++
	r.runs.results[index] = res
	r.done(run.Cycle, res)
	run.Status = res.Status
	if err != nil {
		return attempted{res, true}, err
	}
	return attempted{res, true}, writeErr
}

// restedAt is when the devices will have recovered from a run. It is zero if it counted none.
func restedAt(r *result.Result) time.Time {
	if len(r.Energy.Devices) == 0 {
		return time.Time{}
	}
	ended := r.Window.Start.Add(seconds(*r.Window.Seconds))
	return ended.Add(meter.RestAfterLoad + rand.N(jitter))
}
