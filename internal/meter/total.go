package meter

import (
	"context"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

const (
	// foldEvery bounds the readings that a running total is computed from.
	foldEvery = time.Minute
	// foldPatience is how long a stretch with no figure is kept, in the hope that the
	// sensor comes back and its counter bridges the gap.
	foldPatience = time.Hour
)

// A total is the energy up to a mark, so that the readings before that can go.
type total struct {
	mu     sync.Mutex
	joules result.Figure
	mark   Mark
	shown  float64 // the most that has been given out
}

func (l *Live) startTotal() {
	l.total.joules, l.total.mark = result.Known(energy.Exactly(0)), l.Mark()
	l.tidying.Go(func() {
		for Sleep(l.open, foldEvery) == nil {
			l.fold()
			l.history.forget(l.Now())
		}
	})
}

func (l *Live) fold() {
	t, next := &l.total, l.Mark()
	if l.Settle(l.open, next.At) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if part := l.since(t.mark.At, next.At); part.Estimate != nil || next.At-t.mark.At > foldPatience {
		t.joules, t.mark, next = t.joules.Plus(part), next, t.mark
	}
	next.Release()
}

// Total is the energy since the meter was opened, idle included. It does not wait: the
// moment since the sensor's last update is filled in, and the value never falls.
func (l *Live) Total() (result.Figure, error) {
	if err := context.Cause(l.open); err != nil {
		return result.Figure{}, err
	}
	t := &l.total
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.joules.Plus(l.since(t.mark.At, l.Now()))
	if e := sum.Estimate; e != nil {
		t.shown = max(t.shown, e.Value)
		e.Value = t.shown
		e.High = max(e.High, t.shown)
	}
	return sum, nil
}

// since is the energy between two moments.
func (l *Live) since(from, to time.Duration) result.Figure {
	sum := result.Known(energy.Exactly(0))
	if to == from {
		return sum
	}
	for i, d := range l.compute(from, journal.Record{Window: &journal.Window{From: from, To: &to, Cut: true}}).Energy.Devices {
		// A run has no figure for a window in which nothing was drawn, but a total needs one.
		if d.TotalJ.Estimate == nil && l.drewNothing(i, from, to) {
			d.TotalJ = result.Known(energy.Estimate{High: l.devices[i].Traits.ResolutionJ})
		}
		sum = sum.Plus(d.TotalJ)
	}
	return sum
}

// drewNothing is true of a counter that is worked out on each poll, still answers, and has
// not moved. Any other that stands still is stuck.
func (l *Live) drewNothing(device int, from, to time.Duration) bool {
	var before, last journal.Reading
	_ = l.history.log(from).Readings.Each(func(r journal.Reading) error { // they are in memory
		if r.Device == device && last.At < to {
			last = r
			if r.At <= from {
				before = r
			}
		}
		return nil
	})
	return l.devices[device].Traits.Current && before.Joules != nil && same(before.Joules, last.Joules) && to-last.At < deadAfter
}
