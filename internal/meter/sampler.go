package meter

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// heartbeat is how often an unchanged reading is recorded all the same, to
	// tell a steady sensor from a dead one.
	heartbeat = 250 * time.Millisecond
	// recentReadings is enough to learn a period from, even from heartbeats.
	recentReadings = 64
	// learnTime is how long a sensor gets to show its rhythm: three updates of the
	// slowest that is worth waiting for, and some slack.
	learnTime = 5 * time.Second
	// deadAfter tells a sensor that is gone from one that missed a poll.
	deadAfter = time.Second
	// stopTime is how long a poll may outlast the run. A driver call can hang for
	// good and cannot be cancelled; the result must not hang with it.
	stopTime = 5 * time.Second
)

// A sampler polls each source on its own goroutine, so a slow one delays no
// other, and records what changed.
type sampler struct {
	now    func() time.Duration
	isSlow func(period time.Duration) // is told of each slow sensor
	record func(journal.Record)
	began  time.Duration
	names  notice.Names

	mu     sync.Mutex
	tracks []*track

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// A track is the recent past of one device.
type track struct {
	index    int
	device   sensor.Device
	recent   []journal.Reading
	skipped  *journal.Reading // the last poll, if it was not recorded
	lastPoll time.Duration    // when the last successful poll began
	failing  bool
	state    sensor.State // the latest
	pace     *pace        // nil if its period is known, or it has none
}

// startSampler takes over the sensors, and closes each when it stops.
func startSampler(sensors *Sensors, now func() time.Duration, isSlow func(period time.Duration), record func(journal.Record)) *sampler {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sampler{now: now, isSlow: isSlow, record: record, began: now(), names: sensors.choice.Names, cancel: cancel}
	for i, d := range sensors.Devices() {
		t := &track{index: i, device: d, lastPoll: s.began}
		if d.Traits.Period == 0 && !d.Traits.Current {
			t.pace = &pace{began: s.began, changed: s.began}
		}
		s.tracks = append(s.tracks, t)
	}
	next := s.tracks
	for _, f := range sensors.feeds {
		tracks := next[:len(f.counted)]
		next = next[len(f.counted):]
		s.running.Go(func() {
			defer f.source.Close()
			var monitoring sync.WaitGroup
			if m, ok := f.source.(sensor.Monitor); ok && len(tracks) > 0 {
				monitoring.Go(func() { s.monitor(ctx, m, f, tracks[0].index) })
			}
			s.poll(ctx, f, tracks)
			monitoring.Wait()
		})
	}
	sensors.feeds = nil
	return s
}

func (s *sampler) poll(ctx context.Context, f feed, tracks []*track) {
	interval := f.source.Interval()
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for len(tracks) > 0 {
		began := s.now()
		readings := f.source.Read(ctx, f.counted)
		ended := s.now()
		if ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		for i, r := range readings {
			s.observe(tracks[i], r, began, ended)
		}
		wanted := max(f.source.Interval(), waitOf(tracks, ended))
		s.mu.Unlock()
		if wanted != interval {
			interval = wanted
			tick.Reset(interval)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// waitOf is how long all of a source's devices that answer can go unpolled.
func waitOf(tracks []*track, now time.Duration) time.Duration {
	var waits []time.Duration
	for _, t := range tracks {
		if t.pace == nil {
			return 0
		}
		if !t.failing {
			waits = append(waits, t.pace.wait(now))
		}
	}
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}

func (s *sampler) observe(t *track, r sensor.Reading, began, ended time.Duration) {
	if r.Err != nil {
		if !t.failing {
			s.keepSkipped(t)
			s.record(journal.Record{Fault: &journal.Fault{Device: t.index, At: ended, Message: s.names.Spell(r.Err).Error()}})
		}
		t.failing = true
		return
	}
	if r.Joules == nil && r.Watts == nil {
		return
	}
	reading := journal.Reading{Device: t.index, Since: t.lastPoll, At: ended, Joules: r.Joules, Watts: r.Watts}
	t.failing = false
	t.lastPoll = began
	t.skipped = &reading
	if len(t.recent) > 0 && !t.device.Traits.Current {
		last := t.recent[len(t.recent)-1]
		repeats := same(last.Joules, r.Joules) && same(last.Watts, r.Watts)
		if t.pace != nil {
			t.pace.counts = r.Joules != nil
			if !repeats {
				t.pace.changedAt(ended)
			}
			if period, _ := t.slowPeriod(ended); period > 0 {
				s.isSlow(period)
			}
		}
		if repeats && ended-last.At < heartbeat {
			return
		}
	}
	s.keepSkipped(t)
}

func (s *sampler) keepSkipped(t *track) {
	if t.skipped == nil {
		return
	}
	s.record(journal.Record{Reading: t.skipped})
	t.recent = append(t.recent[max(0, len(t.recent)+1-recentReadings):], *t.skipped)
	t.skipped = nil
}

func same(a, b *float64) bool { return a == b || a != nil && b != nil && *a == *b }

// settledAt is when each sensor will have shown enough updates after quietSince for an edge
// there to be resolved, as far as can be told now. A dead or stale one is not waited for.
func (s *sampler) settledAt(quietSince time.Duration) (ready time.Duration) {
	for _, status := range s.statuses() {
		if status.Dead {
			continue
		}
		var series energy.Series
		for _, r := range status.Recent {
			series.Add(r.Since, r.At, r.Joules, r.Watts)
		}
		timeline := series.Timeline(draw.TraitsOf(status.Device))
		if timeline.Period() > 0 {
			ready = max(ready, timeline.SettledAt(max(quietSince, s.began)))
		} else {
			ready = max(ready, s.began+learnTime)
		}
	}
	return ready
}

func (s *sampler) stop() {
	s.cancel()
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(stopTime):
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tracks {
		s.keepSkipped(t)
	}
}
