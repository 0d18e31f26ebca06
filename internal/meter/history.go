package meter

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

const (
	// leastLead and leadPeriods say how much is kept from before a window: enough to learn the
	// rhythm of each sensor.
	leastLead   = 15 * time.Second
	leadPeriods = 4
	// forgetEvery is how often the records that nothing needs are dropped.
	forgetEvery = 30 * time.Second
)

// A history is the sensors' part of a journal, in memory. It forgets what no window can ask for.
type history struct {
	opening []journal.Record
	now     func() time.Duration

	mu      sync.Mutex
	records []stamped
	lead    time.Duration
	forgot  time.Duration // when it last did
	sparing bool          // it keeps nothing while nothing is wanted
	// wanted counts the windows that are not yet computed, by their start.
	wanted map[time.Duration]int
}

type stamped struct {
	at time.Duration
	journal.Record
}

func newHistory(opening []journal.Record, now func() time.Duration) *history {
	return &history{opening: opening, now: now, lead: leastLead, wanted: map[time.Duration]int{}}
}

// allowFor keeps enough for a sensor that updates that seldom.
func (h *history) allowFor(period time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lead = max(h.lead, leadPeriods*period)
}

func (h *history) append(r journal.Record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sparing && len(h.wanted) == 0 {
		h.records = nil
		return
	}
	now := h.now()
	h.records = append(h.records, stamped{now, r})
	if now-h.forgot < forgetEvery {
		return
	}
	h.forgot = now
	oldest := now
	for from := range h.wanted {
		oldest = min(oldest, from)
	}
	// The next append that outgrows the array frees what is before this.
	h.records = h.since(oldest - h.lead)
}

func (h *history) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sparing = true
}

// want keeps the records that a window from then on needs, until release is called.
func (h *history) want(from time.Duration) (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wanted[from]++
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.wanted[from]--
		if h.wanted[from] == 0 {
			delete(h.wanted, from)
		}
	})
}

func (h *history) since(from time.Duration) []stamped {
	first, _ := slices.BinarySearchFunc(h.records, from, func(s stamped, at time.Duration) int { return cmp.Compare(s.at, at) })
	return h.records[first:]
}

// journal is the records of a run that began at from, with some of the caller's.
func (h *history) journal(from time.Duration, more ...journal.Record) iter.Seq[journal.Record] {
	h.mu.Lock()
	sensed := h.since(from - h.lead) // never changed in place
	h.mu.Unlock()
	closing := slices.Concat(more, []journal.Record{{End: &journal.End{Status: journal.Complete}}})
	return func(yield func(journal.Record) bool) {
		for _, r := range h.opening {
			if !yield(r) {
				return
			}
		}
		for _, s := range sensed {
			if !yield(s.Record) {
				return
			}
		}
		slices.Values(closing)(yield)
	}
}
