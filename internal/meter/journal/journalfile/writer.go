// Package journalfile keeps a journal on disk: it writes one so that a kill or a failing disk
// loses next to nothing, and reads one that may be torn, damaged or still growing.
package journalfile

import (
	"fmt"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
)

const (
	// flushInterval bounds what a killed process loses; syncInterval, a power cut. The
	// first is six of NVML's polls, so that it needs no waking up of its own.
	flushInterval = 6 * 61 * time.Millisecond
	syncInterval  = 2 * time.Second
	// heldBytes is the most that waits in memory for a disk that fails: half a million
	// requests, or a day of one card's readings.
	heldBytes = 256 << 20
)

// Writer appends records to a new journal. Append never waits for the disk, so a slow one
// cannot delay a poll or a request. While the disk fails, records wait in memory, and the
// time is recorded as an Outage. It is safe for concurrent use.
type Writer struct {
	disk     *disk
	onError  func(error)
	mostHeld int // the bytes that may wait for the disk

	mu      sync.Mutex
	pending []byte
	held    int             // by the disk
	outage  *journal.Outage // the one going on
	err     error           // why records are no longer taken

	flushing sync.Mutex // guards spare, and keeps the batches in order
	spare    []byte

	stop    chan struct{}
	syncs   chan struct{}
	working sync.WaitGroup
}

// Create starts a journal in the existing folder dir, and has the first records on disk
// when it returns. If the disk later fails for so long that records have to be dropped,
// onError is called once, and the journal stays good up to that point.
func Create(dir string, first []journal.Record, onError func(error)) (*Writer, error) {
	w := newWriter(dir, onError)
	for _, r := range first {
		w.Append(r)
	}
	if err := w.Flush(); err != nil {
		w.disk.closeFile()
		return nil, err
	}
	w.working.Go(w.flushPeriodically)
	w.working.Go(func() {
		for range w.syncs {
			_ = w.sync() // it is an outage
		}
	})
	return w, nil
}

func newWriter(dir string, onError func(error)) *Writer {
	return &Writer{disk: newDisk(dir), onError: onError, mostHeld: heldBytes, stop: make(chan struct{}), syncs: make(chan struct{})}
}

// Append queues a record.
func (w *Writer) Append(r journal.Record) {
	w.mu.Lock()
	if w.err != nil {
		w.mu.Unlock()
		return
	}
	var err error
	w.pending, err = appendLine(w.pending, r)
	if err == nil && len(w.pending)+w.held > w.mostHeld {
		cause := "it is too slow"
		if w.outage != nil {
			cause = w.outage.Message
		}
		err = fmt.Errorf("%d MB are waiting for the disk: %s", w.mostHeld>>20, cause)
	}
	if err != nil {
		err = w.unwritable(err)
	}
	w.err = err
	w.mu.Unlock()
	if err != nil && w.onError != nil {
		w.onError(err)
	}
}

func (w *Writer) unwritable(cause error) error {
	return fmt.Errorf("the journal in %s cannot be written (%w); free some space, or choose another folder with -o", w.disk.dir, cause)
}

// Err says why records have been dropped, if any have.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Failing reports whether records are waiting in memory for a disk that fails.
func (w *Writer) Failing() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outage != nil
}

func (w *Writer) flushPeriodically() {
	defer close(w.syncs)
	tick := time.NewTicker(flushInterval)
	defer tick.Stop()
	synced := time.Now()
	for {
		select {
		case <-w.stop:
			return
		case <-tick.C:
		}
		held, err := w.write()
		if err != nil {
			continue
		}
		if time.Since(synced) >= syncInterval || held > usualBytes || w.Failing() {
			select {
			case w.syncs <- struct{}{}:
				synced = time.Now()
			default:
			}
		}
	}
}

// Flush waits until what is queued is written. A caller that can outrun the disk uses it
// to bound the queue. What it fails to write is kept, and tried again.
func (w *Writer) Flush() error {
	_, err := w.write()
	if dropped := w.Err(); dropped != nil {
		return dropped
	}
	return err
}

func (w *Writer) write() (held int, err error) {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.mu.Lock()
	batch := w.pending
	w.pending = w.spare[:0]
	w.spare = batch
	w.held += len(batch)
	w.mu.Unlock()
	held, err = w.disk.write(batch)
	w.mu.Lock()
	w.held = held
	w.mu.Unlock()
	return held, w.noteFailure(err)
}

func (w *Writer) sync() error {
	whole, err := w.disk.sync()
	if whole {
		w.endOutage()
	}
	return w.noteFailure(err)
}

func (w *Writer) noteFailure(err error) error {
	if err == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outage == nil {
		w.outage = &journal.Outage{Began: time.Now(), Message: err.Error()}
	}
	return w.unwritable(err)
}

func (w *Writer) endOutage() {
	w.mu.Lock()
	o := w.outage
	w.outage = nil
	w.mu.Unlock()
	if o != nil {
		w.Append(journal.Record{Outage: &journal.Outage{Began: o.Began.UTC(), Lasted: time.Since(o.Began), Message: o.Message}})
	}
}

// Read is the journal as it stands, with what the disk has not taken. It may follow Close.
func (w *Writer) Read() (*runlog.Log, error) {
	select {
	case <-w.stop:
	default:
		_, _ = w.write() // what fails is held, and read from there
	}
	return read(w.disk.dir, w.disk.segments())
}

// Close writes what is queued. It fails unless every record is on the disk.
func (w *Writer) Close() error {
	close(w.stop)
	w.working.Wait()
	w.endOutage()
	flushErr := w.Flush()
	syncErr := w.sync() // what was written before a failure is worth keeping
	w.disk.closeFile()
	if flushErr != nil {
		return flushErr
	}
	return syncErr
}
