package page

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/view/chart"
)

// A tradeOff sets the entries' energy against another measure.
type tradeOff struct {
	group
	cost, against measure
	// rising says that more of that is better.
	rising bool
	// better words what it is to win on it, as in "faster".
	title, better string
	axis          chart.Axis
}

func (g group) againstLatency() tradeOff {
	return tradeOff{
		group: g, cost: g.energy(), against: latency(),
		title: "Energy against latency", better: "faster", axis: chart.Axis{Label: latency().label(), Log: true, Zero: true},
	}
}

func (g group) front() []int { return g.againstLatency().front() }

func (t tradeOff) pointOf(i int) chart.Point {
	return chart.Point{X: t.against.of(t.entries[i]).Estimate.Value, Y: t.cost.of(t.entries[i]).Estimate.Value}
}

// plottable lists the entries that have both measures, from the best on the other.
func (t tradeOff) plottable() (places []int) {
	for i, e := range t.entries {
		if t.cost.of(e).Estimate != nil && t.against.of(e).Estimate != nil {
			places = append(places, i)
		}
	}
	slices.SortStableFunc(places, func(i, j int) int {
		a, b := t.pointOf(i), t.pointOf(j)
		if t.rising {
			a.X, b.X = b.X, a.X
		}
		return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y))
	})
	return places
}

// front lists the entries that no other beats on one measure without losing on the other, in the
// order of plottable. One that falls short is not on it, and beats none.
func (t tradeOff) front() (front []int) {
	if t.unequal {
		return nil
	}
	var best chart.Point
	for _, i := range t.plottable() {
		if t.entries[i].FallsShort() {
			continue
		}
		p := t.pointOf(i)
		if front == nil || p.Y < best.Y || p == best {
			front = append(front, i)
			best = p
		}
	}
	return front
}

// hasRoomForNames reports whether dots can bear them. A rank means little away from the ranking.
func (t tradeOff) hasRoomForNames() bool {
	const few, short = 12, 32
	return len(t.entries) <= few && !slices.ContainsFunc(t.entries, func(e entry) bool { return utf8.RuneCountInString(e.name) > short })
}

func (t tradeOff) chart() block {
	placed := t.plottable()
	front := t.front()
	if len(placed) < 2 || t.unequal {
		return block{}
	}
	named := t.hasRoomForNames()
	var behind, ahead []chart.Mark
	stairs := chart.Line{Color: chart.Orange}
	for _, i := range placed {
		e := t.entries[i]
		d := e.dot(chart.Blue, t.cost, t.against)
		placeX(&d, t.against.of(e))
		placeY(&d, t.cost.of(e))
		d.Label = when(named, e.name)
		if !slices.Contains(front, i) {
			behind = append(behind, d)
			continue
		}
		if n := len(stairs.Points); n > 0 { // in steps, since no setting lies between two
			stairs.Points = append(stairs.Points, chart.Point{X: d.X, Y: stairs.Points[n-1].Y})
		}
		d.Color = chart.Orange
		if e.Rank != nil && !named {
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
		Y:      chart.Axis{Label: t.cost.label(), Log: true, Zero: true},
		Marks:  slices.Concat(behind, []chart.Mark{stairs}, ahead),
	}
	caption := "Those that fall short aside, no experiment is both " + t.better + " and more frugal than one on the front. " +
		"It is drawn through the means, so one whose intervals reach it may belong to it."
	return wideChart(chart.Chart{
		Title:    t.title,
		Subtitle: "With 95 % intervals" + when(!named, ", and ranks") + "; " + t.String(),
		Legend:   append(keys, t.shortfallKey()...),
		X:        t.axis,
		Panels:   []chart.Panel{panel},
	}, caption)
}
