package page

import (
	"cmp"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/view/chart"
)

func outcomeKeys() [3]chart.Key {
	return [...]chart.Key{
		sketch.Succeeded:    {Name: "succeeded", Color: chart.Green},
		sketch.NotSucceeded: {Name: "failed or cut off", Color: chart.Red},
		sketch.NotMeasured:  {Name: "not measured", Color: chart.Muted},
	}
}

// flights draws each request as a bar if they can be told apart, and else counts them.
func (r Run) flights(c clock, line *sketch.Timeline) (p chart.Panel, keys []chart.Key) {
	p, keys = c.lanes(r.Sketch.Flights)
	if keys != nil {
		return p, keys
	}
	p = chart.Panel{Height: 116, Y: chart.Axis{Label: "Requests in flight", Zero: true}}
	for outcome, key := range outcomeKeys() {
		key.Name += ", mean"
		if counts := line.InFlight[sketch.Outcome(outcome)]; counts != nil {
			p.Marks = append(p.Marks, chart.Line{Points: c.points(counts), Color: key.Color})
			keys = append(keys, key)
		}
	}
	return p, keys
}

// lanes puts each request in the lowest lane that is free. It gives no keys if they do not fit.
func (c clock) lanes(flights []sketch.Flight) (p chart.Panel, keys []chart.Key) {
	const mostLanes = 32
	flights = slices.SortedStableFunc(slices.Values(flights), func(a, b sketch.Flight) int { return cmp.Compare(a.Start, b.Start) })
	all := outcomeKeys()
	kinds := append(all[:], chart.Key{Name: "before the first token", Color: chart.Orange})
	boxes := make([][]chart.Box, len(kinds))
	var busyUntil []float64
	for _, f := range flights {
		if f.End < c.from || f.Start > c.to {
			continue
		}
		lane := slices.IndexFunc(busyUntil, func(end float64) bool { return end <= f.Start })
		if lane < 0 {
			lane = len(busyUntil)
			busyUntil = append(busyUntil, 0)
		}
		busyUntil[lane] = f.End
		if lane == mostLanes {
			return p, nil
		}
		bar := func(kind int, from, to float64) {
			boxes[kind] = append(boxes[kind], chart.Box{X0: from / c.unit, Y0: float64(lane) + 0.15, X1: to / c.unit, Y1: float64(lane) + 0.9})
		}
		if f.Outcome == sketch.Succeeded && f.FirstToken > f.Start {
			bar(len(all), f.Start, f.FirstToken)
			f.Start = f.FirstToken
		}
		bar(int(f.Outcome), f.Start, f.End)
	}
	p = chart.Panel{Height: 116, Y: chart.Axis{Label: "Requests in flight", To: float64(max(len(busyUntil), 4)), Whole: true}}
	for i, key := range kinds {
		key.Shape = chart.Patch
		if boxes[i] != nil {
			p.Marks = append(p.Marks, chart.Boxes{Boxes: boxes[i], Color: key.Color})
			keys = append(keys, key)
		}
	}
	return p, keys
}
