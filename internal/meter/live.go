package meter

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// ErrClosed is the error of a Live that is used after Close.
var ErrClosed = errors.New("the meter is closed")

// NoEnergy is the error of sensors that were looked for and not found.
type NoEnergy struct{ Reason string }

func (n NoEnergy) Error() string { return "energy cannot be measured: " + n.Reason }

// Live reads the sensors for as long as it is open, and stores nothing. Each window that
// it is asked for is a run of its own, which tally computes as it does any other. It is
// safe for concurrent use.
type Live struct {
	zero    time.Time
	devices []sensor.Device
	notes   notice.List
	history *history
	sampler *sampler
	total   total

	open    context.Context
	shut    context.CancelCauseFunc
	closing sync.Once
	tidying sync.WaitGroup
}

// OpenLive returns once a window can be started. With no energy to count, it fails with
// the reason, as a BadInput. The caller must call Close.
func OpenLive(ctx context.Context, c Choice) (*Live, error) {
	if err := c.Check(); err != nil {
		return nil, notice.BadInput{Err: err}
	}
	sensors, err := OpenSensors(ctx, c)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	defer sensors.Close() // the sampler leaves none to close
	if len(sensors.absent) > 0 {
		return nil, notice.BadInput{Err: NoEnergy{sensors.absent[0].Reason}}
	}
	l := &Live{zero: time.Now(), devices: sensors.Devices(), notes: sensors.notes}
	header := journal.Header{Started: l.zero, Facts: journal.Facts{Names: c.Names}}
	l.history = &history{opening: append(sensors.opening(), journal.Record{Header: &header}), wanted: map[time.Duration]int{}}
	l.open, l.shut = context.WithCancelCause(context.Background())
	l.sampler = startSampler(sensors, l.Now, func(r journal.Record) { l.history.append(l.Now(), r) })
	if err := l.Settle(ctx, 0); err != nil {
		l.Close()
		return nil, err
	}
	l.startTotal()
	return l, nil
}

// Close stops the reading. Whatever is waiting for the sensors fails.
func (l *Live) Close() {
	l.closing.Do(func() {
		l.shut(ErrClosed)
		l.tidying.Wait()
		l.sampler.stop()
	})
}

// Devices lists those that count.
func (l *Live) Devices() []sensor.Device { return l.devices }

// Notes is what there is to say of the choice of them.
func (l *Live) Notes() notice.List { return l.notes }

// Now reads the meter's monotonic clock.
func (l *Live) Now() time.Duration { return time.Since(l.zero) }

// whileOpen ends ctx if the meter is closed.
func (l *Live) whileOpen(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.open, func() { cancel(ErrClosed) })()
	if err := wait(ctx); err != nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return context.Cause(l.open)
}

// Sleep waits for d, unless ctx ends or the meter is closed.
func (l *Live) Sleep(ctx context.Context, d time.Duration) error {
	return l.whileOpen(ctx, func(ctx context.Context) error { return Sleep(ctx, d) })
}

// Settle is a Meter's.
func (l *Live) Settle(ctx context.Context, quietSince time.Duration) error {
	return l.whileOpen(ctx, func(ctx context.Context) error { return l.sampler.settle(ctx, quietSince) })
}

// A Mark is a moment from which readings are kept, until it is released.
type Mark struct {
	At      time.Duration
	Release func()
}

// Mark is now.
func (l *Live) Mark() Mark {
	at := l.Now()
	return Mark{at, l.history.want(at)}
}

// Window waits for the sensors to pass the end of a window, whose start must be kept by a
// mark, and computes it.
func (l *Live) Window(ctx context.Context, w journal.Window) (*result.Result, error) {
	if err := l.Settle(ctx, *w.To); err != nil {
		return nil, err
	}
	return l.compute(w.From, journal.Record{Window: &w}), nil
}

// Idle takes the next d as the devices' idle power. The caller keeps them quiet.
func (l *Live) Idle(ctx context.Context, d time.Duration) (result.Figure, error) {
	from := l.Mark()
	defer from.Release()
	if err := l.Sleep(ctx, d); err != nil {
		return result.Figure{}, err
	}
	return l.compute(from.At, journal.Record{Baseline: &journal.Span{From: from.At, To: l.Now()}}).Energy.IdleW, nil
}

func (l *Live) compute(from time.Duration, asked journal.Record) *result.Result {
	run, _ := tally.Compute(l.history.log(from, asked), "") // only a table on disk can fail it
	return &run.Result
}
