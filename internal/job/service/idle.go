package service

import (
	"cmp"
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// takeBaseline holds the traffic back for the first quiet stretch. It fails only if ctx ends.
func (m *metering) takeBaseline(ctx context.Context) error {
	if m.Settings.Baseline == 0 || !m.recorder.HasDevices() {
		return nil
	}
	m.Progress("Measuring idle power")
	if err := meter.Sleep(ctx, m.Settings.Baseline); err != nil {
		return err
	}
	m.learnIdle(m.recorder.Now())
	if m.idle.Power() == nil {
		m.Log("Idle power is not known yet, as the readings were too few or unsteady. Until a quiet stretch shows it, " +
			"requests have no figure above idle and --record takes none")
	}
	return nil
}

// quiet is since when there has been no work, which is zero if there never was.
func (m *metering) quiet() (since time.Time, ok bool) {
	since, ok = m.Traffic.Quiet()
	busyUntil := m.replicas.lastBusy()
	if busyUntil.After(since) {
		since = busyUntil
	}
	return since, ok
}

// learnIdle offers the time since the last request, less its tail, as a quiet stretch.
func (m *metering) learnIdle(now time.Duration) {
	const leastUpdates = 4
	since, isQuiet := m.quiet()
	if !isQuiet {
		return
	}
	m.idle.Length = max(cmp.Or(m.Settings.Baseline, idle.UsualLength), leastUpdates*m.refresh)
	quiet := journal.Span{From: m.sound, To: now}
	if !since.IsZero() {
		m.idle.Worked()
		quiet.From = max(quiet.From, m.recorder.At(since)+meter.RestAfterLoad+m.refresh)
	}
	if !m.idle.Observe(m.recorder, quiet) {
		return
	}
	power := m.idle.Power()
	m.board.setIdle(power)
	busy := estimate.BusyDoubt(m.recorder.Devices(), power.Sum())
	if len(busy) > 0 && !m.saidBusy {
		m.Log(busy[0].Message)
		m.saidBusy = true
	}
}
