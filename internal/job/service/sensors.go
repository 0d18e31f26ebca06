package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file opens the sensors, and opens them again if they fail. Each opening has a recorder of
// its own, as a journal's devices are fixed.

const (
	// An attempt to open sensors comes this long after the last: where there are none, and where
	// those that are open have fallen silent.
	retryMissing = 5 * time.Second
	retrySilent  = 30 * time.Second
)

// start opens the sensors and takes the first baseline. Only a sensor that was named must be there.
func (m *metering) start(ctx context.Context) error {
	recorder, err := m.open(ctx)
	if none, ok := errors.AsType[meter.NoEnergy](err); ok {
		m.missing = none.Reason
		recorder, err = m.archive.Start(meter.NoSensors(none.Reason))
	}
	if err != nil {
		return err
	}
	if m.CheckDevices != nil && recorder.HasDevices() {
		err = m.CheckDevices(recorder.Devices())
	}
	if err != nil {
		recorder.Stop()
		return notice.BadInput{Err: err}
	}
	for _, note := range recorder.Notes() {
		m.Log(note.Message)
	}
	m.adopt(recorder, m.Traffic.RecordTo(recorder))
	if err := m.takeBaseline(ctx); err != nil {
		recorder.Stop()
		return notice.BadInput{Err: err}
	}
	m.hasCounters = true // until a part shows otherwise
	m.booked = recorder.Now()
	m.openWindow()
	return nil
}

// open returns a recorder on which a window can begin.
func (m *metering) open(ctx context.Context) (*meter.Recorder, error) {
	defer func() { m.tried = time.Now() }()
	sensors, err := meter.RequireSensors(ctx, m.Choice)
	if err != nil {
		return nil, err
	}
	recorder, err := m.archive.Start(sensors)
	if err != nil {
		return nil, err
	}
	if err := recorder.Settle(ctx, 0); err != nil {
		recorder.Stop()
		return nil, err
	}
	return recorder, nil
}

// shouldReopen leaves alone sensors that answer, however stale. That would cure nothing, and would
// end each period before a slow exporter could give its total.
func (m *metering) shouldReopen() bool {
	if m.failing.IsZero() || slices.Contains(m.Choice.Sensors, "none") {
		return false
	}
	if !m.recorder.HasDevices() {
		return time.Since(m.tried) > retryMissing
	}
	return min(time.Since(m.failing), time.Since(m.tried)) > retrySilent && present.Silence(m.recorder) > patience
}

// reopen changes to new sensors, if there are any, with no gap between the two journals.
func (m *metering) reopen(ctx context.Context) {
	next, err := m.open(ctx)
	if err != nil {
		return // the reason has been logged already
	}
	old := m.recorder
	resume := m.replicas.pause()
	defer resume()
	moment := m.Traffic.RecordTo(next)
	m.lose(old.At(moment), cmp.Or(m.missing, "the sensors gave no readings"))
	m.closeWindow(old.At(moment))
	m.endJournal()

	sameID := func(a, b sensor.Device) bool { return a.ID == b.ID }
	if !slices.EqualFunc(next.Devices(), old.Devices(), sameID) {
		m.idle.Forget()
	}
	m.missing = ""
	m.adopt(next, moment)
	m.openWindow()
}

// adopt books a recorder's energy from that moment on.
func (m *metering) adopt(r *meter.Recorder, moment time.Time) {
	m.recorder = r
	m.booked = r.At(moment)
	m.sound = m.booked
	m.kept = r.MarkAt(m.booked)
	m.idle.Power().Record(r)
	m.board.setIdle(m.idle.Power())
	m.board.setRecorder(r, m.missing)
}

// openWindow begins the periods, where the booking stands.
func (m *metering) openWindow() {
	m.windowFrom = m.booked
	m.replicas.recordTo(m.recorder, m.windowFrom)
	m.recorder.Record(journal.Record{Window: &journal.Window{From: m.windowFrom, Cut: true}})
}

func (m *metering) closeWindow(at time.Duration) {
	m.recorder.Record(journal.Record{Window: &journal.Window{From: m.windowFrom, To: &at, Cut: true}})
}

func (m *metering) endJournal() {
	m.recorder.Record(journal.Record{End: &journal.End{Status: journal.Complete}})
	m.recorder.Stop()
}
