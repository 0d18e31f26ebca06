package experiment

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/drive"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
)

// warmUpRequests raises an offline run's count, so that the engine meets the batch sizes that
// will be measured. It may compile kernels for each new one, which is no part of inference.
func warmUpRequests(cfg spec.Experiment) int {
	const usualSlots = 1024 // vLLM's on the largest cards
	t := cfg.Traffic
	if cfg.ServingMode != spec.Offline || t.WarmupRequests == 0 {
		return t.WarmupRequests
	}
	if size, given := cfg.Launch.BatchSize(); given {
		if t.Requests < size {
			return t.WarmupRequests/size*size + t.Requests
		}
		whole := (t.WarmupRequests + size - 1) / size
		return whole*size + t.Requests%size
	}
	atOnce := t.Concurrency
	if engine.Lookup(cfg.Engine).HasWorker() {
		atOnce = cmp.Or(cfg.Slots(), usualSlots)
	}
	return max(t.WarmupRequests, min(t.Requests, atOnce))
}

func (r *run) warmUp(ctx context.Context) error {
	t := r.Config.Traffic
	w := r.Config.Warmup
	began := time.Now()
	count := warmUpRequests(r.Config)
	pace := drive.Pace(*cmp.Or(w.Pace, &t), journal.WarmUp)
	if count > 0 || w.Deadline.Seconds > 0 {
		if err := r.warm(ctx, drive.Stretch{Pattern: pace, Count: count, Deadline: w.Deadline}); err != nil {
			return err
		}
		if count > t.WarmupRequests { // the user's timeout was not chosen with these in mind
			r.postpone(time.Since(began))
		}
	}
	if w.Converge != nil {
		return r.converge(ctx)
	}
	if w.Seconds == 0 {
		return nil
	}
	timed, stop := context.WithTimeout(ctx, duration(w.Seconds))
	var gate sync.WaitGroup
	if w.UntilSteady {
		gate.Go(func() {
			defer stop()
			r.awaitSteady(timed, ctx)
		})
	}
	err := r.warm(ctx, drive.Stretch{Pattern: pace, Until: timed})
	stop()
	gate.Wait()
	return err
}

func (r *run) warm(ctx context.Context, s drive.Stretch) error {
	s.Phase = journal.WarmUp
	s.Source = r.content.Source
	o, err := r.driver.Send(ctx, s)
	switch {
	case err != nil:
		return err
	case o.OK == 0 && protocol.Lasting(o.LastError):
		return o.LastError
	case o.Failed > 0:
		r.meter.Warn(runcode.WarmupFailed, "%d of %d warm-up requests failed. The last error: %s", o.Failed, o.OK+o.Failed, r.started.Scrub(r.names.Spell(o.LastError).Error()))
	}
	return nil
}

// converge sends single prompts until their latency stops changing.
func (r *run) converge(ctx context.Context) error {
	c := r.Config.Warmup.Converge
	var seconds []float64
	variation := math.Inf(1)
	for len(seconds) < c.Most && (len(seconds) < c.Least || variation >= c.Threshold) {
		began := r.meter.Now()
		if err := r.warm(ctx, drive.Stretch{Pattern: load.Concurrency(1), Count: 1}); err != nil {
			return err
		}
		seconds = append(seconds, (r.quietSince() - began).Seconds())
		if len(seconds) >= c.Over {
			last := stats.Summarize(slices.Clone(seconds[len(seconds)-c.Over:]))
			variation = last.Std / last.Avg
		}
	}
	if variation >= c.Threshold {
		r.meter.Warn(runcode.NotConverged, "After %d warm-up prompts their latency still varied by %.0f %%, where %g %% was asked for.", c.Most, 100*variation, 100*c.Threshold)
	}
	return nil
}
