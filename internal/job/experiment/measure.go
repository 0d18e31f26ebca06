package experiment

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file is the ways in which a run's measured traffic begins and ends.

// measure sends the run's own traffic. After a ramp, or for a time, its window is not
// that of its requests.
func (r *run) measure(ctx context.Context) (outcome, error) {
	t := r.cfg.Traffic
	s := stretch{phase: journal.Measured, pattern: pattern(t, 0), count: t.Requests}
	if r.trace != nil {
		s.count = cmp.Or(t.Requests, r.trace.Len())
	}
	switch {
	case r.sessions != nil:
		return r.converse(ctx)
	case t.IntervalSeconds > 0:
		return r.measureUntilStable(ctx, s)
	case t.Speed > 0:
		s.pattern = load.Schedule(func(n int) float64 { return r.trace.At(n).Seconds() / t.Speed })
		s.count = min(s.count, r.trace.Len())
		return r.drive(ctx, s)
	case t.RampSeconds == 0 && t.WindowSeconds == 0:
		return r.drive(ctx, s)
	}
	from := time.Now().Add(duration(t.RampSeconds))
	window := journal.Window{From: r.meter.At(from), Cut: true}
	var stop context.CancelFunc
	s.count = 0
	if t.WindowSeconds > 0 {
		to := from.Add(duration(t.WindowSeconds))
		window.To = new(r.meter.At(to))
		s.until, stop = context.WithDeadline(ctx, to)
	} else {
		s.until, stop = context.WithCancel(ctx)
		var counted atomic.Int64
		s.admit = func(due time.Time) bool {
			if due.Before(from) {
				return true
			}
			n := int(counted.Add(1))
			if n == t.Requests { // at a low rate, the next is not due for a long time
				stop()
			}
			return n <= t.Requests
		}
	}
	defer stop()
	r.meter.Record(journal.Record{Window: &window})
	o, err := r.drive(ctx, s)
	if err != nil {
		window.To = new(min(r.quietSince, *cmp.Or(window.To, &r.quietSince)))
	} else if window.To == nil {
		window.To = new(r.meter.At(o.lastEnd))
	}
	r.quietSince = max(r.quietSince, *window.To)
	r.meter.Record(journal.Record{Window: &window})
	return o, err
}

// An interval is the requests that succeeded in a stretch of time.
type interval struct {
	requests int
	latency  time.Duration // their sum
}

// spread is how far the highest rate or mean latency of some intervals is above the lowest,
// in percent.
func spread(intervals []interval) float64 {
	var rates, latencies []float64
	for _, i := range intervals {
		if i.requests == 0 {
			return math.Inf(1)
		}
		rates = append(rates, float64(i.requests))
		latencies = append(latencies, i.latency.Seconds()/float64(i.requests))
	}
	return 100 * (max(slices.Max(rates)/slices.Min(rates), slices.Max(latencies)/slices.Min(latencies)) - 1)
}

// measureUntilStable keeps to perf_analyzer's rule: the last three intervals, once they
// agree, or after ten.
func (r *run) measureUntilStable(ctx context.Context, s stretch) (outcome, error) {
	const compared, most, anySpread = 3, 10, 999
	t := r.cfg.Traffic
	began := time.Now()
	length := duration(t.IntervalSeconds)
	window := journal.Window{From: r.meter.At(began), Cut: true}
	r.meter.Record(journal.Record{Window: &window})

	var mu sync.Mutex
	var current interval
	var stop context.CancelFunc
	s.until, stop = context.WithCancel(ctx)
	s.count, s.succeeded = 0, func(latency time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		current.requests++
		current.latency += latency
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		var seen []interval
		for n := 1; meter.Sleep(s.until, time.Until(began.Add(time.Duration(n)*length))) == nil; n++ {
			mu.Lock()
			seen = append(seen, current)
			current = interval{}
			mu.Unlock()
			if n < compared {
				continue
			}
			off := spread(seen[n-compared:])
			stable := off <= t.StablePercent || t.StablePercent >= anySpread
			if !stable && n < most {
				continue
			}
			if !stable && math.IsInf(off, 1) {
				r.meter.Warn(notice.NotStable, "After %d intervals, one of the last three had no reply, so they cannot be compared. Lengthen --measurement-interval.", n)
			} else if !stable {
				r.meter.Warn(notice.NotStable, "After %d intervals, the last three still differed by %.3g %% in throughput or latency, where %g %% was asked for. Lengthen --measurement-interval.", n, off, t.StablePercent)
			}
			window.From = r.meter.At(began.Add(time.Duration(n-compared) * length))
			window.To = new(r.meter.At(began.Add(time.Duration(n) * length)))
			return
		}
	})
	o, err := r.drive(ctx, s)
	stop()
	watching.Wait()
	window.To = cmp.Or(window.To, new(r.quietSince))
	r.meter.Record(journal.Record{Window: &window})
	return o, err
}
