package present

import (
	"context"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
)

// This file is for sensors that refresh too seldom for a run to stay quiet beside its window.

// recheck is how often a wait for an update looks for it.
const recheck = 100 * time.Millisecond

// slowest is the zero Status if no sensor is slow.
func slowest(statuses []meter.Status) (found meter.Status) {
	for _, s := range statuses {
		if s.SlowPeriod > found.SlowPeriod {
			found = s
		}
	}
	return found
}

// Refresh is the time between the updates of the slowest device that is counted, or 0 if none is slow.
func Refresh(r *meter.Recorder) time.Duration { return slowest(counted(r)).SlowPeriod }

// LengthFor says, as a clause, how long to measure behind a sensor with that period.
func LengthFor(period time.Duration) string {
	return fmt.Sprintf("with one every %s, a steady run needs %s or more", period.Round(time.Second/10), energy.LongEnough(period).Round(time.Second))
}

// LengthAdvice says how long to measure, or is empty if no sensor is slow.
func LengthAdvice(r *meter.Recorder) string {
	s := slowest(r.Statuses())
	switch {
	case s.SlowPeriod == 0:
		return ""
	case s.PeriodShown:
		return fmt.Sprintf("%s seldom has a new reading: %s.", s.Device.Label(), LengthFor(s.SlowPeriod))
	}
	return fmt.Sprintf("%s has not yet shown how often it has a new reading, and may be at a DCGM exporter's default: %s.", s.Device.Label(), LengthFor(s.SlowPeriod))
}

// slowShown is the latest moment that all slow sensors have shown, of those whose period is at
// most longest. One whose update is long overdue is not counted.
func slowShown(r *meter.Recorder, longest time.Duration) time.Duration {
	statuses := r.Statuses()
	now := r.Now()
	shown := now
	for _, s := range statuses {
		if s.SlowPeriod > 0 && s.SlowPeriod <= longest && now-s.Changed < s.SlowPeriod*3/2 {
			shown = min(shown, s.Changed-meter.LongestWait)
		}
	}
	return shown
}

// AwaitUpdates waits until each slow sensor has had an update after a window, which holds its
// last joules. A sensor whose period is longer than the window is not worth it.
func AwaitUpdates(ctx context.Context, r *meter.Recorder, from, to time.Duration) error {
	for slowShown(r, to-from) < to {
		if err := r.Sleep(ctx, recheck); err != nil {
			return err
		}
	}
	return nil
}
