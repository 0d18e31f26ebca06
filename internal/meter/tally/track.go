package tally

import (
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
)

// A track keeps the lowest, mean and highest of a quantity in each step of a span.
type track struct {
	span                energy.Window
	low, high, sum, had []float64 // had is the share of the step that sum covers
	peak                float64
	peakAt              time.Duration
}

func newTrack(span energy.Window, steps int) *track {
	return &track{
		span: span, peak: math.Inf(-1), sum: make([]float64, steps), had: make([]float64, steps),
		low: slices.Repeat([]float64{math.Inf(1)}, steps), high: slices.Repeat([]float64{math.Inf(-1)}, steps),
	}
}

// stepOf places a time among so many steps of a span.
func stepOf(at time.Duration, span energy.Window, steps int) float64 {
	return float64(min(max(at, span.From), span.To)-span.From) / float64(span.To-span.From) * float64(steps)
}

// hold records a value that lasted for w, which may be an instant.
func (t *track) hold(w energy.Window, value float64) {
	if w.To < t.span.From || w.From > t.span.To {
		return
	}
	if value > t.peak {
		t.peak = value
		t.peakAt = max(w.From, t.span.From)
	}
	from := stepOf(w.From, t.span, len(t.sum))
	to := stepOf(w.To, t.span, len(t.sum))
	first := min(int(from), len(t.sum)-1)
	for i := first; i == first || float64(i) < to; i++ {
		share := min(to, float64(i+1)) - max(from, float64(i))
		t.low[i] = min(t.low[i], value)
		t.high[i] = max(t.high[i], value)
		t.sum[i] += share * value
		t.had[i] += share
	}
}

func (t *track) close(device int, origin time.Duration) sketch.Track {
	for i := range t.sum {
		switch {
		case t.had[i] > 0:
			t.sum[i] /= t.had[i]
		case t.low[i] <= t.high[i]:
			t.sum[i] = (t.low[i] + t.high[i]) / 2
		default:
			t.low[i] = math.NaN()
			t.sum[i] = math.NaN()
			t.high[i] = math.NaN()
		}
	}
	if math.IsInf(t.peak, -1) {
		t.peak = math.NaN()
	}
	return sketch.Track{Device: device, Low: t.low, Mean: t.sum, High: t.high, Peak: t.peak, PeakS: (t.peakAt - origin).Seconds()}
}

// A holder makes each reading last until the next, unless that is longer in coming than longest.
type holder struct {
	longest, at time.Duration
	value       float64
	started     bool
}

func (h *holder) add(at time.Duration, value float64, tracks ...*track) {
	for _, t := range tracks {
		if h.started && at > h.at && at-h.at <= h.longest {
			t.hold(energy.Window{From: h.at, To: at}, h.value)
		}
		t.hold(energy.Window{From: at, To: at}, value)
	}
	h.at = at
	h.value = value
	h.started = true
}
