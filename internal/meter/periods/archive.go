// Package periods is the sink for a command that runs for weeks: it cuts a journal into one result
// folder for each period, and removes the old ones. A disk that fails or hangs holds up nothing
// else.
package periods

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// backlog is the batches that may wait for a slow disk, or for a long period to be finished, which
// can take minutes.
const backlog = 1000

// Options describes the periods. Its functions must all be set, and are called from any goroutine.
type Options struct {
	Parent string // the folder in which they are made
	// Header is each period's. Its command names the folders, and that and its URL tell them from
	// those of others.
	Header journal.Header
	Config any // stored as config.json; it must hold no secret
	// Roll is a period's length. Keep is how long one is kept after its end; 0 is for ever.
	Roll, Keep time.Duration

	// Log is told of trouble, and Progress of the rest.
	Log, Progress func(string)
	// OnDisk is told why nothing can be written, and "" when it can again.
	OnDisk func(failure string)
	// OnUnrecorded is told of time that no folder will cover.
	OnUnrecorded func(time.Duration)
}

// An Archive writes the periods of one recorder after another.
type Archive struct {
	batches chan batch
	dropped atomic.Bool
	writer  *writer
	writing sync.WaitGroup
}

// Open writes nothing until a recorder's window opens. The caller must call Close.
func Open(o Options) *Archive {
	o.Header.Facts.PassingTraffic = true
	a := &Archive{batches: make(chan batch, backlog), writer: newWriter(o)}
	a.writing.Go(func() {
		// Not at once, as the work would disturb a baseline.
		finishKilled := sync.OnceFunc(a.writer.finishKilled)
		for b := range a.batches {
			finishKilled()
			a.writer.take(b)
		}
		a.writer.finishAll(a.writer.reached, nil) // if the last batch was dropped
	})
	return a
}

// Start starts a recorder whose sink is the archive. The caller records what it would for one long
// run: a Window, that again with its end, and once the sensors have settled an End. The window is
// cut into periods, each of which has the first idle power that is known in it. One recorder's End
// must come before the next one's Window.
func (a *Archive) Start(sensors *meter.Sensors) (*meter.Recorder, error) {
	s := &series{archive: a, windowClosed: make(chan struct{})}
	recorder, err := meter.Start(a.writer.Header, sensors, s)
	s.recorder = recorder
	return recorder, err
}

// Close comes after the last recorder's End, and waits for the disk. It returns how many periods
// were finished, and the last of them, which is nil if none could be written.
func (a *Archive) Close() (last *result.Result, finished int) {
	close(a.batches)
	a.writing.Wait()
	return a.writer.last, a.writer.finished
}

func (a *Archive) post(b batch) {
	b.afterLoss = a.dropped.Swap(false)
	select {
	case a.batches <- b:
	default:
		a.dropped.Store(true)
		a.writer.OnDisk("the disk is too slow to keep up")
	}
}
