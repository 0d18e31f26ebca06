package energy

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// withGap adds a stretch without readings, joined to the last if the two meet. A gap in
// power readings is filled in by many short steps.
func withGap(gaps []Window, next Window) []Window {
	const rounding = time.Microsecond
	n := len(gaps)
	switch {
	case next.To <= next.From:
		return gaps
	case n > 0 && next.From <= gaps[n-1].To+rounding && next.To >= gaps[n-1].From-rounding:
		gaps[n-1] = Window{min(next.From, gaps[n-1].From), max(next.To, gaps[n-1].To)}
		return gaps
	}
	return append(gaps, next)
}

// Joined orders stretches, and joins those that meet.
func Joined(stretches []Window) (joined []Window) {
	slices.SortFunc(stretches, func(a, b Window) int { return cmp.Compare(a.From, b.From) })
	for _, w := range stretches {
		joined = withGap(joined, w)
	}
	return joined
}

// longGaps orders and joins gaps, and leaves out the short ones.
func longGaps(gaps []Window) []Window {
	return slices.DeleteFunc(Joined(gaps), func(gap Window) bool { return gap.Seconds() <= LongGap })
}

// Misses reports whether so much of w lies in gaps that its own energy would be a guess.
func (m Measurement) Misses(w Window) bool {
	var blind time.Duration
	first := sort.Search(len(m.Gaps), func(i int) bool { return m.Gaps[i].To > w.From })
	for _, gap := range m.Gaps[first:] {
		if gap.From >= w.To {
			break
		}
		blind += min(gap.To, w.To) - max(gap.From, w.From)
	}
	return blind.Seconds() > maxBlindShare*w.Seconds()
}
