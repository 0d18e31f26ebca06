package proxy

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/periods"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// Attribution learns from this much of the past, or from this many requests if fewer.
	hindsight      = time.Minute
	hindsightCalls = 2000
	// patience is how long a silent sensor is waited for. A counter bridges a shorter gap.
	patience = 3 * time.Second
	// The pauses between two bookings, while requests await their energy and while none does.
	busyPause  = 200 * time.Millisecond
	quietPause = 600 * time.Millisecond
)

// A metering turns the recorder's readings into the ledger's joules, a part at a time.
type metering struct {
	Options
	ledger  *ledger
	board   *board
	archive *periods.Archive
	learner *learner // nil if no profile is kept

	recorder *meter.Recorder
	missing  string // why it has no devices
	// On its clock: where its window began, what is booked, and how far back the readings are sound.
	windowFrom, booked, sound time.Duration
	kept                      meter.Mark // the readings that attribution learns from
	failing                   time.Time  // since when; zero while it works
	tried                     time.Time  // when the sensors were last opened, or could not be

	idle     idle.Tracker
	saidBusy bool
}

// run books until ctx ends, and then what is left.
func (m *metering) run(ctx context.Context) {
	sayFull := sync.OnceFunc(func() {
		m.Log(fmt.Sprintf(`--max-labels %d is used up, so the metrics show further models or tenants as "other". Receipts and result folders still name them`, m.MaxLabels))
	})
	for ctx.Err() == nil {
		m.advance(ctx)
		if m.shouldReopen() {
			m.reopen(ctx)
		}
		if m.ledger.metrics.full.Load() {
			sayFull()
		}
		m.pause(ctx)
	}

	stopped := m.recorder.Now()
	m.closeWindow(stopped)
	for m.booked < stopped {
		m.advance(context.WithoutCancel(ctx))
		time.Sleep(busyPause / 2)
	}
	m.endJournal()
}

func (m *metering) pause(ctx context.Context) {
	for range quietPause / busyPause {
		if meter.Sleep(ctx, busyPause) != nil || m.ledger.unsettled() > 0 {
			return
		}
	}
}

// advance books the energy up to now, or gives up on it.
func (m *metering) advance(ctx context.Context) {
	r := m.recorder
	to := r.Now()
	if !r.HasDevices() {
		m.ledger.forget(time.Now())
		m.lose(to, m.missing)
		return
	}
	if r.Settle(ctx, to) != nil {
		return
	}
	m.learnIdle(to)
	from := max(m.sound, m.booked-hindsight)
	m.ledger.forget(r.Time(from))
	defer m.kept.Release()
	m.kept = r.MarkAt(from)

	calls, requests := m.ledger.around(from, to)
	part, err := m.split(from, to, requests)
	switch {
	case err != nil && to-m.booked > patience:
		m.lose(to, err.Error())
	case err != nil && m.sound < m.booked:
		m.sound = m.booked // the fault may lie in the past alone
	case err == nil && part.Until > m.booked:
		m.book(calls, part)
		if len(calls) > hindsightCalls {
			oldest := r.At(calls[len(calls)-hindsightCalls].start)
			m.sound = max(from, min(m.booked, oldest))
		}
	}
}

// split divides what is not yet booked of a settled window between the requests that overlap it.
func (m *metering) split(from, to time.Duration, requests journal.Requests) (*tally.Part, error) {
	log := m.recorder.Log(from, journal.Record{Window: &journal.Window{From: from, To: &to, Cut: true}})
	log.Requests = requests
	log.Idle = m.idle.Power()
	log.States = nil
	part, null, err := tally.ComputePart(log, m.booked)
	devices := m.recorder.Devices()
	mayHaveDrawn := func(device int) bool { return !m.recorder.DrewNothing(device, from, to) }
	if len(null) < len(devices) || slices.ContainsFunc(null, mayHaveDrawn) {
		return part, err
	}
	// A run has no figure for a window in which nothing was drawn, but the ledger needs one.
	return &tally.Part{
		Until:      to,
		Basis:      devices[0].Basis,
		SplitBasis: devices[0].Basis.Weaker(sensor.Modelled),
		Seconds:    make([]float64, requests.Len()),
		Charges:    slices.Repeat([]result.Charge{{PrefillJ: math.NaN()}}, requests.Len()),
	}, nil
}

func (m *metering) book(calls []*call, part *tally.Part) {
	if !m.failing.IsZero() {
		m.Log(fmt.Sprintf("Metering has resumed, after %.0f s without energy", time.Since(m.failing).Seconds()))
		m.failing = time.Time{}
	}
	until := m.recorder.Time(part.Until)
	m.ledger.book(calls, part, m.recorder.Time(m.booked))
	settled := m.ledger.settle(until, "")
	m.board.add(part, until, (part.Until - m.booked).Seconds(), settled)
	m.booked = part.Until
	power := m.idle.Power()
	if m.learner != nil && power != nil {
		m.learner.take(settled, power.Sum())
	}
}

// lose gives up on the energy until then.
func (m *metering) lose(until time.Duration, reason string) {
	if m.failing.IsZero() {
		m.failing = m.recorder.Time(m.booked)
		m.Log("Traffic flows, but its energy is not known: " + reason)
	}
	seconds := (until - m.booked).Seconds()
	m.ledger.settle(m.recorder.Time(until), reason)
	m.ledger.metrics.lose(seconds)
	m.board.lose(reason, seconds)
	m.booked = until
	m.sound = until
	m.kept.Release()
	m.kept = m.recorder.MarkAt(until)
}
