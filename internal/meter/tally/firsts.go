package tally

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/stats"
)

// doubtFirstTokens says why the first tokens cannot have ended prefill, if so: as when a gateway
// sends something at once, or a log's times were made up.
func (t *tally) doubtFirstTokens() error {
	const (
		leastSteps = 0.5 // a first token takes a pass through the model, as each later one does
		longPause  = 4   // steps
		mostly     = 0.75
		wideSpread = 0.5 // of a logarithm
	)
	var stepsToFirst, logSteps, logPaces []float64
	var withSecond, paused float64
	for _, r := range t.log.Requests.All() {
		step, streamed := interTokenGap(r)
		if !streamed {
			continue
		}
		first, _ := firstTokenDelay(r)
		stepsToFirst = append(stepsToFirst, first/step)
		logSteps = append(logSteps, math.Log(step))
		logPaces = append(logPaces, math.Log(milliseconds(*r.LastToken-r.Start)/float64(*r.OutputTokens)))
		second, seen := secondTokenGap(r)
		if !seen || *r.OutputTokens < 3 {
			continue
		}
		withSecond++
		laterStep := milliseconds(*r.LastToken-*r.SecondToken) / float64(*r.OutputTokens-2)
		if second > longPause*laterStep && second > first {
			paused++
		}
	}
	if len(stepsToFirst) == 0 {
		return nil
	}
	const fix = "; time them at the model's own server, with nothing between"
	if stats.Summarize(stepsToFirst).P50 < leastSteps || paused > mostly*withSecond {
		return errors.New("the first tokens came before the prompts can have been read" + fix)
	}
	// Taking a true first token's time out of a reply's leaves its pace steadier.
	if stat.StdDev(logSteps, nil) > max(wideSpread, 2*stat.StdDev(logPaces, nil)) {
		return errors.New("the times of the first tokens do not fit the pace of the replies" + fix)
	}
	return nil
}
