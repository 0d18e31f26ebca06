package chart

import (
	"math"
	"strconv"
)

// An Axis describes a scale. Unless its ends are given, it reaches to round numbers beyond its marks.
type Axis struct {
	Label string // with the unit
	// Log is honoured, and noted in the subtitle, if the values are positive and span a decade.
	Log bool
	// Zero makes an even scale reach 0, and Whole keeps its ticks to whole numbers.
	Zero, Whole bool
	// From and To, if they differ, are its exact ends.
	From, To float64
	// Names makes it an axis of categories, at 0, 1, 2 and so on.
	Names []string
}

type extent struct {
	low, high float64
	any       bool
}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		switch {
		case !finite(v):
		case e.any:
			e.low = min(e.low, v)
			e.high = max(e.high, v)
		default:
			*e = extent{v, v, true}
		}
	}
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

type tick struct {
	value float64
	text  string
}

// A scale puts the values from low to high at the pixels from and to.
type scale struct {
	low, high, from, to float64
	log, named          bool
	// namesAbove puts each name over its row, as there is no room beside it.
	namesAbove bool
	ticks      []tick
}

func (s scale) at(v float64) float64 {
	share := (v - s.low) / (s.high - s.low)
	if s.log {
		share = math.Log(v/s.low) / math.Log(s.high/s.low)
	}
	return s.from + share*(s.to-s.from)
}

func (s scale) within(v float64) float64 { return s.at(min(max(v, s.low), s.high)) }

// fit makes a scale with about so many ticks.
func (a Axis) fit(e extent, ticks float64) scale {
	if a.Names != nil {
		s := scale{low: -0.5, high: float64(len(a.Names)) - 0.5, named: true}
		for i, name := range a.Names {
			s.ticks = append(s.ticks, tick{float64(i), name})
		}
		return s
	}
	exact := a.From < a.To
	if exact {
		e = extent{a.From, a.To, true}
	}
	if a.Log && e.low > 0 && e.high > 10*e.low {
		return logScale(e, ticks, exact)
	}
	if a.Zero && !exact {
		e.add(0)
	}
	size := math.Abs(e.high)
	if size == 0 && e.low == 0 {
		e.high = 1
	} else if e.high-e.low <= size*1e-9 {
		e.low -= size / 10
		e.high += size / 10
	}
	step := roundStep((e.high - e.low) / max(ticks, 2))
	if a.Whole {
		step = max(step, 1)
	}
	s := scale{low: e.low, high: e.high}
	if !exact {
		s.low = math.Floor(e.low/step) * step
		s.high = math.Ceil(e.high/step) * step
	}
	const slack = 1e-6 // for rounding
	for n := math.Ceil(s.low/step - slack); n <= s.high/step+slack; n++ {
		s.ticks = append(s.ticks, tick{n * step, tickText(n*step, step)})
	}
	return s
}

// roundStep is 1, 2 or 5 times a power of ten, near the step asked for.
func roundStep(step float64) float64 {
	unit := math.Pow10(int(math.Floor(math.Log10(step))))
	for _, m := range []float64{1, 2, 5} {
		if step <= 1.4*m*unit {
			return m * unit
		}
	}
	return 10 * unit
}

func logScale(e extent, ticks float64, exact bool) scale {
	s := scale{low: e.low, high: e.high, log: true}
	if !exact {
		s.low = e.low / 1.15
		s.high = e.high * 1.15
	}
	decades := math.Log10(s.high / s.low)
	multiples := []float64{1}
	if 3*decades <= 1.5*ticks {
		multiples = []float64{1, 2, 5}
	} else if decades < 2 || 2*decades <= 1.5*ticks {
		multiples = []float64{1, 3}
	}
	for power := int(math.Floor(math.Log10(s.low))); math.Pow10(power) <= s.high; power++ {
		for _, m := range multiples {
			v := m * math.Pow10(power)
			if v >= s.low && v <= s.high {
				s.ticks = append(s.ticks, tick{v, tickText(v, v)})
			}
		}
	}
	return s
}

func tickText(v, step float64) string {
	if v == 0 {
		return "0" // and never -0
	}
	if math.Abs(v) >= 1e9 || step < 1e-7 {
		return strconv.FormatFloat(v, 'g', 10, 64)
	}
	return strconv.FormatFloat(v, 'f', max(0, -int(math.Floor(math.Log10(step)+1e-9))), 64)
}
