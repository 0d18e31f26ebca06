//go:build linux && cgo

package nvml

import (
	"context"
	"time"

	"github.com/wattmark/wattmark/internal/sensor"
)

// This file finds out whether a card's counter loses energy when it is read. On an RTX 4090 each
// read of it, or of instant power, cost it 10 ms of energy, and reads of plain power cost nothing
// (VeiledTee/agent-energy-profiler, docs/NVML_COUNTER_VALIDATION.md).
//
// The trial polls so fast that such a counter keeps under a fifth of its rate, which shows at idle
// and through noise. A sound one keeps up with power, and is passed within three updates.

const (
	trialGap = 5 * time.Millisecond
	// trialLeadIn lets the updates that describe the time before the polling go by.
	trialLeadIn = 80 * time.Millisecond
	// oneUpdate is a little under the time between two updates of most cards.
	oneUpdate     = 80 * time.Millisecond
	longestPolled = 700 * time.Millisecond
	unreadTime    = 800 * time.Millisecond
	trialRounds   = 3
	// agreement allows for the 2 to 4 % by which an unread counter differs from power, and for timing.
	agreement = 0.1
)

// An update is a value of the counter, which appeared between two times, and the power beside it.
type update struct {
	since, seen   time.Time
	joules, watts float64
}

// A rate is the least and the most watts that a counter can have run at.
type rate struct{ low, high float64 }

func rateBetween(a, b update) rate {
	joules := max(b.joules-a.joules, 0)
	return rate{
		low:  joules / b.seen.Sub(a.since).Seconds(),
		high: joules / max(b.since.Sub(a.seen), trialGap).Seconds(),
	}
}

// A polled is what a stretch of fast polling showed.
type polled struct {
	first, last update
	keepsUp     bool
	// These leave out the lead-in.
	rate                  rate
	countedJ, integratedJ float64
}

// pollFast reads a card until its counter has kept up with its power, or has plainly not.
func pollFast(ctx context.Context, read func() sensor.Reading) (p polled, answered bool) {
	began := time.Now()
	var previous, from update
	for time.Since(began) < longestPolled {
		asked := time.Now()
		r := read()
		if r.Joules == nil || ctx.Err() != nil {
			return p, false
		}
		u := update{since: previous.since, seen: time.Now(), joules: *r.Joules}
		if r.Watts != nil {
			u.watts = *r.Watts
		}
		changed := !previous.since.IsZero() && u.joules != previous.joules
		previous = update{since: asked, joules: u.joules}
		time.Sleep(trialGap)
		if !changed {
			continue
		}
		if p.first.seen.IsZero() {
			p.first = u
		}
		if !from.seen.IsZero() {
			p.integratedJ += (p.last.watts + u.watts) / 2 * u.seen.Sub(p.last.seen).Seconds()
		} else if u.since.Sub(began) >= trialLeadIn {
			from = u
		}
		p.last = u
		span := u.seen.Sub(from.seen)
		if from.seen.IsZero() || span < oneUpdate {
			continue
		}
		p.rate = rateBetween(from, u)
		p.countedJ = u.joules - from.joules
		watts := p.integratedJ / span.Seconds()
		// A counter that runs high over one update may have caught a burst that power missed.
		settled := p.rate.low < (1+agreement)*watts || span > 3*oneUpdate
		p.keepsUp = settled && watts > 0 && p.rate.low > (1-agreement)*watts
		if p.keepsUp || p.rate.high < min(from.watts, u.watts)/2 {
			break
		}
	}
	if p.first.seen.IsZero() {
		p.first = update{since: began, seen: began, joules: previous.joules}
		p.last = update{since: previous.since, seen: previous.since, joules: previous.joules}
	}
	return p, true
}

// A loss is the evidence against a counter, in watts.
type loss struct{ polledW, unreadW float64 }

// tryCounter returns nil only if polling was shown to do no harm, or the card does not answer.
// A counter that falls behind power is compared with itself, unread between two polled stretches.
func tryCounter(ctx context.Context, read func() sensor.Reading) *loss {
	const plainly = 1.5
	var found *loss
	before, answered := pollFast(ctx, read)
	countedJ, integratedJ := before.countedJ, before.integratedJ
	for range trialRounds {
		if !answered || before.keepsUp {
			return nil
		}
		time.Sleep(unreadTime)
		var after polled
		after, answered = pollFast(ctx, read)
		unread := rateBetween(before.last, after.first)
		makesNoDifference := unread.high < (1+agreement)*min(before.rate.low, after.rate.low)
		// Slow calls leave each stretch's time in doubt, which averages out.
		countedJ += after.countedJ
		integratedJ += after.integratedJ
		keepsUpInAll := integratedJ > 0 && countedJ > (1-agreement)*integratedJ
		if !answered || after.keepsUp || keepsUpInAll || makesNoDifference {
			return nil
		}
		found = &loss{polledW: after.rate.high, unreadW: unread.low}
		if unread.low >= plainly*max(before.rate.high, after.rate.high) {
			break
		}
		before = after
	}
	return found
}
