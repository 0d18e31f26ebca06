package meter

import "time"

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
