package estimate

import "math"

// This file says how far a size lies from those that were recorded.

// A place is a size on logarithmic axes: input, output, and the two diagonals. With those,
// long inputs and long outputs that were only recorded apart do not vouch for both at once.
type place [4]float64

func placeOf(s Size) place {
	if !s.InTokens() {
		return place{math.Log(s.Magnitude)}
	}
	i := math.Log1p(float64(s.Input))
	o := math.Log1p(float64(s.Output))
	return place{i, o, (i + o) / 2, (i - o) / 2}
}

// A cell holds the sizes that count as one: a prompt that is a token longer is no new
// evidence of the form, and would give itself away in cross-validation.
type cell [2]int

func (p place) cell() cell {
	const step = 0.1
	return cell{int(math.Floor(p[0] / step)), int(math.Floor(p[1] / step))}
}

// A span is the bounds of some places. The zero span holds none.
type span struct {
	low, high place
	any       bool
}

func (p place) span() span { return span{p, p, true} }

// with widens s by a span that holds some.
func (s span) with(o span) span {
	if !s.any {
		return o
	}
	for i := range s.low {
		s.low[i] = min(s.low[i], o.low[i])
		s.high[i] = max(s.high[i], o.high[i])
	}
	return s
}

// reach is the factor by which p lies outside, or 1 inside. blind says that it lies
// further out on some axis than the span is wide, so that the rows show no trend to follow.
func (s span) reach(p place) (factor float64, blind bool) {
	const rounding = 1e-9
	var furthest float64
	for i := range p {
		beyond := max(s.low[i]-p[i], p[i]-s.high[i])
		if beyond > rounding {
			furthest = max(furthest, beyond)
			blind = blind || beyond > s.high[i]-s.low[i]
		}
	}
	return math.Exp(furthest), blind
}
