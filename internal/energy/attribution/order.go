package attribution

import (
	"cmp"
	"math/bits"
	"slices"
	"time"
)

// numberByTime fills order with its own indices, sorted by their times and then by themselves.
// It sorts them into short stretches of time first, which leaves few to compare among millions.
func numberByTime(order []uint32, at func(uint32) time.Duration) {
	const perStretch = 4 // on average, at least
	if len(order) == 0 {
		return
	}
	count := uint32(len(order))
	earliest, latest := at(0), at(0)
	for i := range count {
		when := at(i)
		earliest = min(earliest, when)
		latest = max(latest, when)
	}
	stretches := 1 + count/perStretch
	shift := bits.Len64(uint64(latest-earliest) / uint64(stretches))
	stretchOf := func(i uint32) uint64 { return uint64(at(i)-earliest) >> shift }

	// next is where each stretch's next index goes: its start at first, and at last its end.
	next := make([]uint32, (uint64(latest-earliest)>>shift)+2)
	for i := range count {
		next[stretchOf(i)+1]++
	}
	for s := 1; s < len(next); s++ {
		next[s] += next[s-1]
	}
	for i := range count {
		s := stretchOf(i)
		order[next[s]] = i
		next[s]++
	}
	var start uint32
	for _, end := range next {
		slices.SortFunc(order[start:end], func(a, b uint32) int { return cmp.Or(cmp.Compare(at(a), at(b)), cmp.Compare(a, b)) })
		start = end
	}
}
