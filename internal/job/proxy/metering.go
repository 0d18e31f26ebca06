package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// Attribution learns from this much of the past, or from this many requests if fewer.
	hindsight, hindsightCalls = time.Minute, 2000
	// patience is how long a silent sensor is waited for. A counter bridges a shorter gap.
	patience = 3 * time.Second
	// reopenAfter is when sensors that give nothing are looked for anew.
	reopenAfter = 5 * time.Second
)

// A source is the sensors as they were opened once, or the lack of any.
type source struct {
	live    *meter.Live // nil if there is none
	zero    time.Time
	opening []journal.Record
	missing string
	began   time.Duration // to be booked
}

func (s *source) close() {
	if s.live != nil {
		s.live.Close()
	}
}

// A metering turns the sensors' readings into the ledger's joules, a part at a time.
type metering struct {
	Options
	ledger  *ledger
	board   *board
	archive *archive
	learner *learner // nil if no profile is kept

	source *source
	// On the source's clock: what is booked, how far back the readings are sound, and what
	// the archive has been sent.
	booked, sound, archived time.Duration
	release                 func()
	failing                 time.Time // since when; zero while it works
	tried                   time.Time

	idles    [][]journal.Idle // the latest few
	idle     []journal.Idle
	idledTo  time.Duration
	saidBusy bool
}

// start opens the sensors and takes the first baseline. Only a sensor that was named must be there.
func (m *metering) start(ctx context.Context) error {
	err := m.open(ctx)
	if _, merely := errors.AsType[meter.NoEnergy](err); err != nil && !merely {
		return err
	}
	s := m.source
	if s.live == nil {
		return nil
	}
	for _, note := range s.live.Notes() {
		m.Log(note.Message)
	}
	if m.Baseline > 0 {
		m.Progress("Measuring idle power")
		if err := meter.Sleep(ctx, m.Baseline); err != nil {
			s.close()
			return notice.BadInput{Err: err}
		}
		m.learnIdle(s.live.Now())
		if m.idle == nil {
			m.Log("Idle power is not known yet, as the readings were too few or unsteady. Until a quiet stretch shows it, " +
				"requests have no figure above idle and --record takes none; a slow sensor needs a longer --baseline")
		}
	}
	m.booked = s.live.Now()
	s.began = m.booked
	return nil
}

// open tries the sensors. Without a source to fall back on, it makes one that says why not.
func (m *metering) open(ctx context.Context) error {
	live, err := meter.OpenLive(ctx, m.Choice)
	m.tried = time.Now()
	switch {
	case err == nil:
		m.adopt(&source{live: live, zero: live.Zero(), opening: live.Opening()})
	case m.source == nil:
		none, _ := errors.AsType[meter.NoEnergy](err)
		reason := none.Reason
		m.adopt(&source{zero: time.Now(), missing: reason, opening: []journal.Record{{Absent: &journal.Absent{Code: notice.NoSensor, Reason: reason}}}})
	}
	return err
}

func (m *metering) adopt(s *source) {
	if old := m.source; old != nil {
		m.lose(time.Since(old.zero), cmp.Or(old.missing, "the sensors gave no readings"))
		m.publish(true)
		old.close()
	}
	if m.source == nil || m.source.live == nil || s.live == nil || !slices.EqualFunc(s.live.Devices(), m.source.live.Devices(), func(a, b sensor.Device) bool { return a.ID == b.ID }) {
		m.idles, m.idle = nil, nil
		m.board.setIdle(result.Null("no quiet stretch has been seen yet"))
	}
	now := time.Since(s.zero)
	m.source, m.booked, m.sound, m.archived, m.idledTo, m.release = s, now, now, 0, now, func() {}
	s.began = now
	m.board.setSource(s)
	if m.learner != nil && s.live != nil {
		m.learner.setDevices(s.live.Devices())
	}
}

