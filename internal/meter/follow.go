package meter

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file is for a caller that follows a Live with requests of its own, for as long as it likes.

// Zero is when the meter's clock began.
func (l *Live) Zero() time.Time { return l.zero }

// Opening is what a journal must say of the sensors before their records.
func (l *Live) Opening() []journal.Record {
	return slices.DeleteFunc(slices.Clone(l.history.opening), func(r journal.Record) bool { return r.Header != nil })
}

// Keep holds on to the readings from a time that is still held, until release is called.
func (l *Live) Keep(from time.Duration) (release func()) { return l.history.want(from) }

// Silence is the longest that any device has gone without answering, if only with an old reading.
func (l *Live) Silence() (longest time.Duration) {
	l.sampler.mu.Lock()
	defer l.sampler.mu.Unlock()
	for _, t := range l.sampler.tracks {
		longest = max(longest, l.Now()-t.lastPoll)
	}
	return longest
}

// Records is those of the sensors between two recent times.
func (l *Live) Records(from, to time.Duration) (records []journal.Record) {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	for _, s := range l.history.since(from) {
		if s.at < to {
			records = append(records, s.Record)
		}
	}
	return records
}

// IdleIn is each device's power in a quiet span, or nil if one's is not known or not steady.
func (l *Live) IdleIn(span journal.Span) (idle []journal.Idle) {
	res := l.compute(span.From, journal.Record{Baseline: &span})
	if res.Warnings.Has(notice.BaselineUnsteady) {
		return nil
	}
	for _, d := range res.Energy.Devices {
		if d.IdleW.Estimate == nil {
			return nil
		}
		idle = append(idle, journal.Idle{Device: d.ID, Watts: *d.IdleW.Estimate})
	}
	return idle
}

// Part splits a settled window's energy, from since on, between requests that all overlap it.
func (l *Live) Part(w journal.Window, since time.Duration, requests journal.Requests, idle []journal.Idle) (*tally.Part, error) {
	log := l.history.log(w.From, journal.Record{Window: &w})
	log.Header.Facts.PassingTraffic = true
	log.Requests = requests
	log.Idle = idle
	log.States = nil
	part, null, err := tally.ComputePart(log, since)
	if len(null) < len(l.devices) || slices.ContainsFunc(null, func(i int) bool { return !l.drewNothing(i, w.From, *w.To) }) {
		return part, err
	}
	part = &tally.Part{Until: *w.To, Basis: l.devices[0].Basis, SplitBasis: l.devices[0].Basis.Weaker(sensor.Modelled), Seconds: make([]float64, requests.Len())}
	part.Charges = slices.Repeat([]result.Charge{{PrefillJ: math.NaN()}}, requests.Len())
	return part, nil
}
