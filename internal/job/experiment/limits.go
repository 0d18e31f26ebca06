package experiment

import (
	"fmt"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file ends a run that takes too long. Each limit returns the function that lifts it.

const raiseLimit = "raise study_execution.experiment_timeout_seconds"

// abortAfter sets no limit if it is 0.
func (r *run) abortAfter(limit time.Duration, why func() error) (lift func()) {
	if limit == 0 {
		return func() {}
	}
	timer := time.AfterFunc(limit, func() { r.abort(why()) })
	return func() { timer.Stop() }
}

// limitWallTime bounds the whole run, downloads included.
func (r *run) limitWallTime() (lift func()) {
	limit := duration(r.Config.Limits.WallSeconds)
	return r.abortAfter(limit, func() error {
		return notice.Errorf("the run did not finish within %s", limit).Fix("raise %s", runsetting.Timeout)
	})
}

// limitStart bounds the engine's start, before which none of the planned waits has begun.
func (r *run) limitStart() (lift func()) {
	return r.abortAfter(duration(r.Config.Limits.ExperimentSeconds), r.overdue)
}

// limitWork bounds the engine's start and its work together, and sets r.postpone.
func (r *run) limitWork() (lift func()) {
	limit := timeLimit(r.Config, r.content.Trace)
	if limit == 0 {
		r.postpone = func(time.Duration) {}
		return func() {}
	}
	deadline := time.Now().Add(limit)
	timer := time.AfterFunc(limit, func() { r.abort(r.overdue()) })
	r.postpone = func(by time.Duration) { timer.Reset(time.Until(deadline.Add(by))) }
	return func() { timer.Stop() }
}

// timeLimit is the time for the engine's work and on top of it the planned waits, or 0 for none.
// trace is nil if there is none, or it has not been read.
func timeLimit(cfg spec.Experiment, trace *workload.Trace) time.Duration {
	if cfg.Limits.ExperimentSeconds == 0 {
		return 0
	}
	t := cfg.Traffic
	planned := cfg.Measurement.BaselineSeconds + cfg.Warmup.Seconds + cfg.Warmup.RestSeconds
	planned += t.RampSeconds + t.WindowSeconds + drive.MostIntervals*t.IntervalSeconds
	planned += t.Deadline.Seconds + cfg.Warmup.Deadline.Seconds
	if t.Rate > 0 {
		planned += float64(t.Requests) / t.Rate
	}
	sessions := cfg.Workload.Sessions
	if sessions != nil && t.Deadline.Seconds == 0 {
		turns := float64(sessions.Count * sessions.Turns.Mean)
		planned += turns * float64(sessions.DelayMS.Mean) / 1000 / float64(max(t.Concurrency, 1))
		if t.Rate > 0 && t.Requests == 0 {
			planned += turns / t.Rate
		}
	}
	if t.Speed > 0 && trace != nil {
		planned += trace.At(trace.Len()-1).Seconds() / t.Speed
	}
	return duration(cfg.Limits.ExperimentSeconds + planned)
}

func (r *run) overdue() error {
	limit := r.Config.Limits.ExperimentSeconds
	stage := r.progress.current()
	if stage == Starting {
		return fmt.Errorf("the engine did not get ready within %g s; it may hang, or still be downloading, which run --prepare does ahead; if it is only slow, %s", limit, raiseLimit)
	}
	return fmt.Errorf("the run was not over within %g s beyond its planned waits, while %s; the engine may hang, and if it is only slow, %s", limit, strings.ToLower(string(stage)), raiseLimit)
}
