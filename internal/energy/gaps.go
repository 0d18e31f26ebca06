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

// longGaps orders and joins gaps, and leaves out the short ones.
func longGaps(gaps []Window) (long []Window) {
	slices.SortFunc(gaps, func(a, b Window) int { return cmp.Compare(a.From, b.From) })
	for _, gap := range gaps {
		long = withGap(long, gap)
	}
	return slices.DeleteFunc(long, func(gap Window) bool { return gap.Seconds() <= LongGap })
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
