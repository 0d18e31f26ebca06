package load

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A server takes a second for each request, and notes when each was due and sent.
type server struct {
	mu             sync.Mutex
	start          time.Time
	due, sent      map[int]time.Duration
	inFlight, peak int
}

func newServer() *server {
	return &server{start: time.Now(), due: map[int]time.Duration{}, sent: map[int]time.Duration{}}
}

func (s *server) prepare(n int) Send {
	return func(due time.Time) {
		s.mu.Lock()
		s.due[n], s.sent[n] = due.Sub(s.start), time.Since(s.start)
		s.inFlight++
		s.peak = max(s.peak, s.inFlight)
		s.mu.Unlock()
		time.Sleep(time.Second)
		s.mu.Lock()
		s.inFlight--
		s.mu.Unlock()
	}
}

func TestConcurrencyKeepsThatManyInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		Concurrency(4).Run(t.Context(), 10, s.prepare)
		if took := time.Since(s.start); len(s.sent) != 10 || s.peak != 4 || took != 3*time.Second {
			t.Errorf("sent %d, at most %d at once, in %s", len(s.sent), s.peak, took)
		}
	})
}

func TestRateKeepsItsTimetableWhenTheClientFallsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer()
		Arrivals{Rate: 10}.Run(t.Context(), 20, func(n int) Send {
			if n == 5 {
				time.Sleep(350 * time.Millisecond)
			}
			return s.prepare(n)
		})
		for n := range 20 {
			if want := time.Duration(n) * 100 * time.Millisecond; (s.due[n] - want).Abs() > time.Microsecond {
				t.Errorf("request %d was due at %s, want %s", n, s.due[n], want)
			}
		}
		if late := s.sent[5] - s.due[5]; late != 250*time.Millisecond || s.sent[9] != s.due[9] || s.peak < 10 {
			t.Errorf("request 5 was %s late, request 9 %s, and %d were in flight", late, s.sent[9]-s.due[9], s.peak)
		}
	})
}

func TestCancellingSendsNoMoreAndWaits(t *testing.T) {
	for _, pattern := range []Pattern{Concurrency(1), Arrivals{Rate: 1}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
			defer cancel()
			s := newServer()
			if pattern.Run(ctx, 100, s.prepare); len(s.sent) != 3 || s.inFlight != 0 {
				t.Errorf("%T sent %d, and left %d in flight", pattern, len(s.sent), s.inFlight)
			}
		})
	}
}
