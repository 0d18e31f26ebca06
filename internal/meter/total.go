package meter

import (
	"context"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

const (
	// foldEvery bounds the readings that a running total is computed from.
	foldEvery = time.Minute
	// foldPatience is how long a stretch with no figure is kept, in the hope that the
	// sensor comes back and its counter bridges the gap.
	foldPatience = time.Hour
)

// A Total is a running sum of the devices' energy. From time to time it folds the readings into
// one figure, so that the recorder can forget them.
type Total struct {
	recorder *Recorder

	mu     sync.Mutex
	folded figures.Figure // the energy up to the mark
	mark   Mark
	shown  float64 // the most that has been given out
}

// StartTotal begins a sum, which runs until the recorder stops.
func (r *Recorder) StartTotal() *Total {
	t := &Total{recorder: r, folded: figures.Known(energy.Exactly(0)), mark: r.Mark()}
	r.background.Go(func() {
		for Sleep(r.running, foldEvery) == nil {
			t.fold()
		}
	})
	return t
}

func (t *Total) fold() {
	next := t.recorder.Mark()
	if t.recorder.Settle(t.recorder.running, next.At) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	part := t.between(t.mark.At, next.At)
	if part.Estimate == nil && next.At-t.mark.At <= foldPatience {
		next.Release()
		return
	}
	t.folded = t.folded.Plus(part)
	t.mark.Release()
	t.mark = next
}

// Joules is the energy since the sum began, idle included. It does not wait: the
// moment since the sensor's last update is filled in, and the value never falls.
func (t *Total) Joules() (figures.Figure, error) {
	if err := context.Cause(t.recorder.running); err != nil {
		return figures.Figure{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.folded.Plus(t.between(t.mark.At, t.recorder.Now()))
	if e := sum.Estimate; e != nil {
		t.shown = max(t.shown, e.Value)
		e.Value = t.shown
		e.High = max(e.High, t.shown)
	}
	return sum, nil
}

func (t *Total) between(from, to time.Duration) figures.Figure {
	sum := figures.Known(energy.Exactly(0))
	if to == from {
		return sum
	}
	window := journal.Window{From: from, To: &to, Cut: true}
	for i, d := range t.recorder.Measure(from, journal.Record{Window: &window}).Energy.Devices {
		// A run has no figure for a window in which nothing was drawn, but a total needs one.
		if d.TotalJ.Estimate == nil && t.recorder.DrewNothing(i, from, to) {
			d.TotalJ = figures.Known(energy.Estimate{High: t.recorder.devices[i].Traits.ResolutionJ})
		}
		sum = sum.Plus(d.TotalJ)
	}
	return sum
}
