// Package afterwork looks at idle power once the devices have worked. A run that can keep them
// quiet calls Confirm when it ends, and one that cannot feeds a Tracker.
package afterwork

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
)

// Confirm waits, once the work has ended, until the journal shows whether the look before it still
// holds. The caller keeps the devices quiet. It gives up when ctx ends, and idle power's interval
// then covers what is left open.
func Confirm(ctx context.Context, r *meter.Recorder, before idle.Look, quietSince time.Duration) {
	const recheck = 250 * time.Millisecond
	if before.Power == nil && !before.Busy {
		return
	}
	mark := r.MarkAt(quietSince)
	defer mark.Release()
	var known []journal.Record
	for _, d := range before.Power {
		known = append(known, journal.Record{Idle: &d})
	}
	// One glance may agree by chance, so it takes two in a row.
	agreed := 0
	for agreed < 2 && r.Now() < quietSince+draw.LongestRest && r.Sleep(ctx, recheck) == nil {
		// Only a table on disk can fail it.
		m, _ := draw.Measure(r.Log(quietSince, known...), draw.Plan{QuietFrom: &quietSince, Resting: true})
		agreed++
		if m.IdleOpen {
			agreed = 0
		}
	}
}
