package page

import (
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// servers has a row for each model of each.
func (r Run) servers() *table {
	const lacking = "the server's metrics do not have it"
	t := &table{Title: "What each counted, for all its clients", Columns: []column{words("Model"), words("Replica"), figureColumn("Energy per output token", "J")}}
	for _, c := range report.ServerCounters() {
		t.Columns = append(t.Columns, numbers(strings.ToUpper(c.Name[:1])+c.Name[1:]+"s", ""))
	}
	for _, g := range report.ServerGauges() {
		t.Columns = append(t.Columns, numbers(g.Name+", mean", g.Unit))
	}
	for _, server := range r.Servers {
		row := []cell{textCell(server.Model), textCell(server.Replica), figureCell(server.JPerOutputToken)}
		for _, c := range report.ServerCounters() {
			shown := unknownCell(lacking)
			if n, counted := server.Counted[c.Counter]; counted {
				shown = countCell(n)
			}
			row = append(row, shown)
		}
		for _, g := range report.ServerGauges() {
			shown := unknownCell(lacking)
			if level, read := server.Gauges[g.Gauge]; read {
				shown = numberCell(g.Scale * level.Mean)
				shown.Under = "at most " + report.FormatNumber(g.Scale*level.Max)
			}
			row = append(row, shown)
		}
		t.add(row...)
	}
	return t
}

// serverPanels draws the server's batch, queue and pre-emptions in one panel, and its cache in another.
func serverPanels(c clock, line *sketch.Timeline) (panels []chart.Panel, keys []chart.Key) {
	requests := chart.Panel{Height: 90, Y: chart.Axis{Label: "Requests held", Zero: true}}
	draw := func(gauge journal.Gauge, key chart.Key) {
		if values := line.Server[gauge]; values != nil {
			requests.Marks = append(requests.Marks, chart.Line{Points: c.points(values), Color: key.Color})
			keys = append(keys, key)
		}
	}
	draw(journal.Running, chart.Key{Name: "in its batch", Color: chart.Ink})
	draw(journal.Waiting, chart.Key{Name: "in its queue", Color: chart.Orange})
	for _, at := range line.Preempted {
		requests.Marks = append(requests.Marks, chart.Dot{Point: chart.Point{X: at / c.unit}, Color: chart.Red})
	}
	if len(line.Preempted) > 0 {
		keys = append(keys, chart.Key{Name: "pre-emptions", Color: chart.Red, Shape: chart.Disc})
	}
	if len(requests.Marks) > 0 {
		panels = append(panels, requests)
	}

	if shares := line.Server[journal.CacheUsed]; shares != nil {
		points := c.points(shares)
		for i := range points {
			points[i].Y *= 100
		}
		panels = append(panels, chart.Panel{Height: 90, Y: chart.Axis{Label: "Cache (%)", Zero: true}, Marks: []chart.Mark{chart.Line{Points: points, Color: chart.Ink}}})
	}
	return panels, keys
}
