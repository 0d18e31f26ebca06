package meter

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
)

// This file gives figures while a recorder runs. Each stretch that is asked about is taken as a
// run of its own, and computed from the readings in memory as a stored one is from its folder.

// A Mark is a moment from which readings are kept in memory, until it is released.
type Mark struct {
	At      time.Duration
	Release func()
}

// Mark marks the present moment.
func (r *Recorder) Mark() Mark { return r.MarkAt(r.Now()) }

// MarkAt marks a past moment, which must not be before every other mark.
func (r *Recorder) MarkAt(at time.Duration) Mark { return Mark{at, r.history.want(at)} }

// Records is the sensors' journal from a marked moment until now, with more records that say what is asked of it.
func (r *Recorder) Records(from time.Duration, more ...journal.Record) iter.Seq[journal.Record] {
	return r.history.journal(from, more...)
}

// Log is what was sensed in those records.
func (r *Recorder) Log(from time.Duration, more ...journal.Record) *journal.Sensed {
	return journal.SensedOf(r.Records(from, more...))
}

// Measure gives the figures of such a log at once. A window that is asked for must be closed.
func (r *Recorder) Measure(from time.Duration, asked journal.Record) *draw.Measurement {
	log := r.Log(from, asked)
	var window *energy.Window
	if asked.Window != nil && *asked.Window.To > asked.Window.From {
		window = &energy.Window{From: asked.Window.From, To: *asked.Window.To}
	}
	m, _ := draw.Measure(log, draw.PlanOf(log, window, 0)) // only a table on disk can fail it
	m.Warnings = slices.Concat(log.Notes, m.Warnings)
	return m
}

// Window waits for the sensors to pass the end of a window, whose start is marked, and computes it.
func (r *Recorder) Window(ctx context.Context, w journal.Window) (*draw.Measurement, error) {
	if err := r.Settle(ctx, *w.To); err != nil {
		return nil, err
	}
	return r.Measure(w.From, journal.Record{Window: &w}), nil
}

// DrewNothing is true of a device whose counter is worked out on each poll, still answers, and
// has not moved between two moments. Any other counter that stands still is stuck.
func (r *Recorder) DrewNothing(device int, from, to time.Duration) bool {
	if !r.devices[device].Traits.Current {
		return false
	}
	var before, last journal.Reading
	_ = r.Log(from).Readings.Each(func(reading journal.Reading) error { // they are in memory
		if reading.Device == device && last.At < to {
			last = reading
			if reading.At <= from {
				before = reading
			}
		}
		return nil
	})
	return before.Joules != nil && same(before.Joules, last.Joules) && to-last.At < deadAfter
}
