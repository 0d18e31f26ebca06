package service

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle/afterwork"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/periods"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// Attribution learns from this much of the past, or from this many requests if fewer.
	hindsight      = time.Minute
	hindsightCalls = 2000
	// Behind a slow sensor it learns from this many updates.
	hindsightUpdates = 10
	// patience is how long a silent sensor is waited for, unless a counter will span the silence.
	patience = 3 * time.Second
	// silentAfter is longer than any sensor is left unasked.
	silentAfter = 2 * time.Second
	// The pauses between two bookings, while requests await their energy and while none does.
	busyPause  = 200 * time.Millisecond
	quietPause = 600 * time.Millisecond
)

// A metering turns the recorder's readings into the joules of accounts and requests, a part at a time.
type metering struct {
	Options
	replicas *replicas
	board    *board
	metrics  *metrics
	archive  *periods.Archive

	recorder *meter.Recorder
	missing  string // why it has no devices
	// On its clock: where its window began, what is booked, and how far back the readings are sound.
	windowFrom, booked, sound time.Duration
	kept                      meter.Mark // the readings that attribution learns from
	failing                   time.Time  // since when; zero while it works
	tried                     time.Time  // when the sensors were last opened, or could not be

	refresh     time.Duration // of the slowest sensor, or 0 if none is slow
	hasCounters bool          // the last part came from them
	silent      time.Time     // when a sensor last was
	awaiting    bool          // the log has told of that

	idle     afterwork.Tracker
	saidBusy bool
}

// run books until ctx ends, and then what is left.
func (m *metering) run(ctx context.Context) {
	for ctx.Err() == nil {
		m.advance(ctx)
		if m.shouldReopen() {
			m.reopen(ctx)
		}
		m.pause(ctx)
	}

	stopped := m.replicas.close()
	m.closeWindow(stopped)
	m.finish(context.WithoutCancel(ctx), stopped)
	m.endJournal()
}

// finish waits for the sensors to show the end of the work.
func (m *metering) finish(ctx context.Context, stopped time.Duration) {
	for m.refresh == 0 && m.booked < stopped {
		m.hasCounters = false // an outage is not waited out
		m.advance(ctx)
		time.Sleep(busyPause / 2)
	}
	if m.refresh > 0 {
		m.Progress(fmt.Sprintf("Waiting up to %s for the sensors' next reading", m.refresh.Round(time.Second)))
		_ = present.AwaitUpdates(ctx, m.recorder, m.windowFrom, stopped) // nothing ends it early
	}
}

func (m *metering) pause(ctx context.Context) {
	if meter.Sleep(ctx, m.refresh/10) != nil {
		return
	}
	for range quietPause / busyPause {
		if meter.Sleep(ctx, busyPause) != nil || m.Traffic.Unsettled() > 0 {
			return
		}
	}
}

// followPace notes how slow the sensors are, and when one was last silent.
func (m *metering) followPace() {
	if present.Silence(m.recorder) > silentAfter {
		m.silent = time.Now()
	}
	m.refresh = present.Refresh(m.recorder)
	m.board.setUsualAge(2*m.refresh + attribution.LongestWait(m.refresh))
}

// advance books the energy up to now, or gives up on it.
func (m *metering) advance(ctx context.Context) {
	r := m.recorder
	m.followPace()
	to := m.replicas.countedTo() - m.refresh // a slow sensor has shown no more
	if to < m.booked {
		return
	}
	if !r.HasDevices() {
		m.lose(to, m.missing)
		return
	}
	if r.Settle(ctx, to) != nil {
		return
	}
	m.learnIdle(to)
	from := max(m.sound, m.booked-max(hindsight, hindsightUpdates*m.refresh))
	m.forget(from)
	defer m.kept.Release()
	m.kept = r.MarkAt(from)

	log, charge := m.log(from, to)
	part, err := m.split(log)
	switch {
	case err != nil && m.maySpan():
		m.awaitSensor(err.Error())
	case err != nil && to-m.booked > patience+energy.LongEnough(m.refresh):
		m.lose(to, err.Error())
	case err != nil && m.sound < m.booked && m.refresh == 0:
		m.sound = m.booked // the fault may lie in the past alone
	case err == nil && part.Until > m.booked:
		m.book(part, charge)
		surplus := log.Requests.Len() - hindsightCalls
		if surplus > 0 {
			m.sound = max(from, min(m.booked-energy.LongEnough(m.refresh), log.Requests.At(surplus).Start))
		}
	}
}

