package meter

import (
	"math"
	"slices"
	"time"
)

const (
	// quickRefresh is the period under which a source is polled as often as it is worth.
	quickRefresh = 500 * time.Millisecond
	// LongestWait bounds how badly an update that was not expected can be placed.
	LongestWait = time.Second
	// stillWait is the bound for a power that has only sat still, and may move at any moment.
	// Hardly any card updates faster.
	stillWait = 97 * time.Millisecond
	// keptSpacings is how long a quick update is remembered.
	keptSpacings = 16
)

// A pace is the rhythm of a device whose refresh is a setting that we cannot see. It says how
// seldom the device can be polled.
type pace struct {
	// counts says that it has a counter, which moves at every refresh. Power need not.
	counts   bool
	began    time.Duration
	changed  time.Duration   // when it last moved, or began
	spacings []time.Duration // between its latest changes
	// period is the time between refreshes, or 0 if it has not been shown.
	period time.Duration
}

func (p *pace) changedAt(at time.Duration) {
	if p.changed > p.began {
		p.spacings = append(p.spacings[max(0, len(p.spacings)+1-keptSpacings):], at-p.changed)
		p.period = p.learnPeriod()
	}
	p.changed = at
}

// learnPeriod believes a power only if its closest changes came on a beat, as a load's seldom do.
func (p *pace) learnPeriod() time.Duration {
	const beats, jitter = 3, 0.1
	sorted := slices.Sorted(slices.Values(p.spacings))
	if p.counts {
		return sorted[(len(sorted)-1)/2]
	}
	if len(sorted) >= beats && float64(sorted[beats-1]) < (1+jitter)*float64(sorted[0]) {
		return sorted[beats/2]
	}
	return 0
}

// wait is how long the next poll can be put off. Polls close in on the moment when an update is
// due, so it is placed to a small share of the period.
func (p *pace) wait(now time.Duration) time.Duration {
	still := now - p.changed
	closest := time.Duration(math.MaxInt64)
	if len(p.spacings) > 0 {
		closest = slices.Min(p.spacings)
	}
	switch {
	case closest < quickRefresh, p.period == 0 && still < quickRefresh:
		return 0
	case p.period > 0:
		fromDue := (still - p.period).Abs()
		return min(max(fromDue/3, p.period/300), closest/8, LongestWait)
	case p.counts:
		return min(still/8, LongestWait)
	}
	return min(still/50, stillWait)
}
