package wattmark

import (
	"context"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
)

// Window is a stretch of time on a meter. Windows may nest and overlap, and each then has
// all the energy of its own time: it is not shared out between them. A Window is safe for
// concurrent use.
type Window struct {
	meter *Meter
	from  meter.Mark
	stop  sync.Once

	done        chan struct{}
	measurement Measurement
	err         error
}

// Measurement is what the devices drew in a window.
type Measurement struct {
	Duration time.Duration
	TotalJ   Figure
	// AboveIdleJ leaves out the idle power that the profile file holds for these devices. It
	// is nil if there is none, or the window drew no more; the warning no_above_idle says which.
	AboveIdleJ *Figure
	Warnings   []Warning
}

// Start opens a window. The meter keeps every reading from then until it is stopped.
func (m *Meter) Start() *Window {
	return &Window{meter: m, from: m.recorder.Mark(), done: make(chan struct{})}
}

// Stop ends the window, and returns at once. Only the first call counts.
func (w *Window) Stop() {
	w.stop.Do(func() {
		to := w.meter.recorder.Now()
		w.meter.measuring.RLock()
		go func() { // it ends within seconds, or with the meter
			defer w.meter.measuring.RUnlock()
			defer close(w.done)
			defer w.from.Release()
			w.measurement, w.err = w.meter.measure(w.from.At, to)
		}()
	})
}

// Result stops the window if it is open, and waits for the sensor's next updates, which
// hold its last joules: about half a second. If ctx ends first, it can be called again.
func (w *Window) Result(ctx context.Context) (Measurement, error) {
	w.Stop()
	select {
	case <-w.done:
		return w.measurement, w.err
	case <-ctx.Done():
		return Measurement{}, context.Cause(ctx)
	}
}

// measure returns within seconds, or when the meter is closed.
func (m *Meter) measure(from, to time.Duration) (Measurement, error) {
	// It is cut, as the program may be at work on either side.
	res, err := m.recorder.Window(context.Background(), journal.Window{From: from, To: &to, Cut: true})
	if err != nil {
		return Measurement{}, err
	}
	out := Measurement{Duration: to - from}
	aboveIdle := m.aboveIdle(res.Energy.TotalJ, out.Duration)
	if joules, err := figure(aboveIdle, m.setup.Basis); err == nil {
		out.AboveIdleJ = &joules
	} else {
		res.Warnings.Add(notice.NoAboveIdle, "There is no energy above idle: %s.", aboveIdle.Reason)
	}
	out.Warnings = warnings(res.Warnings)
	out.TotalJ, err = figure(res.Energy.TotalJ, m.setup.Basis)
	return out, err
}

// aboveIdle takes out of a total the idle power that is in the profile file.
func (m *Meter) aboveIdle(total figures.Figure, lasted time.Duration) figures.Figure {
	if total.Estimate == nil {
		return total
	}
	book, err := m.profiles.Book()
	if err != nil {
		return figures.Null(err.Error())
	}
	kept := book.IdleOf(m.recorder.Devices())
	if kept == nil {
		return figures.Null("idle power has not been recorded for these devices; record it first")
	}
	return draw.AboveIdle(*total.Estimate, figures.Known(kept.Power()), lasted.Seconds())
}
