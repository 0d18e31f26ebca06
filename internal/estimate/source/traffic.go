package source

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
)

// This file takes from a result when its requests ran, and what the devices drew meanwhile.

var errNotKept = errors.New("traces will not be predicted from this run")

// trafficOf takes a run that has an energy above idle. Of a long one it keeps the start.
func trafficOf(run *result.Run, ofModel func(journal.Request) bool) (*estimate.Run, error) {
	flights, err := flightsOf(run, ofModel)
	if err != nil {
		return nil, err
	}
	seconds := *run.Result.Window.Seconds
	if len(flights) > mostFromRun && flights[mostFromRun].StartS > 0 {
		seconds = min(seconds, flights[mostFromRun].StartS)
		flights = flights[:mostFromRun]
	}
	const mostSteps = 600
	steps := int(min(max(seconds, 1), mostSteps))
	idleW := *run.Result.Energy.IdleW.Estimate
	above := *run.Result.Energy.AboveIdleJ.Estimate
	traffic := &estimate.Run{
		IdleW:      rounded(idleW.Value, 3),
		IdleErrorW: rounded(halfWidth(idleW), 3),
		Error:      rounded(halfWidth(above)/max(above.Value, 1e-3), 4),
		StepS:      rounded(seconds/float64(steps), 6),
		Requests:   flights,
	}
	plan := tally.PlanOf(run.Log)
	plan.Window = &energy.Window{From: run.Origin, To: run.Origin + energy.Duration(*run.Result.Window.Seconds)}
	for i := range steps + 1 {
		plan.Marks = append(plan.Marks, run.Origin+energy.Duration(seconds*float64(i)/float64(steps)))
	}
	measured, err := draw.Measure(&run.Log.Sensed, plan)
	if err != nil {
		return nil, err
	}
	if measured.Energy.TotalJ.Estimate == nil {
		return nil, fmt.Errorf("%w, as its folder keeps no readings that give an energy", errNotKept)
	}
	var traces []energy.Trace
	for _, outcome := range measured.Outcomes {
		traces = append(traces, outcome.Trace)
	}
	// The result's own total stands, whichever method it was computed by.
	scale := run.Result.Energy.TotalJ.Estimate.Value / cmp.Or(energy.Drawn(traces, *plan.Window), 1)
	for i := range steps {
		step := energy.Window{From: plan.Marks[i], To: plan.Marks[i+1]}
		watts := scale * energy.Drawn(traces, step) / step.Seconds()
		traffic.AboveIdleW = append(traffic.AboveIdleW, rounded(watts-idleW.Value, 3))
	}
	return traffic, nil
}

// flightsOf lists the good requests by their start. The others' work would be charged to them, so
// those must be few.
func flightsOf(run *result.Run, ofModel func(journal.Request) bool) ([]estimate.Flight, error) {
	const mostLeftOut = 0.05
	windowEnd := run.Origin + energy.Duration(*run.Result.Window.Seconds)
	var flights []estimate.Flight
	var kept, leftOut float64
	for _, r := range run.Log.Requests.All() {
		sent := r.Start + r.Lag
		latency := *cmp.Or(r.End, &windowEnd) - sent
		counted := r.InputTokens != nil && r.OutputTokens != nil
		if !r.OK() || result.Cold(r) || !counted || !ofModel(r) || latency < time.Microsecond {
			leftOut += max(latency.Seconds(), 0)
			continue
		}
		kept += latency.Seconds()
		f := estimate.Flight{
			StartS:   rounded((sent - run.Origin).Seconds(), 6),
			LatencyS: rounded(latency.Seconds(), 6),
			Input:    int32(max(0, *r.InputTokens-*cmp.Or(r.CachedTokens, new(0)))),
			Output:   int32(*r.OutputTokens),
		}
		if streamed(r) {
			f.TTFTS = min(max(rounded((*r.FirstToken-sent).Seconds(), 6), 0), f.LatencyS)
		}
		flights = append(flights, f)
	}
	if kept == 0 || leftOut > mostLeftOut*kept {
		return nil, fmt.Errorf("%w, as too many of its requests failed, were cold or uncounted, or went to another model", errNotKept)
	}
	estimate.SortByStart(flights)
	return flights, nil
}

// streamed reports whether a reply's first event marks the start of its decoding. It does not
// behind a proxy that buffers, or after reasoning that is not sent.
func streamed(r journal.Request) bool {
	if r.FirstToken == nil || r.LastToken == nil {
		return false
	}
	return *r.OutputTokens <= 1 || *r.LastToken > *r.FirstToken && r.FirstTokens <= 1+*r.OutputTokens/10
}

func halfWidth(e energy.Estimate) float64 { return max(e.High-e.Value, e.Value-e.Low) }

// rounded keeps the profile file short.
func rounded(v float64, decimals int) float64 {
	unit := math.Pow10(decimals)
	return math.Round(v*unit) / unit
}
