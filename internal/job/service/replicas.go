package service

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// lateCount is how long the booking waits for a replica's counters to be read.
const lateCount = 5 * time.Second

// replicas records where the replicas are and what they served, and keeps the recent past of
// that for the live figures. Its times are the recorder's.
type replicas struct {
	// recording is held while a record is made, and while the recorder changes.
	recording sync.Mutex

	mu       sync.Mutex
	recorder *meter.Recorder
	placed   []journal.Replica // as they are now
	changes  []journal.Replica
	served   []journal.Served
	// counted is how far each replica's counters have been read, and busyUntil when any was last seen at work.
	counted   map[string]time.Duration
	busyUntil time.Time
	// taken is how far the past is closed to further counts.
	taken      time.Duration
	everPlaced bool
}

func (r *replicas) present() *meter.Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recorder
}

// pause holds up further records until resume is called.
func (r *replicas) pause() (resume func()) {
	r.recording.Lock()
	return r.recording.Unlock
}

// recordTo changes to a recorder whose window opens then.
func (r *replicas) recordTo(recorder *meter.Recorder, from time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder = recorder
	r.changes = nil
	r.served = nil
	r.counted = map[string]time.Duration{}
	r.taken = from
	for _, replica := range r.placed {
		r.record(replica, 0)
	}
}

func (r *replicas) record(replica journal.Replica, at time.Duration) {
	replica.At = at
	r.changes = append(r.changes, replica)
	r.recorder.Record(journal.Record{Replica: &replica})
}

func (r *replicas) place(present []journal.Replica) {
	defer r.pause()()
	r.mu.Lock()
	defer r.mu.Unlock()
	at := r.recorder.Now()
	if !r.everPlaced { // they were there before they were first looked for
		at = 0
	}
	r.everPlaced = true
	for _, old := range r.placed {
		if !slices.ContainsFunc(present, old.Is) {
			old.Gone = true
			r.record(old, at)
			delete(r.counted, old.Name)
		}
	}
	present = slices.Clone(present)
	for i, replica := range present {
		old := slices.IndexFunc(r.placed, replica.Is)
		if old >= 0 {
			present[i].Lately = r.placed[old].Lately
		}
		if old < 0 || !replica.SamePlace(r.placed[old]) {
			r.record(present[i], at)
		}
	}
	r.placed = present
}

// learn notes the model and the cards that each replica's work showed, where nothing names them.
func (r *replicas) learn(usage []result.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.placed {
		replica := &r.placed[i]
		rowOf := func(kind result.UsageKind) int {
			return slices.IndexFunc(usage, func(row result.Usage) bool { return row.Replica == replica.Name && row.Kind == kind })
		}
		rest := rowOf(result.Idle)
		isNamed := replica.Model != "" && len(replica.Devices) > 0 && !replica.Inferred
		if isNamed || rest < 0 || rowOf(result.Work) < 0 {
			continue
		}
		lately := journal.Lately{Model: usage[rest].Model, Devices: usage[rest].Devices}
		if lately.Model != replica.Lately.Model || !slices.Equal(lately.Devices, replica.Lately.Devices) {
			replica.Lately = lately
			r.record(*replica, r.recorder.Now())
		}
	}
}

func (r *replicas) count(served journal.Served, from, to time.Time) {
	defer r.pause()()
	r.mu.Lock()
	defer r.mu.Unlock()
	served.From = r.recorder.At(from)
	served.To = max(r.recorder.At(to), r.taken+1) // or no part would count it
	r.served = append(r.served, served)
	r.counted[served.Replica] = served.To
	if served.Busy {
		r.busyUntil = time.Now()
	}
	r.recorder.Record(journal.Record{Served: &served})
}

// countedTo is the latest moment up to which all the replicas' work is known.
func (r *replicas) countedTo() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.recorder.Now()
	to := now
	for _, counted := range r.counted {
		if counted > now-lateCount {
			to = min(to, counted)
		}
	}
	return to
}

// close says that no more will be counted, and returns a moment after all that was.
func (r *replicas) close() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	end := slices.Max(append(slices.Collect(maps.Values(r.counted)), r.recorder.Now()))
	clear(r.counted)
	return end
}

func (r *replicas) lastBusy() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.busyUntil
}

// records is the recent past, of which a part up to then is about to be booked.
func (r *replicas) records(to time.Duration) (records []journal.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken = max(r.taken, to)
	for _, replica := range r.changes {
		records = append(records, journal.Record{Replica: &replica})
	}
	for _, served := range r.served {
		records = append(records, journal.Record{Served: &served})
	}
	return records
}

// forget drops what says nothing of the time from then on.
func (r *replicas) forget(before time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.served = slices.DeleteFunc(r.served, func(s journal.Served) bool { return s.To <= before })
	var kept []journal.Replica
	for _, change := range r.changes {
		if change.At > before {
			kept = append(kept, change)
		} else {
			kept = change.Applied(kept)
		}
	}
	r.changes = kept
}
