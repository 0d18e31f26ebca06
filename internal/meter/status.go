package meter

import (
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A Status is how one device's sensor stands at a moment.
type Status struct {
	Device sensor.Device
	Recent []journal.Reading
	State  sensor.State // the latest
	// Silent is how long it has gone without answering, if only with an old reading. Dead says
	// that its polls have failed for longer than a slip would last.
	Silent time.Duration
	Dead   bool
	// SlowPeriod is how often it refreshes, or 0 if it is not slow. It is assumed unless PeriodShown.
	SlowPeriod  time.Duration
	PeriodShown bool
	// Changed is when a slow one was last seen to change, which may be LongestWait after it did.
	Changed time.Duration
}

// Statuses has one for each of Devices, and then for each wall meter that stands beside them.
func (r *Recorder) Statuses() []Status { return r.sampler.statuses() }

func (s *sampler) statuses() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	all := make([]Status, len(s.tracks))
	for i, t := range s.tracks {
		status := Status{Device: t.device, Recent: slices.Clone(t.recent), State: t.state, Silent: now - t.lastPoll}
		status.Dead = t.failing && status.Silent >= deadAfter
		status.SlowPeriod, status.PeriodShown = t.slowPeriod(now)
		if status.SlowPeriod > 0 {
			status.Changed = t.pace.changed
		}
		all[i] = status
	}
	return all
}
