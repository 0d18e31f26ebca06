package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/stats"
)

// This file recovers the devices of a log that does not say whose each row is.
// nvidia-smi writes a row for each card within a few milliseconds, and then pauses.

const (
	mostInRound = 32
	// slowestInRound is more than nvidia-smi takes from one card to the next.
	slowestInRound = 60 * time.Millisecond
)

// A rhythm is how rows take turns.
type rhythm struct {
	devices int
	pause   time.Duration // the least between two rounds; 0 if none is seen
}

// errInTurn refuses rows whose devices cannot be counted. hint may give a likely number.
func errInTurn(hint string) error {
	return notice.Errorf("its rows may be those of several devices in turn%s", hint).Fix("give their number with %s, 1 if there is only one", runsetting.DeviceCount)
}

// findRhythm looks at a log's first rows. given is the user's count, or 0.
func findRhythm(rows []entry, given int, gpus bool) (rhythm, error) {
	gaps := make([]float64, max(len(rows)-1, 0))
	for i := range gaps {
		gaps[i] = float64((rows[i+1].at - rows[i].at).Abs())
	}
	if len(gaps) < 3 {
		return rhythm{devices: max(given, 1)}, nil
	}
	// Even with mostInRound devices, the pauses are three gaps in a hundred.
	pause := slices.Sorted(slices.Values(gaps))[len(gaps)*39/40] / 2
	sizes := map[int]int{} // how many rounds have each size
	size := 1
	var within []float64
	for _, gap := range append(gaps, math.Inf(1)) {
		if gap > pause {
			sizes[size]++
			size = 1
		} else {
			within = append(within, gap)
			size++
		}
	}
	usual := 1
	rounds := len(rows) - len(within)
	for size, n := range sizes {
		if n > sizes[usual] || n == sizes[usual] && size > usual {
			usual = size
		}
	}
	inner := stats.Summarize(within)
	bunched := len(rows) >= 3*rounds/2 && inner != nil && inner.P50 < pause/2 && inner.P50 <= float64(slowestInRound)
	// The first and last rounds may be cut short.
	regular := bunched && usual > 1 && usual <= mostInRound && sizes[usual] >= max(2, (rounds-2)*4/5)
	wholeSeconds := !slices.ContainsFunc(rows, func(e entry) bool { return (e.at-rows[0].at)%time.Second != 0 })

	spacing := time.Duration(stats.Summarize(gaps).P50)
	turns := turnsByValue(rows, spacing, gpus)
	switch {
	case regular && (given == usual || given == 0 && gpus && (!wholeSeconds || turns == usual)):
		return rhythm{usual, time.Duration(pause)}, nil
	case regular && given > 0 && gpus && !wholeSeconds:
		return rhythm{}, notice.Errorf("%s is %d, but its rows come in rounds of %d", runsetting.DeviceCount, given, usual).Fix("correct that")
	case given > 0:
		return rhythm{devices: given}, nil
	case regular && !wholeSeconds || regular && usual < mostInRound/2 || turns > 0:
		return rhythm{}, errInTurn(fmt.Sprintf(" (it looks like %d)", cmp.Or(turns, usual)))
	case bunched && gpus:
		return rhythm{}, errInTurn("")
	}
	return rhythm{devices: 1, pause: min(spacing/2, slowestInRound)}, nil
}

// turnsByValue is the least k for which rows are much more like the row k above them
// than the one just above, or 0. One sensor changes little from row to row.
func turnsByValue(rows []entry, spacing time.Duration, gpus bool) int {
	difference := func(k int) (median float64) {
		var all []float64
		for i := k; i < len(rows); i++ {
			a := rows[i].values[0].watts
			b := rows[i-k].values[0].watts
			if a != nil && b != nil && *a+*b > 0 {
				all = append(all, math.Abs(*a-*b)/max(*a, *b))
			}
		}
		if len(all) == 0 {
			return math.NaN()
		}
		return stats.Summarize(all).P50
	}
	noticeable := 0.02 // idle cards of one model differ by more
	if spacing > slowestInRound || !gpus {
		noticeable = 0.1
	}
	next := difference(1)
	for k := 2; k <= min(mostInRound/2, len(rows)/3); k++ {
		d := difference(k)
		moreAlike := next > noticeable && d < next/3
		// Read faster than it updates, a sensor repeats itself, however alike the cards are.
		repeats := gpus && spacing <= slowestInRound/2 && next > 0.001 && d == 0
		if moreAlike || repeats {
			return k
		}
	}
	return 0
}
