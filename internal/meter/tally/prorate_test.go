package tally

import (
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

func TestTheIntervalHoldsWhatTokenTimesWouldHaveShown(t *testing.T) {
	perToken := func(streamed bool) (value, low, high float64) {
		log := example()
		log.Header.Method = journal.Method{Kind: journal.Windowed, FromSeconds: 0, ToSeconds: 6.5}
		if !streamed {
			log.Requests[1].FirstToken, log.Requests[1].LastToken = nil, nil
		}
		e := compute(t, log).Result.Energy.JPerOutputToken.Estimate
		return e.Value, e.Low, e.High
	}
	truth, _, _ := perToken(true)
	value, low, high := perToken(false)
	if value > 0.9*truth {
		t.Fatalf("spreading the tokens evenly gives %g for %g, so this tries nothing", value, truth)
	}
	if truth > high {
		t.Errorf("%g to %g misses %g", low, high, truth)
	}
}
