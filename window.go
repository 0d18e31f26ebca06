package wattmark

import (
	"context"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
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
	return &Window{meter: m, from: m.live.Mark(), done: make(chan struct{})}
}

// Stop ends the window, and returns at once. Only the first call counts.
func (w *Window) Stop() {
	w.stop.Do(func() {
		to := w.meter.live.Now()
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

func (m *Meter) measure(from, to time.Duration) (Measurement, error) {
	drawn, err := record.Window(m.live, m.profiles, from, to)
	if err != nil {
		return Measurement{}, err
	}
	total, err := figure(drawn.TotalJ, m.basis)
	if err != nil {
		return Measurement{}, err
	}
	out := Measurement{Duration: to - from, TotalJ: total, Warnings: warnings(drawn.Warnings)}
	if above, err := figure(drawn.AboveIdleJ, m.basis); err == nil {
		out.AboveIdleJ = &above
	}
	return out, nil
}
