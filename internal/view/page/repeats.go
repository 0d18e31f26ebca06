package page

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// repeats shows one command's runs. apart names their hardware, if there were several kinds.
func (s Study) repeats(a *Article, g group, apart string) {
	for _, e := range g.entries {
		all := report.RepeatFigures(e.Summary)
		var runs block
		if s.Experiments[0].ByHardware == nil {
			a.group = g.basis
			a.lead = report.NamedFigure{Name: "of a run", Figure: e.TotalJ, Unit: "J"}
			a.Cards = []card{
				figureCard("Energy of a run", e.TotalJ, "J", g.basis), figureCard("Energy above idle", e.AboveIdleJ, "J", g.basis),
				figureCard("Mean power", e.MeanW, "W", g.basis), figureCard("Time of a run", e.Seconds, "s", "timed by wattmark"),
			}
			runs = s.eachRun(g, e.TotalJ)
		}
		a.add("Energy"+apart, runs, tables(figureTable("Mean of "+report.Counted(e.Runs, "run"), g.String(), all), footprintTable(e.Footprint, false)))
	}
}

func (s Study) eachRun(g group, mean figures.Figure) block {
	m := mean.Estimate
	if m == nil {
		return block{}
	}
	x := chart.Axis{Label: "Run", Whole: true, From: 0.5, To: float64(len(s.Runs)) + 0.5}
	across := func(y float64) []chart.Point { return []chart.Point{{X: x.From, Y: y}, {X: x.To, Y: y}} }
	marks := []chart.Mark{chart.Band{Low: across(m.Low), High: across(m.High), Color: chart.Orange}, chart.Rule{At: m.Value, Color: chart.Orange}}
	for i, r := range s.Results {
		if r != nil && r.Energy.TotalJ.Estimate != nil {
			d := chart.Dot{Point: chart.Point{X: float64(i + 1)}, Color: chart.Blue, Tip: fmt.Sprintf("Run %d: %s", i+1, quoted(r.Energy.TotalJ, "J"))}
			placeY(&d, r.Energy.TotalJ)
			marks = append(marks, d)
		}
	}
	return wideChart(chart.Chart{
		Title: "Energy of each run", Subtitle: "With 95 % intervals; " + g.String(), X: x,
		Legend: []chart.Key{
			{Name: "a run", Color: chart.Blue, Shape: chart.Disc},
			{Name: "their mean", Color: chart.Orange, Shape: chart.Dashes},
			{Name: "its interval", Color: chart.Orange, Shape: chart.Wash},
		},
		Panels: []chart.Panel{{Height: 220, Y: chart.Axis{Label: "Energy (J)"}, Marks: marks}},
	}, "")
}
