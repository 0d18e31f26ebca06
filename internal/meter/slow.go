package meter

import (
	"context"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// This file is for sensors that refresh too seldom for a run to stay quiet beside its window.

const (
	// slowRefresh is the period past which that is so.
	slowRefresh = 1500 * time.Millisecond
	// usualRefresh is a DCGM exporter's default. It is assumed of a slow sensor until it shows its own.
	usualRefresh = 30 * time.Second
)

// slowPeriod is how often a slow device refreshes, or 0 for one that is not slow. One that
// has not yet changed twice may be, and is given the usual period.
func (t *track) slowPeriod(now time.Duration) (period time.Duration, shown bool) {
	if t.pace == nil {
		return 0, false
	}
	if t.pace.period > slowRefresh {
		return t.pace.period, true
	}
	if !t.failing && len(t.pace.spacings) == 0 && now-t.pace.began > 2*slowRefresh {
		return usualRefresh, false
	}
	return 0, false
}

// slowest is the longest slow period of the first n devices, and that device's name.
func (s *sampler) slowest(n int) (label string, period time.Duration, shown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tracks[:n] {
		own, isShown := t.slowPeriod(s.now())
		if own > period {
			label, period, shown = t.device.Label(), own, isShown
		}
	}
	return label, period, shown
}

// Refresh is the time between the updates of the slowest device that is counted, or 0 if none is slow.
func (r *Recorder) Refresh() time.Duration {
	_, period, _ := r.sampler.slowest(len(r.devices))
	return period
}

// LengthFor says, as a clause, how long to measure behind a sensor with that period.
func LengthFor(period time.Duration) string {
	return fmt.Sprintf("with one every %s, a steady run needs %s or more", period.Round(time.Second/10), energy.LongEnough(period).Round(time.Second))
}

// LengthAdvice says how long to measure, or is empty if no sensor is slow.
func (r *Recorder) LengthAdvice() string {
	label, period, shown := r.sampler.slowest(len(r.sampler.tracks))
	switch {
	case period == 0:
		return ""
	case shown:
		return fmt.Sprintf("%s seldom has a new reading: %s.", label, LengthFor(period))
	}
	return fmt.Sprintf("%s has not yet shown how often it has a new reading, and may be at a DCGM exporter's default: %s.", label, LengthFor(period))
}

// slowShown is the latest moment that all slow sensors have shown, of those whose period is at
// most longest. One whose update is long overdue is not counted.
func (s *sampler) slowShown(longest time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	shown := now
	for _, t := range s.tracks {
		period, _ := t.slowPeriod(now)
		if period > 0 && period <= longest && now-t.pace.changed < period*3/2 {
			shown = min(shown, t.pace.changed-longestWait)
		}
	}
	return shown
}

// AwaitUpdates waits until each slow sensor has had an update after a window, which holds its
// last joules. A sensor whose period is longer than the window is not worth it.
func (r *Recorder) AwaitUpdates(ctx context.Context, from, to time.Duration) error {
	for r.sampler.slowShown(to-from) < to {
		if err := r.Sleep(ctx, recheck); err != nil {
			return err
		}
	}
	return nil
}
