package tally

import (
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/stats"
)

// decodedBeforeFirst is how long a request had been decoding when its first output came, as after
// reasoning that is not streamed. It takes those tokens to have had the pace of the later ones.
func decodedBeforeFirst(r journal.Request) (decoded time.Duration, known bool) {
	if r.FirstTokens < 2 {
		return 0, true
	}
	stepMS, known := interTokenGap(r)
	if !known {
		return 0, false
	}
	return time.Duration(float64(r.FirstTokens-1) * stepMS * float64(time.Millisecond)), true
}

// doubtUnstreamedTokens refuses the phases where a small change of pace would move much of prefill.
func (t *tally) doubtUnstreamedTokens() error {
	const most = 0.5 // of the time that is left to prefill
	var decoding, prefilling float64
	for _, r := range t.log.Requests.All() {
		decoded, known := decodedBeforeFirst(r)
		if r.FirstToken == nil || !known {
			continue
		}
		decoding += decoded.Seconds()
		prefilling += max(0, *r.FirstToken-decoded-r.Start-r.Lag).Seconds()
	}
	if decoding > most*prefilling {
		return errors.New("many tokens were made before the first was sent; have the server stream its reasoning, and each token as it is made")
	}
	return nil
}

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
