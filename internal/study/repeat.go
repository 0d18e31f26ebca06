package study

import (
	"cmp"
	"context"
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
	results := make([]*result.Result, len(s.Runs))
	record{s, results}.summarize()

	cfg.ResultsDir = dir
	started := o.Started
	for i := 0; i < len(s.Runs) && err == nil && ctx.Err() == nil; i++ {
		run := &s.Runs[i]
		var writeErr error
		o.Label = fmt.Sprint("run-", run.Cycle)
		o.IdleFrom = results[0]
		o.Started = func(runDir string, baseline time.Duration) {
			// Written now, so that a run that is killed can be found.
			run.Dir = new(filepath.Base(runDir))
			writeErr = s.Write()
			if i == 0 && started != nil {
				started(dir, baseline)
			}
		}
		results[i], err = measure.Run(ctx, cfg, o)
		r := results[i]
		if err = cmp.Or(err, writeErr); r == nil && i == 0 {
			_ = os.RemoveAll(dir) // nothing ran; the reason is the one to report
			return nil, err
		}
		if r == nil {
			run.Dir = nil
			break
		}
		done(run.Cycle, r)
		if r.Status != journal.Complete {
			break
		}
		run.Status = r.Status
		if len(r.Energy.Devices) > 0 {
			ended := r.Window.Start.Add(time.Duration(*r.Window.Seconds * float64(time.Second)))
			o.NotBefore = ended.Add(meter.RestAfterLoad + rand.N(jitter))
		}
	}
	record{s, results}.conclude()
	if err != nil {
		s.Status = journal.Failed
		s.Error = err.Error()
	}
	return s, cmp.Or(err, s.Write())
}
