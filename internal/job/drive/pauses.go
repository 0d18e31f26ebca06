package drive

import (
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

const (
	pulseInterval = 100 * time.Millisecond
	// leastPause is more than a busy host keeps a woken thread waiting.
	leastPause = 2 * time.Second
)

// A pauseWatch records each time that this process does not run, as after Ctrl-Z or in a
// frozen container. It is safe for concurrent use.
type pauseWatch struct {
	recorder Recorder
	done     chan struct{}
	pulsing  sync.WaitGroup

	mu      sync.Mutex
	last    time.Duration // when the process was last seen to run
	resumed time.Duration // the end of the last pause
}

// watchPauses starts a watch, which the caller must stop.
func watchPauses(recorder Recorder) *pauseWatch {
	w := &pauseWatch{recorder: recorder, done: make(chan struct{}), last: recorder.Now()}
	w.pulsing.Go(func() {
		tick := time.NewTicker(pulseInterval)
		defer tick.Stop()
		for {
			select {
			case <-w.done:
				return
			case <-tick.C:
				w.pulse()
			}
		}
	})
	return w
}

// pulse notes that the process runs, and returns the end of the last pause.
func (w *pauseWatch) pulse() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.recorder.Now()
	if now-w.last >= leastPause {
		w.recorder.Record(journal.Record{Pause: &journal.Span{From: w.last, To: now}})
		w.resumed = now
	}
	w.last = now
	return w.resumed
}

// pausedSince pulses for itself, as its caller may have woken before the watch did.
func (w *pauseWatch) pausedSince(at time.Duration) bool { return w.pulse() > at }

func (w *pauseWatch) stop() {
	close(w.done)
	w.pulsing.Wait()
	w.pulse()
}
