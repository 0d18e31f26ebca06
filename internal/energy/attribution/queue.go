package attribution

import (
	"math"
	"slices"
	"time"
)

// This file finds the waits for a place on the server, from when other requests ended.

// skipQueue starts each flight when the server had a place for it. The server is taken to have
// as many as ever decoded at once, and to fill them in the order of the first tokens.
func skipQueue(flights []Flight, step time.Duration) {
	byFirst := inOrderOf(flights, Flight.timed, Flight.first)
	byEnd := inOrderOf(flights, Flight.timed, func(f Flight) time.Duration { return f.To })
	places, ended := 1, 0
	for begun, i := range byFirst {
		// The end of a reply may be seen a little after the server has gone on to the next.
		for ended < len(byEnd) && flights[byEnd[ended]].To-step/2 <= flights[i].first() {
			ended++
		}
		places = max(places, begun+1-ended)
	}
	for n := places; n < len(byFirst); n++ {
		f := &flights[byFirst[n]]
		freed := flights[byEnd[n-places]].To
		f.From = max(f.From, min(freed, f.first()-max(step, briefestPrefill)))
	}
}

// afterLastEnd starts each flight no earlier than the last end before its first token. That is
// what let it in, on a server whose limit is not a number of places.
func afterLastEnd(flights []Flight, step time.Duration) {
	ends := make([]time.Duration, len(flights))
	for i, f := range flights {
		ends[i] = f.To
	}
	slices.Sort(ends)
	for i, f := range flights {
		before, _ := slices.BinarySearch(ends, f.first()-step)
		if f.timed() && before > 0 {
			flights[i].From = max(f.From, ends[before-1])
		}
	}
}

// keepBusy gives flights back, as far as their starts before trimming, the time in which no other
// would be left in flight: what was drawn then was drawn for them.
func keepBusy(flights []Flight, starts []time.Duration) {
	all := func(Flight) bool { return true }
	busyUntil := time.Duration(math.MinInt64)
	for _, i := range inOrderOf(flights, all, func(f Flight) time.Duration { return f.From }) {
		f := &flights[i]
		f.From = max(starts[i], min(f.From, busyUntil))
		busyUntil = max(busyUntil, f.To)
	}
}
