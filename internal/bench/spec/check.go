package spec

import (
	"fmt"
	"strconv"
)

// The limits on a run. They are far past any real use, and stop a slip of the
// keyboard from exhausting memory.
const (
	maxTokens      = 10_000_000
	maxConcurrency = 100_000
	maxRequests    = 100_000_000
	maxRate        = 1_000_000
	minRate        = 0.0001
	maxSeconds     = 7 * 24 * 3600
	maxBatch       = 10_000
	maxCycles      = 1000
	maxRuns        = 1_000_000
)

type bound struct {
	flag             string
	value, low, high float64
}

func check(bounds ...bound) error {
	for _, b := range bounds {
		inRange := b.value >= b.low && b.value <= b.high
		if !inRange { // false for NaN too
			return fmt.Errorf("%s is %s; give a value from %s to %s", b.flag, plain(b.value), plain(b.low), plain(b.high))
		}
	}
	return nil
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
