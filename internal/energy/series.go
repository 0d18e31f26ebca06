package energy

import (
	"cmp"
	"slices"
	"time"
)

// Series collects one device's polls, each of which may lack either quantity.
type Series struct{ counter, power quantity }

type quantity struct {
	samples []Sample
	since   time.Duration
	missed  bool
}

// Add takes the next poll.
func (s *Series) Add(since, at time.Duration, joules, watts *float64) {
	s.counter.add(since, at, joules)
	s.power.add(since, at, watts)
}

// add takes a poll. One that lacked the quantity showed nothing of it, so the next sample
// counts from the poll before that.
func (q *quantity) add(since, at time.Duration, value *float64) {
	if !q.missed {
		q.since = since
	}
	q.missed = value == nil
	if !q.missed {
		q.samples = append(q.samples, Sample{q.since, at, *value})
	}
}

func (q *quantity) dropBefore(t time.Duration) {
	i, _ := slices.BinarySearchFunc(q.samples, t, func(s Sample, t time.Duration) int { return cmp.Compare(s.At, t) })
	q.samples = slices.Delete(q.samples, 0, i)
}

// Timeline is what the polls so far say.
func (s *Series) Timeline(traits Traits) *Timeline {
	return NewTimeline(s.counter.samples, s.power.samples, traits)
}
