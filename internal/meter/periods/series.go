package periods

import (
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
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
	idle     []journal.Idle // the latest, if every device has one
	// end is that of the series, in its last batch.
	end       *time.Duration
	afterLoss bool // one before it was dropped
}

// A series is the sink of one recorder. It gathers the records into batches for the archive.
type series struct {
	archive  *Archive
	recorder *meter.Recorder

	mu   sync.Mutex
	next batch
	idle []journal.Idle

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
		last := s.cut()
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
		tick := time.NewTicker(batchEvery)
		defer tick.Stop()
		for {
			s.archive.post(s.cut())
			select {
			case <-tick.C:
			case <-s.windowClosed:
				return
			}
		}
	})
}

func (s *series) cut() batch {
	shown := s.recorder.Shown() // not under the lock, which the sampler takes with its own
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.next
	b.now = s.recorder.Now()
	s.next = batch{opening: b.opening, from: b.now}
	b.shown = shown
	if len(s.idle) == len(s.recorder.Devices()) {
		b.idle = slices.Clone(s.idle)
	}
	return b
}