// maySpan reports whether the sensors are silent, or just were, and their counters may yet show what was drawn meanwhile.
func (m *metering) maySpan() bool {
	isShort := present.Silence(m.recorder) < tally.LongestSharedGap(m.refresh)
	isRecent := time.Since(m.silent) < patience+2*m.refresh
	isOverdue := m.recorder.Now()-m.booked > 2*tally.LongestSharedGap(m.refresh)+energy.LongEnough(m.refresh) // a sensor that comes and goes
	return m.hasCounters && !isOverdue && isShort && m.failing.IsZero() && isRecent
}

func (m *metering) awaitSensor(reason string) {
	if present.Silence(m.recorder) <= patience {
		return
	}
	if !m.awaiting {
		m.Log("Traffic flows, and its energy waits for a sensor: " + reason)
	}
	m.awaiting = true
	m.board.setSilent(reason)
}

func (m *metering) forget(before time.Duration) {
	m.Traffic.Forget(m.recorder.Time(before))
	m.replicas.forget(before)
}

// log is the journal of a stretch, and what charges its requests.
func (m *metering) log(from, to time.Duration) (*runlog.Log, Charger) {
	window := journal.Record{Window: &journal.Window{From: from, To: &to, Cut: true}}
	log := runlog.Of(m.recorder.Records(from, append(m.replicas.records(to), window)...))
	requests, charge := m.Traffic.Around(from, to)
	log.Requests = requests
	log.Idle = m.idle.Power()
	log.States = nil
	return log, charge
}

// split divides what is not yet booked of a settled window between the work that overlaps it.
func (m *metering) split(log *runlog.Log) (*tally.Part, error) {
	from, to := log.Window.From, *log.Window.To
	part, null, err := tally.ComputePart(log, m.booked)
	devices := m.recorder.Devices()
	mayHaveDrawn := func(device int) bool { return !m.recorder.DrewNothing(device, from, to) }
	if len(null) < len(devices) || slices.ContainsFunc(null, mayHaveDrawn) {
		return part, err
	}
	// A run has no figure for a window in which nothing was drawn, but the accounts need one.
	usage, err := tally.CountPart(log, energy.Window{From: m.booked, To: to})
	requests := log.Requests.Len()
	return &tally.Part{
		Until:      to,
		Basis:      devices[0].Basis,
		SplitBasis: devices[0].Basis.Weaker(sensor.Modelled),
		Usage:      usage,
		Seconds:    make([]float64, requests),
		Withheld:   make([]string, requests),
		Charges:    slices.Repeat([]result.Charge{{PrefillJ: math.NaN()}}, requests),
	}, err
}

func (m *metering) book(part *tally.Part, charge Charger) {
	if !m.failing.IsZero() {
		m.Log(fmt.Sprintf("Metering has resumed, after %.0f s without energy", time.Since(m.failing).Seconds()))
	} else if m.awaiting {
		m.Log("The sensor is back, and what was drawn meanwhile is shared among that time's requests")
	}
	m.failing = time.Time{}
	m.awaiting = false
	m.hasCounters = part.FromCounters
	until := m.recorder.Time(part.Until)
	seconds := (part.Until - m.booked).Seconds()
	m.replicas.learn(part.Usage)
	usage := m.metrics.labels.apply(part.Usage)
	m.metrics.book(part, usage, seconds, func() { charge(part, m.recorder.Time(m.booked)) })
	m.board.add(part, usage, until, seconds)
	m.Traffic.Settle(until, "")
	m.booked = part.Until
}

// lose gives up on the energy until then.
func (m *metering) lose(until time.Duration, reason string) {
	if m.failing.IsZero() {
		m.failing = m.recorder.Time(m.booked)
		m.Log("Traffic flows, but its energy is not known: " + reason)
	}
	lost := energy.Window{From: m.booked, To: max(until, m.booked)}
	log, _ := m.log(lost.From, lost.To)
	usage, _ := tally.CountPart(log, lost) // only a table on disk can fail it
	usage = m.metrics.labels.apply(usage)
	m.metrics.lose(usage, lost.Seconds())
	m.board.lose(usage, reason, lost.Seconds())
	m.Traffic.Settle(m.recorder.Time(until), reason)
	m.booked = until
	m.sound = until
	m.forget(until)
	m.kept.Release()
	m.kept = m.recorder.MarkAt(until)
}
