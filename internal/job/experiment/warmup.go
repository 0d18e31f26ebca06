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
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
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
	t, w := r.cfg.Traffic, r.cfg.Warmup
	began := time.Now()
	if count := warmUpRequests(r.cfg); count > 0 {
		if err := r.warm(ctx, stretch{pattern: pattern(t, 1), count: count}); err != nil {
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
	err := r.warm(ctx, stretch{pattern: pattern(t, 1), until: timed})
	stop()
	gate.Wait()
	return err
}

func (r *run) warm(ctx context.Context, s stretch) error {
	s.phase = journal.WarmUp
	o, err := r.drive(ctx, s)
	switch {
	case err != nil:
		return err
	case o.ok == 0 && protocol.Lasting(o.lastError):
		return o.lastError
	case o.failed > 0:
		r.meter.Warn(notice.WarmupFailed, "%d of %d warm-up requests failed. The last error: %s", o.failed, o.ok+o.failed, r.server.scrub(o.lastError.Error()))
	}
	return nil
}

// converge sends single prompts until their latency stops changing.
func (r *run) converge(ctx context.Context) error {
	c := r.cfg.Warmup.Converge
	var seconds []float64
	variation := math.Inf(1)
	for len(seconds) < c.Most && (len(seconds) < c.Least || variation >= c.Threshold) {
		began := r.meter.Now()
		if err := r.warm(ctx, stretch{pattern: load.Concurrency(1), count: 1}); err != nil {
			return err
		}
		seconds = append(seconds, (r.quietSince - began).Seconds())
		if len(seconds) >= c.Over {
			last := stats.Summarize(slices.Clone(seconds[len(seconds)-c.Over:]))
			variation = last.Std / last.Avg
		}
	}
	if variation >= c.Threshold {
		r.meter.Warn(notice.NotConverged, "After %d warm-up prompts their latency still varied by %.0f %%, where %g %% was asked for.", c.Most, 100*variation, 100*c.Threshold)
	}
	return nil
}

// A moment is what the cards showed at one look.
type moment struct {
	watts, celsius float64 // the sum, and the hottest
	throttled      bool    // by heat or a fault; at full load a power limit is the steady state
}

// awaitSteady watches two stretches of equal length, until the second is like the first.
func (r *run) awaitSteady(timed, run context.Context) {
	const looks = 30 // in each
	every := min(time.Second, duration(r.cfg.Warmup.Seconds)/(6*looks))
	var seen []moment
	unsteady := "no sensor showed the cards' power"
	for taken := 1; meter.Sleep(timed, every) == nil; taken++ {
		watts, _, ok := r.meter.Power()
		if !r.meter.HasDevices() && taken == 2*looks {
			break
		}
		if !ok {
			continue
		}
		if len(seen) == 0 {
			unsteady = "it was too short to tell; raise server.warmup.timeout_seconds"
		}
		m := moment{watts: watts}
		for _, s := range r.meter.States() {
			m.celsius = max(m.celsius, s.Metrics[sensor.Temperature])
			m.throttled = m.throttled || slices.ContainsFunc(s.Throttle, func(reason string) bool {
				return reason == sensor.ThrottleThermal || reason == sensor.ThrottleHardware || reason == sensor.ThrottleBrake
			})
		}
		seen = append(seen[max(0, len(seen)+1-2*looks):], m)
		if len(seen) == 2*looks {
			unsteady = whyUnsteady(seen[:looks], seen[looks:])
			if unsteady == "" {
				return
			}
		}
	}
	if run.Err() == nil {
		r.meter.Warn(notice.NotSteady, "Warm-up ended before the cards were seen to be steady: %s.", unsteady)
	}
}

func whyUnsteady(before, after []moment) string {
	const levelShare, settledCelsius = 0.03, 1
	describe := func(moments []moment, of func(moment) float64) *stats.Summary {
		values := make([]float64, len(moments))
		for i, m := range moments {
			values[i] = of(m)
		}
		return stats.Summarize(values)
	}
	watts, celsius := func(m moment) float64 { return m.watts }, func(m moment) float64 { return m.celsius }
	a := describe(before, watts)
	b := describe(after, watts)
	// Random arrivals move power by themselves, so the later spread is allowed for.
	noise := 2 * b.Std * math.Sqrt(2/float64(b.Count))
	switch {
	case slices.ContainsFunc(after, func(m moment) bool { return m.throttled }):
		return "a card was throttled by heat or its supply"
	case math.Abs(b.Avg-a.Avg) > levelShare*b.Avg+noise:
		return "their power was still changing"
	case math.Abs(describe(after, celsius).Avg-describe(before, celsius).Avg) > settledCelsius:
		return "their temperature was still changing"
	}
	return ""
}
