package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/view/chart"
)

// plottable lists the entries that have both an energy and a latency, the fastest first.
func (g group) plottable() (places []int) {
	m := g.energy()
	for i, e := range g.entries {
		if m.of(e).Estimate != nil && e.LatencyP50MS.Estimate != nil {
			places = append(places, i)
		}
	}
	slices.SortStableFunc(places, func(i, j int) int {
		a, b := g.entries[i], g.entries[j]
		return cmp.Or(cmp.Compare(a.LatencyP50MS.Estimate.Value, b.LatencyP50MS.Estimate.Value), cmp.Compare(m.of(a).Estimate.Value, m.of(b).Estimate.Value))
	})
	return places
}

// front lists the entries that no other beats on one of energy and latency without
// losing on the other, the fastest first. One that falls short is not on it, and beats none.
func (g group) front() (front []int) {
	if g.unequal {
		return nil
	}
	m := g.energy()
	var best chart.Point
	for _, i := range g.plottable() {
		if g.entries[i].FallsShort() {
			continue
		}
		p := chart.Point{X: g.entries[i].LatencyP50MS.Estimate.Value, Y: m.of(g.entries[i]).Estimate.Value}
		if front == nil || p.Y < best.Y || p == best {
			front = append(front, i)
			best = p
		}
	}
	return front
}

func (g group) tradeOff() block {
	m := g.energy()
	placed := g.plottable()
	front := g.front()
	if len(placed) < 2 || g.unequal {
		return block{}
	}
	var behind, ahead []chart.Mark
	stairs := chart.Line{Color: chart.Orange}
	for _, i := range placed {
		e := g.entries[i]
		d := e.dot(chart.Blue, m, latency())
		placeX(&d, e.LatencyP50MS)
		placeY(&d, m.of(e))
		if !slices.Contains(front, i) {
			behind = append(behind, d)
			continue
		}
		if n := len(stairs.Points); n > 0 { // in steps, since no setting lies between two
			stairs.Points = append(stairs.Points, chart.Point{X: d.X, Y: stairs.Points[n-1].Y})
		}
		d.Color = chart.Orange
		if e.Rank != nil {
			d.Label = fmt.Sprint("#", *e.Rank)
		}
		stairs.Points = append(stairs.Points, d.Point)
		ahead = append(ahead, d)
	}
	var keys []chart.Key
	if ahead != nil {
		keys = append(keys, chart.Key{Name: "Pareto front", Color: chart.Orange, Shape: chart.Disc})
	}
	if behind != nil {
		keys = append(keys, chart.Key{Name: "other experiments", Color: chart.Blue, Shape: chart.Disc})
	}
	panel := chart.Panel{
		Height: 340,
		Y:      chart.Axis{Label: m.label(), Log: true, Zero: true},
		Marks:  slices.Concat(behind, []chart.Mark{stairs}, ahead),
	}
	const caption = "Those that fall short aside, no experiment is both faster and more frugal than one on the front. " +
		"It is drawn through the means, so one whose intervals reach it may belong to it. Numbers are ranks."
	return wideChart(chart.Chart{
		Title:    "Energy against latency",
		Subtitle: "With 95 % intervals; " + g.String(),
		Legend:   append(keys, g.shortfallKey()...),
		X:        chart.Axis{Label: latency().label(), Log: true, Zero: true},
		Panels:   []chart.Panel{panel},
	}, caption)
}
