package energy

import (
	"slices"
	"sort"
	"time"
)

// Trace is a device's energy from the start of a measured window, at each
// moment in it. It runs from zero to the window's total.
type Trace struct {
	at     []time.Duration
	joules []float64
	floorW float64
}

// FloorW is the lowest power seen, in the window or beside it.
func (t Trace) FloorW() float64 { return t.floorW }

// NewTrace takes the joules so far at some times, in order, which begin with 0 at the window's start.
func NewTrace(at []time.Duration, joules []float64, floorW float64) Trace {
	return Trace{at: at, joules: joules, floorW: floorW}
}

// Drawn is the traces' energy in a part of their window.
func Drawn(traces []Trace, w Window) (joules float64) {
	for _, t := range traces {
		joules += t.until(w.To) - t.until(w.From)
	}
	return max(joules, 0)
}

// trace cuts a window out of the curve, which stands at origin at its start and has gained total by its end.
func (c *curve) trace(w Window, origin, total, floorW float64) Trace {
	t := NewTrace([]time.Duration{w.From}, []float64{0}, floorW)
	for _, k := range c.knots {
		at := Duration(k.at)
		if at > t.at[len(t.at)-1] && at < w.To {
			t.at = append(t.at, at)
			t.joules = append(t.joules, min(max(k.joules-origin, 0), total))
		}
	}
	t.at = append(t.at, w.To)
	t.joules = append(t.joules, total)
	return t
}

// until is the joules up to a moment in the window.
func (t Trace) until(at time.Duration) float64 {
	i := sort.Search(len(t.at), func(i int) bool { return t.at[i] > at })
	if i == len(t.at) {
		return t.joules[i-1]
	}
	part := float64(at-t.at[i-1]) / float64(t.at[i]-t.at[i-1])
	return t.joules[i-1] + part*(t.joules[i]-t.joules[i-1])
}

// thinnedTo returns a trace that agrees with t at its ends and the marks, and is no longer.
func (t Trace) thinnedTo(marks []time.Duration) Trace {
	start := t.at[0]
	end := t.at[len(t.at)-1]
	from, _ := slices.BinarySearch(marks, start+1)
	to, _ := slices.BinarySearch(marks, end)
	if to-from+2 >= len(t.at) {
		return t
	}
	out := Trace{at: slices.Concat([]time.Duration{start}, marks[from:to], []time.Duration{end}), floorW: t.floorW}
	for _, at := range out.at {
		out.joules = append(out.joules, t.until(at))
	}
	return out
}

// followedBy appends the trace of the window that follows t's.
func (t Trace) followedBy(next Trace) Trace {
	soFar := t.joules[len(t.joules)-1]
	for i := 1; i < len(next.at); i++ {
		t.at = append(t.at, next.at[i])
		t.joules = append(t.joules, soFar+next.joules[i])
	}
	t.floorW = min(t.floorW, next.floorW)
	return t
}
