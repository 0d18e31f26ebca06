package wattmark

import (
	"cmp"
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/idle"
)

// Size is how big a task is. The zero Size is none.
type Size struct{ size estimate.Size }

// Magnitude is a size in any unit of the caller's, such as pixels. On a profile of tokens
// it is input plus output.
func Magnitude(m float64) Size { return Size{estimate.Size{Magnitude: m}} }

// Tokens is the size of a request to a language model. It predicts better than their sum.
func Tokens(input, output int) Size { return Size{estimate.Size{Input: input, Output: output}} }

// IdleOptions is how long idle power is looked at. A zero field takes its default.
type IdleOptions struct {
	Interval    time.Duration // of one look; 2 s
	Batches     int           // whose spread gives the margin; 5
	Repetitions int           // looks in a batch, of which the least counts; 3
}

// RecordIdle measures the devices' idle power, in watts, and keeps it in the profile file.
// The caller keeps them quiet, with any model loaded that is loaded in use.
func (m *Meter) RecordIdle(ctx context.Context, o IdleOptions) (Figure, error) {
	release, err := m.takeTurn(ctx)
	if err != nil {
		return Figure{}, err
	}
	defer release()
	plan := idle.DefaultSurvey()
	plan.Interval = cmp.Or(o.Interval, plan.Interval)
	plan.Batches = cmp.Or(o.Batches, plan.Batches)
	plan.Repetitions = cmp.Or(o.Repetitions, plan.Repetitions)
	out, err := record.Idle(ctx, m.recorder, m.profiles.Path(), plan, func(string) {})
	if err != nil {
		return Figure{}, settingNames().Spell(err)
	}
	return figure(out.IdleW, out.Basis)
}

// IdleWarnings is what to know before trusting a figure that [Meter.RecordIdle] gave, as that it
// is loose, or that the machine was busy.
func (m *Meter) IdleWarnings(watts Figure) []Warning {
	return warnings(record.IdleWarnings(m.recorder, energy.Estimate{Value: watts.Value, Low: watts.Low, High: watts.High}))
}

// RecordOptions is how a task is recorded.
type RecordOptions struct {
	// Runs is how often the task is called; 0 is 20.
	Runs int
	// Model, if it is set, is noted in the profile, which then takes no other model's rows.
	Model string
	// Reset replaces the profile's rows, in place of adding to them.
	Reset bool
	// AllOrNothing keeps none of the runs if the context is cancelled before the last is measured.
	// If it ends in another way, as by a deadline, they stay in a profile apart, NAME.unfinished-ID.
	AllOrNothing bool
}

// Recording is what [Meter.Record] did.
type Recording struct {
	Added, Skipped int // runs
	Rows           int // now in the profile
	Warnings       []Warning
}

// Record calls task again and again, and adds each run's size and energy above idle to the
// named profile. A task that returns a size of 0 skips that run, as it should if it had to
// load a model. It must not return before the device is done, and should vary in size.
//
// There is a quiet half second between runs. If idle power has not been recorded, three
// seconds are spent on it first; if it has, one to four on checking that it still holds.
// Calls of Record and [Meter.RecordIdle] on one meter take turns, so a task must make neither.
//
// If task fails, Record returns its error and records nothing. If ctx ends, the runs that
// were finished are kept, unless Reset or AllOrNothing is set, and come back with the error.
func (m *Meter) Record(ctx context.Context, name string, task func(context.Context) (Size, error), o RecordOptions) (Recording, error) {
	release, err := m.takeTurn(ctx)
	if err != nil {
		return Recording{}, err
	}
	defer release()
	out, err := record.Run(ctx, m.recorder, record.Plan{
		Target: record.Target{File: m.profiles.Path(), Name: name, Reset: o.Reset},
		Runs:   cmp.Or(o.Runs, record.DefaultRuns),
		Model:  o.Model,
		Whole:  o.AllOrNothing,
		Task: func(ctx context.Context, _ int) (estimate.Size, error) {
			s, err := task(ctx)
			return s.size, err
		},
	})
	err = settingNames().Spell(err)
	if out == nil {
		return Recording{}, err
	}
	return Recording{Added: out.Added, Skipped: out.Skipped, Rows: out.Profile.Rows, Warnings: warnings(out.Warnings)}, err
}

func (m *Meter) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case m.recording <- struct{}{}:
		return func() { <-m.recording }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
