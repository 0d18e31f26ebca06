package periods

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/present"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// batchEvery is how often records are handed to the archive, and so how often a period can end.
const batchEvery = 500 * time.Millisecond

// A batch is a series' records since the batch before. Times are on its recorder's clock.
type batch struct {
	opening   []journal.Record
	from, now time.Duration
	// shown is the latest moment that the sensors have shown both sides of.
	shown    time.Duration
	requests []journal.Request // that began, or ended
	others   []journal.Record
	idle     []journal.Idle    // the latest, if every device has one
	replicas []journal.Replica // as they were at its start
	refresh  time.Duration     // of the slowest sensor
	// end is that of the series, in its last batch.
	end       *time.Duration
	afterLoss bool // one before it was dropped
}

// margin is the readings that an edge needs on each side.
func (b batch) margin() time.Duration {
	const updates = 4
	return max(leastMargin, updates*b.refresh)
}

// longestGap is how long an outage at an edge is waited for, so that a counter can span it.
func (b batch) longestGap() time.Duration { return tally.LongestSharedGap(b.refresh) }

// A series is the sink of one recorder. It gathers the records into batches for the archive.
type series struct {
	archive  *Archive
	recorder *meter.Recorder

	mu       sync.Mutex
	next     batch
	idle     []journal.Idle
	replicas []journal.Replica

	posting      sync.WaitGroup
	windowClosed chan struct{}
	end          time.Duration // of the window
}

func (s *series) Begin(opening []journal.Record) error {
	s.next.opening = opening
	return nil
}

func (s *series) Append(r journal.Record) {
	switch {
	case r.Window != nil && r.Window.To == nil:
		s.openWindow(r.Window.From)
	case r.Window != nil:
		s.end = *r.Window.To
		close(s.windowClosed)
	case r.End != nil:
		s.posting.Wait()
		last := s.cut(s.recorder.Now())
		last.end = new(max(s.end, last.from))
		s.archive.post(last)
	default:
		s.gather(r)
	}
}

func (s *series) gather(r journal.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Request != nil:
		s.next.requests = append(s.next.requests, *r.Request)
	case r.Idle != nil:
		s.idle = slices.DeleteFunc(s.idle, func(old journal.Idle) bool { return old.Device == r.Idle.Device })
		s.idle = append(s.idle, *r.Idle)
	case r.Replica != nil:
		s.replicas = r.Replica.Applied(s.replicas)
		s.next.others = append(s.next.others, r)
	default:
		s.next.others = append(s.next.others, r)
	}
}

// openWindow posts batches until the window closes. What comes after that waits for the last.
func (s *series) openWindow(from time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next.from = from
	s.posting.Go(func() {
		for now := from; ; now = s.lastTick() {
			s.archive.post(s.cut(now))
			select {
			case <-time.After(s.lastTick() + batchEvery - s.recorder.Now()):
			case <-s.windowClosed:
				return
			}
		}
	})
}

// lastTick is the latest multiple of batchEvery on the wall clock, where a period may end.
func (s *series) lastTick() time.Duration {
	zero := s.recorder.Header().Started
	return zero.Add(s.recorder.Now()).Truncate(batchEvery).Sub(zero)
}

// cut ends a batch then. What a request did later waits for the next, or the period that it
// belongs to might never hear of it.
func (s *series) cut(now time.Duration) batch {
	// Not under the lock, which the sampler takes with its own.
	shown := present.Shown(s.recorder)
	refresh := present.Refresh(s.recorder)
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.next
	b.now = now
	b.shown = shown - 2*refresh // a slow sensor's value may be a period old, and an edge needs a step beyond it
	b.refresh = refresh
	s.next = batch{opening: b.opening, from: now, replicas: s.replicas}
	b.requests = slices.DeleteFunc(b.requests, func(r journal.Request) bool {
		isLater := *cmp.Or(r.End, &r.Start) > now
		if isLater {
			s.next.requests = append(s.next.requests, r)
		}
		return isLater
	})
	if len(s.idle) == len(s.recorder.Devices()) {
		b.idle = slices.Clone(s.idle)
	}
	return b
}
