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

func (c *curve) trace(w Window, origin, total, floorW float64) Trace {
	t := Trace{at: []time.Duration{w.From}, joules: []float64{0}, floorW: floorW}
	for _, k := range c.knots {
		if at := duration(k.at); at > t.at[len(t.at)-1] && at < w.To {
			t.at = append(t.at, at)
			t.joules = append(t.joules, min(max(k.joules-origin, 0), total))
		}
	}
	t.at = append(t.at, w.To)
	t.joules = append(t.joules, total)
	return t
}

func (t Trace) until(at time.Duration) float64 {
	i := sort.Search(len(t.at), func(i int) bool { return t.at[i] > at })
	if i == len(t.at) {
		return t.joules[i-1]
	}
	part := float64(at-t.at[i-1]) / float64(t.at[i]-t.at[i-1])
	return t.joules[i-1] + part*(t.joules[i]-t.joules[i-1])
}

// only returns a trace that agrees with t at its ends and the marks, and is no longer.
func (t Trace) only(marks []time.Duration) Trace {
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

// then appends the trace of the window that follows t's.
func (t Trace) then(next Trace) Trace {
	soFar := t.joules[len(t.joules)-1]
	for i := 1; i < len(next.at); i++ {
		t.at = append(t.at, next.at[i])
		t.joules = append(t.joules, soFar+next.joules[i])
	}
	t.floorW = min(t.floorW, next.floorW)
	return t
}
