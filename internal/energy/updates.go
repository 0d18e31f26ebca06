package energy

import (
	"math"
	"slices"
	"time"
)

// Sample is one poll of one quantity. Polls that repeat the value may be left
// out, because Since keeps what they showed.
type Sample struct {
	Since time.Duration // when the last successful poll before this one began
	At    time.Duration // when this poll ended
	Value float64
}

// An update is a new value, first seen between since and seen (seconds).
type update struct {
	since, seen float64
	placed      float64 // the best estimate of when it appeared
	value       float64
	// offBeat says that the updates since the one before cannot be counted.
	offBeat bool
	// steppedBack says that the counter fell since the one before.
	steppedBack bool
}

// changes lists the samples that show a new value.
func changes(samples []Sample) []update {
	var updates []update
	for i := 1; i < len(samples); i++ {
		s := samples[i]
		if s.Value != samples[i-1].Value {
			since := s.Since.Seconds()
			seen := s.At.Seconds()
			updates = append(updates, update{since: since, seen: seen, placed: (since + seen) / 2, value: s.Value})
		}
	}
	return updates
}

// withoutLateReads leaves out the values of a counter that a held-up poll saw. An update may have
// passed unseen just then, and a rhythm fitted across it would be half a period out on both
// sides. The next value includes their energy.
func withoutLateReads(updates []update, period float64) []update {
	// The period was learnt with those values in it, which can only have lengthened it.
	const shortestPeriod, heldUp = 0.9, 1.5
	longest := max(shortestPeriod*period, heldUp*usualBracket(updates))
	var kept []update
	skipped := false
	for _, u := range updates {
		if u.seen-u.since > longest {
			skipped = true
			continue
		}
		u.offBeat = skipped
		skipped = false
		kept = append(kept, u)
	}
	return kept
}

// usualBracket is the seconds within which most updates are known to have come.
func usualBracket(updates []update) float64 {
	if len(updates) == 0 {
		return 0
	}
	brackets := make([]float64, len(updates))
	for i, u := range updates {
		brackets[i] = u.seen - u.since
	}
	slices.Sort(brackets)
	return brackets[len(brackets)/2]
}

// closestOf is the least spacing of some updates, or +Inf.
func closestOf(updates []update) float64 {
	closest := math.Inf(1)
	for i := 1; i < len(updates); i++ {
		closest = min(closest, updates[i].placed-updates[i-1].placed)
	}
	return closest
}

// consecutive is the spacing, in periods, below which no update was skipped.
// Polling and an exporter's own refresh stretch single spacings by over a half.
const consecutive = 1.75

// learnPeriod returns the seconds between updates, or 0 if there are too few.
// The median finds the rhythm; the mean around it removes the rounding by polls.
// Where every update shows, a spacing may be longer than the median by a poll of that many seconds.
func learnPeriod(updates []update, poll float64) float64 {
	if len(updates) < 3 {
		return 0
	}
	var spacings []float64
	for i, u := range updates[1:] {
		if !u.offBeat {
			spacings = append(spacings, u.placed-updates[i].placed)
		}
	}
	if len(spacings) < 2 {
		return 0
	}
	slices.Sort(spacings)
	median := spacings[(len(spacings)-1)/2]
	var sum, n float64
	for _, s := range spacings {
		if s <= max(consecutive*median, median+poll) {
			sum += s
			n++
		}
	}
	return sum / max(n, 1)
}

// place moves each update onto the sensor's own rhythm: a line fitted through
// its neighbours' times, which are each known only to within a poll. The fit is
// local because a sensor's clock drifts against ours.
func place(updates []update, period float64) {
	const neighbours = 5
	raw := make([]float64, len(updates))
	for i, u := range updates {
		raw[i] = u.placed
	}
	for first := 0; first < len(raw); {
		end := first + 1
		for end < len(raw) && raw[end]-raw[end-1] < consecutive*period && !updates[end].offBeat {
			end++
		}
		for i := first; i < end; i++ {
			from := max(first, i-neighbours)
			to := min(end, i+neighbours+1)
			var shift float64
			for k := from; k < to; k++ {
				shift += (raw[k] + float64(i-k)*period - raw[i]) / float64(to-from)
			}
			updates[i].placed = raw[i] + min(max(shift, -period/2), period/2)
		}
		first = end
	}
}
