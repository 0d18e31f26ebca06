package attribution

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// Work is the flights on some devices. It learns from all of its window, and can split any part of it.
type Work struct {
	drawing       Drawing
	served        service
	withoutPhases error
}

// WorkOf takes what Of does.
func WorkOf(d Drawing, flights []Flight, withoutPhases error) *Work {
	return &Work{d, d.serviceOf(flights, withoutPhases), withoutPhases}
}

// Split shares out a part of the window. Its Prefill is the whole's.
func (w *Work) Split(part energy.Window) Split {
	return w.drawing.split(w.served, w.withoutPhases, part)
}

// LongestWait is how long a good place for a cut is waited for, with sensors of that blur.
func LongestWait(blur time.Duration) time.Duration { return min(20*blur, 2*time.Minute) }

// NextPart is the stretch of a drawing from since to the latest time at which a further part could
// begin, for works on its devices that go on. It may be empty.
func NextPart(all Drawing, works []*Work, since time.Duration) energy.Window {
	// A cut in one of these would misplace energy.
	var edges, gaps []energy.Window
	for _, gap := range all.Gaps {
		gaps = append(gaps, energy.Window{From: gap.From - all.Blur, To: gap.To + all.Blur})
	}
	for _, w := range works {
		d := w.drawing
		for _, p := range d.pauses(w.served.timetable) {
			for _, edge := range []time.Duration{p.From, p.To} {
				if edge > d.From {
					edges = append(edges, energy.Window{From: edge - d.Blur, To: edge + d.Blur})
				}
			}
		}
	}
	cut := latestOutside(all.To-all.Blur, slices.Concat(edges, gaps))
	if cut <= since && all.To-since > LongestWait(all.Blur) {
		cut = latestOutside(all.To-all.Blur, gaps)
	}
	return energy.Window{From: since, To: max(cut, since)}
}

// latestOutside is the latest time, up to at, that is inside none of the windows.
func latestOutside(at time.Duration, windows []energy.Window) time.Duration {
	slices.SortFunc(windows, func(a, b energy.Window) int { return cmp.Compare(b.From, a.From) })
	for _, w := range windows {
		if w.From < at && at < w.To {
			at = w.From
		}
	}
	return at
}
