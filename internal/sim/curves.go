package sim

import (
	"math"
	"time"
)

// The decode curves are fitted to Llama 3.1 8B on one H100, at batches of 8 to 512,
// in the ML.ENERGY Leaderboard's measurements. Those say nothing of idling or of
// prefill, so the figures for these two are plausible and no more.
const (
	idleW       = 75.0
	saturatedW  = 690.0
	powerLimitW = 700.0

	maxBatch         = 512
	prefillPerToken  = 30 * time.Microsecond
	maxPrefillTokens = 2048 // in one step
)

// decodeStep is the time to give every request in a batch one token.
func decodeStep(batch int) time.Duration {
	return 6700*time.Microsecond + time.Duration(batch)*77*time.Microsecond
}

// decodeW is the power while doing so. It saturates as the batch grows.
func decodeW(batch int) float64 { return saturatedW - 235*math.Exp(-float64(batch)/57) }

// A tailStep is the power above idle from some time after the work ends.
type tailStep struct {
	after  time.Duration
	extraW float64
}

// tail follows an RTX 3090's log: some 25 W high for 1.8 s, then nearly back.
func tail() []tailStep {
	return []tailStep{{0, 27}, {400 * time.Millisecond, 23}, {1800 * time.Millisecond, 3}, {2800 * time.Millisecond, 0}}
}
