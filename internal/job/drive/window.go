package drive

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file is the ways in which a run's measured traffic begins and ends.

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// Measure sends the run's own traffic. trace is the one that source is made of, or nil.
// After a ramp, or for a time, the window is not that of the requests, and is recorded.
func (d *Driver) Measure(ctx context.Context, t spec.Traffic, source workload.Source, trace *workload.Trace) (Outcome, error) {
	s := Stretch{Phase: journal.Measured, Source: source, Pattern: Pace(t, journal.Measured), Count: t.Requests, Deadline: t.Deadline}
	if trace != nil && (t.Speed > 0 || t.Deadline.Seconds == 0) {
		s.Count = cmp.Or(t.Requests, trace.Len())
	}
	switch {
	case t.IntervalSeconds > 0:
		return d.measureUntilStable(ctx, s, duration(t.IntervalSeconds), t.StablePercent)
	case t.Speed > 0:
		s.Pattern = load.Schedule(func(n int) float64 { return trace.At(n).Seconds() / t.Speed })
		s.Count = min(s.Count, trace.Len())
		return d.Send(ctx, s)
	case t.RampSeconds > 0 || t.WindowSeconds > 0:
		return d.measureAfterRamp(ctx, s, t)
	}
	return d.Send(ctx, s)
}

// measureAfterRamp opens the window once the ramp is over, for a time or for so many requests.
func (d *Driver) measureAfterRamp(ctx context.Context, s Stretch, t spec.Traffic) (Outcome, error) {
	from := time.Now().Add(duration(t.RampSeconds))
	window := journal.Window{From: d.recorder.At(from), Cut: true}
	var stop context.CancelFunc
	if t.WindowSeconds > 0 {
		to := from.Add(duration(t.WindowSeconds))
		window.To = new(d.recorder.At(to))
		s.Until, stop = context.WithDeadline(ctx, to)
	} else {
		s.Until, stop = context.WithCancel(ctx)
		s.admit = admitAfter(from, s.Count, stop)
	}
	defer stop()
	s.Count = 0
	d.recorder.Record(journal.Record{Window: &window})
	o, err := d.Send(ctx, s)
	if err != nil && (window.To == nil || d.quietSince < *window.To) {
		window.To = new(d.quietSince)
	} else if window.To == nil {
		window.To = new(d.recorder.At(o.lastEnd))
	}
	d.quietSince = max(d.quietSince, *window.To)
	d.recorder.Record(journal.Record{Window: &window})
	return o, err
}

// admitAfter admits all requests that are due before from, and count more. It calls stop with
// the last, as at a low rate the next is not due for a long time.
func admitAfter(from time.Time, count int, stop func()) func(due time.Time) bool {
	var counted atomic.Int64
	return func(due time.Time) bool {
		if due.Before(from) {
			return true
		}
		n := int(counted.Add(1))
		if n == count {
			stop()
		}
		return n <= count
	}
}
