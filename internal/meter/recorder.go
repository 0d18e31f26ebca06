// Package meter is what every measuring command shares. A Recorder reads the sensors on one
// clock, takes the command's own records on the same clock, and hands both to a sink as one
// journal. It knows nothing of servers, protocols or files: the sinks that store a journal are
// in meter/folder and meter/periods.
package meter

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// RestAfterLoad outlasts the raised power that follows work.
const RestAfterLoad = draw.RestAfterLoad

// recheck is how often a wait for the sensors looks at them.
const recheck = 100 * time.Millisecond

// ErrStopped is the error of whatever waits on a recorder that has stopped.
var ErrStopped = errors.New("the meter is closed")

// A Sink takes a recorder's journal, in which secrets are already masked.
type Sink interface {
	// Begin is called first, with the header and what there is to say of the sensors.
	Begin(opening []journal.Record) error
	// Append is called from many goroutines. It must not wait, as it would delay a poll or a request.
	Append(journal.Record)
}

// A Recorder records one journal. Whatever its sink, it keeps the sensors' recent readings in
// memory, from which it can give figures while it runs. It is safe for concurrent use.
type Recorder struct {
	zero    time.Time
	devices []sensor.Device
	notes   notice.List
	sink    Sink // nil if nothing is stored
	history *history
	sampler *sampler

	running    context.Context
	cancel     context.CancelCauseFunc
	stopping   sync.Once
	background sync.WaitGroup
}

// Start begins reading the sensors, which it takes over even if it fails. They are nil for a run
// that reads none, and so is the sink for one that stores nothing. The caller must call Stop.
//
// The header's platform is filled in here. So are its host and start, unless it has a start: the
// run is then one that another program recorded.
func Start(header journal.Header, sensors *Sensors, sink Sink) (*Recorder, error) {
	if sensors == nil {
		sensors = &Sensors{}
	}
	defer sensors.Close() // the sampler leaves none to close

	sensors.prepare(context.Background())
	r := &Recorder{zero: time.Now(), devices: sensor.Counted(sensors.Devices()), notes: sensors.notes, sink: sink}
	header.Setup.Platform = runtime.GOOS + "/" + runtime.GOARCH
	if header.Started.IsZero() {
		header.Started = r.zero.UTC()
		header.Setup.Host, _ = os.Hostname()
	}
	opening := append([]journal.Record{{Header: &header}}, sensors.opening()...)
	for i, record := range opening {
		opening[i] = masked(record)
	}
	if sink != nil {
		if err := sink.Begin(opening); err != nil {
			return nil, err
		}
	}
	r.history = newHistory(opening, r.Now)
	r.running, r.cancel = context.WithCancelCause(context.Background())
	r.sampler = startSampler(sensors, r.Now, r.history.allowFor, func(record journal.Record) {
		r.history.append(masked(record))
		r.Record(record)
	})
	return r, nil
}

// Stop ends the reading of the sensors, and fails whatever is waiting for them. Records can
// still be added. To stop twice does no harm.
func (r *Recorder) Stop() {
	r.stopping.Do(func() {
		r.cancel(ErrStopped)
		r.background.Wait()
		r.sampler.stop()
	})
}

// Forget keeps readings in memory from now on only while a mark holds them, and none from before it.
func (r *Recorder) Forget() { r.history.forget() }

// Record adds a record to the journal.
func (r *Recorder) Record(record journal.Record) {
	if r.sink != nil {
		r.sink.Append(masked(record))
	}
}

// Request records a request that has been sent, or has ended.
func (r *Recorder) Request(request journal.Request) { r.Record(journal.Record{Request: &request}) }

// Warn adds a warning to the result.
func (r *Recorder) Warn(code notice.Code, format string, args ...any) {
	r.Record(journal.Record{Note: new(notice.New(code, format, args...))})
}

// Now reads the journal's monotonic clock.
func (r *Recorder) Now() time.Duration { return r.At(time.Now()) }

// At places a reading of time.Now on the journal's clock.
func (r *Recorder) At(t time.Time) time.Duration { return t.Sub(r.zero) }

// Time is the inverse of At.
func (r *Recorder) Time(at time.Duration) time.Time { return r.zero.Add(at) }

// Header is the journal's.
func (r *Recorder) Header() journal.Header { return *r.history.opening[0].Header }

// Devices lists those that are added up, and so no wall meter that stands beside them.
func (r *Recorder) Devices() []sensor.Device { return r.devices }

// HasDevices reports whether any energy is being counted.
func (r *Recorder) HasDevices() bool { return len(r.devices) > 0 }

// Notes is what there is to say of the choice of devices.
func (r *Recorder) Notes() notice.List { return r.notes }

// SettledAt is when a call of Settle would return, as far as can be told now.
func (r *Recorder) SettledAt(quietSince time.Duration) time.Duration {
	return r.sampler.settledAt(quietSince)
}

// Settle waits until the sensors have shown the quiet that began at quietSince.
// Call it before a window opens and after it closes: the energy at an edge is
// worked out from the updates beside it.
func (r *Recorder) Settle(ctx context.Context, quietSince time.Duration) error {
	for {
		left := r.SettledAt(quietSince) - r.Now()
		if left <= 0 {
			return r.Sleep(ctx, 0)
		}
		if err := r.Sleep(ctx, min(left, recheck)); err != nil {
			return err
		}
	}
}

// Sleep waits for d. It fails if ctx has ended or the recorder has stopped, even when d is 0.
func (r *Recorder) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-r.running.Done():
	case <-time.After(d):
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return context.Cause(r.running)
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