// run books until ctx ends, and then what is left.
func (m *metering) run(ctx context.Context) {
	const busyTick, quietTick = 200 * time.Millisecond, 600 * time.Millisecond
	defer func() { m.source.close() }()
	sayFull := sync.OnceFunc(func() {
		m.Log(fmt.Sprintf(`--max-labels %d is used up, so the metrics show further models or tenants as "other". Receipts and result folders still name them`, m.MaxLabels))
	})
	for ctx.Err() == nil {
		m.tick(ctx)
		if m.shouldReopen() {
			_ = m.open(ctx) // the reason is known already
		}
		m.publish(false)
		if m.ledger.metrics.full.Load() {
			sayFull()
		}
		for waited := time.Duration(0); waited < quietTick && meter.Sleep(ctx, busyTick) == nil && m.ledger.unsettled() == 0; {
			waited += busyTick
		}
	}
	stopped := time.Since(m.source.zero)
	for last := context.WithoutCancel(ctx); m.booked < stopped; time.Sleep(busyTick / 2) {
		m.tick(last)
	}
	m.publish(true)
}

// shouldReopen leaves alone sensors that answer, however stale. That would cure nothing, and would
// end each period before a slow exporter could give its total.
func (m *metering) shouldReopen() bool {
	switch {
	case m.failing.IsZero() || slices.Contains(m.Choice.Sensors, "none"):
		return false
	case m.source.live == nil:
		return time.Since(m.tried) > reopenAfter
	}
	return min(time.Since(m.failing), time.Since(m.tried)) > 6*reopenAfter && m.source.live.Silence() > patience
}

func (m *metering) tick(ctx context.Context) {
	s := m.source
	to := time.Since(s.zero)
	if s.live == nil {
		m.ledger.forget(time.Now())
		m.lose(to, s.missing)
		return
	}
	if s.live.Settle(ctx, to) != nil {
		return
	}
	m.learnIdle(to)
	from := max(m.sound, m.booked-hindsight)
	m.ledger.forget(s.zero.Add(from))
	calls, requests := m.ledger.around(s.zero, s.zero.Add(from), s.zero.Add(to))
	release := s.live.Keep(from)
	m.release()
	m.release = release

	part, err := s.live.Part(journal.Window{From: from, To: &to, Cut: true}, m.booked, requests, m.idle)
	switch {
	case err != nil && to-m.booked > patience:
		m.lose(to, err.Error())
	case err != nil && m.sound < m.booked:
		m.sound = m.booked // the fault may lie in the past alone
	case err == nil && part.Until > m.booked:
		if !m.failing.IsZero() {
			m.Log(fmt.Sprintf("Metering has resumed, after %.0f s without energy", time.Since(m.failing).Seconds()))
		}
		m.ledger.book(calls, part, s.zero.Add(m.booked))
		settled := m.ledger.settle(s.zero.Add(part.Until), "")
		m.board.add(part, s.zero.Add(part.Until), (part.Until - m.booked).Seconds(), settled)
		m.booked = part.Until
		m.failing = time.Time{}
		if m.learner != nil && m.idle != nil {
			m.learner.take(settled, *idleW(m.idle).Estimate)
		}
		if len(calls) > hindsightCalls {
			m.sound = max(from, min(m.booked, calls[len(calls)-hindsightCalls].start.Sub(s.zero)))
		}
	}
}

// lose gives up on the energy until then.
func (m *metering) lose(until time.Duration, reason string) {
	if m.failing.IsZero() {
		m.failing = m.source.zero.Add(m.booked)
		m.Log("Traffic flows, but its energy is not known: " + reason)
	}
	m.ledger.settle(m.source.zero.Add(until), reason)
	m.ledger.metrics.lose((until - m.booked).Seconds())
	m.board.lose(reason, (until - m.booked).Seconds())
	m.booked, m.sound = until, until
}

// publish hands the archive what has happened since it last did.
func (m *metering) publish(last bool) {
	s := m.source
	b := bulletin{source: s, from: max(m.archived, s.began), booked: m.booked, idle: m.idle, last: last}
	b.requests, b.now = m.ledger.news(s.zero, m.archived == 0)
	if s.live != nil {
		b.readings = s.live.Records(m.archived, b.now)
	}
	m.archived = b.now
	m.archive.post(b)
}
