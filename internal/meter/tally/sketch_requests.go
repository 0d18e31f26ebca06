package tally

import (
	"cmp"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/stats"
)

// mostFlights is how many requests are worth drawing one by one.
const mostFlights = 400

func (t *tally) sketchFlights(s *sketch.Sketch, spans []energy.Window, timelines []*sketch.Timeline) {
	for _, line := range timelines {
		line.InFlight = map[sketch.Outcome][]float64{}
	}
	few := t.log.Requests.Len()+t.log.Unmeasured.Len() <= mostFlights
	for _, table := range []*runlog.Requests{&t.log.Unmeasured, &t.log.Requests} {
		for _, r := range table.All() {
			outcome := sketch.NotSucceeded
			end := t.endOf(r)
			if table == &t.log.Unmeasured {
				outcome = sketch.NotMeasured
			} else if r.OK() {
				outcome = sketch.Succeeded
			}
			if few {
				s.Flights = append(s.Flights, sketch.Flight{Start: t.since(r.Start), FirstToken: t.since(*cmp.Or(r.FirstToken, &r.Start)), End: t.since(end), Outcome: outcome})
			}
			for i, line := range timelines {
				from := stepOf(r.Start, spans[i], powerSteps)
				to := stepOf(end, spans[i], powerSteps)
				if from < to && line.InFlight[outcome] == nil {
					line.InFlight[outcome] = make([]float64, powerSteps)
				}
				for step, counts := int(from), line.InFlight[outcome]; from < to && float64(step) < to; step++ {
					counts[step] += min(to, float64(step+1)) - max(from, float64(step))
				}
			}
		}
	}
}

// sketchLatency counts the same requests as the result's percentiles do.
func (t *tally) sketchLatency(s *sketch.Sketch) {
	l := t.res.LatencyMS
	timed := t.timedRequests()
	s.RequestMS = emptyHistogram(l.Request)
	s.TTFTMS = emptyHistogram(l.TTFT)
	s.ITLMS = emptyHistogram(l.ITL)
	count := func(h *sketch.Histogram, ms float64) {
		if h != nil {
			bin, _ := slices.BinarySearch(h.Edges[1:len(h.Counts)], ms)
			h.Counts[bin]++
		}
	}
	for _, r := range t.log.Requests.All() {
		if !r.OK() || !timed(r) {
			continue
		}
		ms, _ := latency(r)
		count(s.RequestMS, ms)
		if ms, ok := firstTokenDelay(r); ok {
			count(s.TTFTMS, ms)
		}
		if ms, ok := interTokenGap(r); ok {
			count(s.ITLMS, ms)
		}
	}
}

func emptyHistogram(s *stats.Summary) *sketch.Histogram {
	if s == nil {
		return nil
	}
	// On an even scale, a tail this many times the median would leave the rest in one bin.
	const longTail = 10
	bins := min(max(int(2*math.Sqrt(float64(s.Count))), 8), 40)
	h := &sketch.Histogram{Counts: make([]int, bins), Log: s.Min > 0 && s.Max > longTail*s.P50}
	low, high := s.Min, s.Max
	if high-low < 1e-3 {
		low = max(0, low-0.5)
		high += 0.5
	}
	for i := range bins + 1 {
		share := float64(i) / float64(bins)
		h.Edges = append(h.Edges, low+share*(high-low))
		if h.Log {
			h.Edges[i] = low * math.Pow(high/low, share)
		}
	}
	return h
}

// sized gives each known length of the successful requests that were charged for all of
// their time: the input's as side 0, and the output's as 1.
func (t *tally) sized(each func(side int, r sketch.Sized)) {
	for i, r := range t.log.Requests.All() {
		if t.window == nil || i >= len(t.run.Charges) {
			return
		}
		joules := t.run.Charges[i].TotalJ
		for side, n := range [...]*int{r.InputTokens, r.OutputTokens} {
			if n != nil && r.OK() && !math.IsNaN(joules) && r.Start >= t.window.From && *r.End <= t.window.To {
				each(side, sketch.Sized{Tokens: *n, Joules: joules})
			}
		}
	}
}

// sketchSizes keeps the costliest request in each cell of a grid, so no outlier is lost.
func (t *tally) sketchSizes(s *sketch.Sketch) {
	const columns, rows = 140, 80
	least := [2]int{math.MaxInt, math.MaxInt}
	most := [2]int{}
	costliest := math.SmallestNonzeroFloat64
	t.sized(func(side int, r sketch.Sized) {
		least[side] = min(least[side], r.Tokens)
		most[side] = max(most[side], r.Tokens)
		costliest = max(costliest, r.Joules)
	})
	var kept [2][]sketch.Sized
	places := map[[3]int]int{}
	t.sized(func(side int, r sketch.Sized) {
		cell := [3]int{side, int(columns * float64(r.Tokens-least[side]) / float64(max(most[side]-least[side], 1))), int(rows * (r.Joules / costliest))}
		i, taken := places[cell]
		if !taken {
			places[cell] = len(kept[side])
			kept[side] = append(kept[side], r)
		} else if r.Joules > kept[side][i].Joules {
			kept[side][i] = r
		}
	})
	s.ByInput = kept[0]
	s.ByOutput = kept[1]
}
