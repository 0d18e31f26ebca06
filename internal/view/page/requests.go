package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

const noSuccess = "no request succeeded"

func (r Run) latency() []block {
	l, drawn := r.LatencyMS, r.Sketch
	if l.Request == nil {
		return []block{text("Latency is unknown: %s in the window.", noSuccess)}
	}
	if drawn == nil {
		drawn = &sketch.Sketch{}
	}
	t := &table{Title: "Latency", Basis: r.timedBy(), Columns: []column{words("Time"), numbers("Requests", "")}}
	for _, name := range []string{"Least", "Median", "Mean", "p90", "p99", "Most"} {
		t.Columns = append(t.Columns, numbers(name, "ms"))
	}
	var charts []chart.Chart
	for _, one := range []struct {
		name      string
		stats     *stats.Summary
		histogram *sketch.Histogram
	}{
		{"Time to the first token", l.TTFT, drawn.TTFTMS},
		{"Time between tokens", l.ITL, drawn.ITLMS},
		{"Time of a whole request", l.Request, drawn.RequestMS},
	} {
		s := one.stats
		switch {
		case s != nil:
			t.add(textCell(one.name), countCell(s.Count), numberCell(s.Min), numberCell(s.P50), numberCell(s.Avg), numberCell(s.P90), numberCell(s.P99), numberCell(s.Max))
		case !r.Setup.NoOutput:
			row := slices.Repeat([]cell{unknownCell("no reply came with the times of its tokens")}, len(t.Columns))
			row[0] = textCell(one.name)
			t.add(row...)
		}
		if one.histogram != nil {
			charts = append(charts, r.histogram(one.name, one.stats, one.histogram))
		}
	}
	var drawings []drawing
	for _, c := range charts {
		drawings = append(drawings, draw(c, size(len(charts)), ""))
	}
	return []block{{Drawings: drawings}, tables(t)}
}

func (r Run) histogram(name string, s *stats.Summary, h *sketch.Histogram) chart.Chart {
	bars := chart.Boxes{Color: chart.Blue}
	for i, n := range h.Counts {
		if n > 0 {
			bars.Boxes = append(bars.Boxes, chart.Box{X0: h.Edges[i], X1: h.Edges[i+1], Y1: float64(n)})
		}
	}
	return chart.Chart{
		Title: name, Subtitle: report.Counted(s.Count, "request") + ", " + r.timedBy(),
		X: chart.Axis{Label: "Time (ms)", Log: h.Log, From: h.Edges[0], To: h.Edges[len(h.Counts)]},
		Legend: []chart.Key{
			{Name: "median " + report.FormatNumber(s.P50), Color: chart.Ink, Shape: chart.Dashes}, {Name: "p99 " + report.FormatNumber(s.P99), Color: chart.Orange, Shape: chart.Dashes},
		},
		Panels: []chart.Panel{{Height: 140, Y: chart.Axis{Label: "Requests", Zero: true, Whole: true}, Marks: []chart.Mark{
			bars, chart.Rule{At: s.P50, Upright: true, Color: chart.Ink}, chart.Rule{At: s.P99, Upright: true, Color: chart.Orange},
		}}},
	}
}

func (r Run) lengths() []block {
	a := r.Energy.Attribution
	switch {
	case r.Sketch == nil || r.Requests.OK == 0:
		return nil
	case a == nil:
		return []block{text("Each request's energy is unknown: %s.", reasonOf(r.Energy.UnattributedJ))}
	}
	var drawings []drawing
	if len(r.Sketch.ByOutput) > 0 && !r.Setup.NoOutput {
		drawings = append(drawings, r.energyAgainst("Output", r.Sketch.ByOutput))
	}
	if len(r.Sketch.ByInput) > 0 {
		drawings = append(drawings, r.energyAgainst("Input", r.Sketch.ByInput))
	}
	if drawings == nil {
		return []block{text("No successful request of known length lies wholly inside the window.")}
	}
	rule := "what it adds by prefilling or decoding, and an equal share of what those at work draw in common"
	if a.Method != "phases" {
		rule = "at each instant an equal share with the others at work"
	}
	return []block{{Drawings: drawings}, text("No sensor sees one request: each is charged %s. "+
		"A dot is a successful request that lies wholly inside the window; of those that fall on one spot, the costliest is drawn.", rule)}
}

// energyAgainst plots each request's energy against the length of one of its sides.
func (r Run) energyAgainst(side string, requests []sketch.Sized) drawing {
	cloud := chart.Cloud{Color: chart.Blue}
	for _, one := range requests {
		cloud.Points = append(cloud.Points, chart.Point{X: float64(one.Tokens), Y: one.Joules})
	}
	return draw(chart.Chart{
		Title:    "A request's energy against its " + strings.ToLower(side),
		Subtitle: "Idle included; " + basisOf(r.Energy.Scope, &r.Energy.Attribution.Basis),
		X:        chart.Axis{Label: side + " length (tokens)", Whole: true},
		Panels:   []chart.Panel{{Height: 200, Y: chart.Axis{Label: "Energy (J)", Zero: true}, Marks: []chart.Mark{cloud}}},
	}, half, "")
}

func (r Run) throughput() *table {
	c := r.Requests
	t := &table{Title: "Throughput", Basis: r.timedBy(), Columns: []column{words("Figure"), numbers("Value", ""), words("Unit")}}
	add := func(name string, value cell, unit string) { t.add(textCell(name), value, textCell(unit)) }
	uncounted := "the tokens were not counted"
	if c.OK == 0 {
		uncounted = noSuccess
	}
	add("succeeded", countCell(c.OK), "requests")
	add("failed", countCell(c.Failed-c.CutOff), "requests")
	if c.CutOff > 0 {
		add("cut off", countCell(c.CutOff), "requests")
	}
	add("rate", optionalCell(c.PerSecond, "there was no window"), "requests/s")
	if g := r.Goodput; g != nil {
		add("goodput", optionalCell(g.PerSecond, g.Reason), "requests/s")
	}
	add("input", optionalCell(c.InputTokens, uncounted), "tokens")
	if !r.Setup.NoOutput {
		add("output", optionalCell(c.OutputTokens, uncounted), "tokens")
		add("output rate", optionalCell(c.OutputTokensPerSecond, uncounted), "tokens/s")
	}
	if c.TokenSource != nil {
		t.Note = "Tokens are those of successful requests, counted by " + report.TokenCounter(*c.TokenSource) + "."
	}
	return t
}

func verdictCell(met *bool) cell {
	if met == nil {
		return unknownCell("it could not be judged")
	}
	return textCell(report.Verdict(met))
}

func (r Run) limits() *table {
	if r.SLO == nil {
		return nil
	}
	t := &table{Title: "SLO", Basis: r.timedBy(), Columns: []column{
		words("Time"), numbers("Limit", "ms"), numbers(fmt.Sprintf("p%.6g", 100*r.SLO.Percentile), "ms"), words("Verdict"),
	}}
	for _, limit := range report.Limits(r.SLO) {
		observed := optionalCell(limit.ObservedMS, "the request at that rank failed, or gave no such time")
		t.add(textCell(limit.Name), numberCell(limit.LimitMS), observed, verdictCell(limit.Met))
	}
	return t
}

func (r Run) models() *table {
	t := r.partsTable("By model", "Model")
	for _, m := range r.ByModel {
		t.addPart(m.Model, m.Part)
	}
	return t
}

func (r Run) replicas() *table {
	t := r.partsTable("By server", "Server")
	for _, replica := range r.ByReplica {
		t.addPart(replica.Replica, replica.Part)
	}
	return t
}

func (r Run) partsTable(title, name string) *table {
	return &table{Title: title, Basis: r.timedBy(), Sortable: true, Columns: []column{
		words(name), numbers("Succeeded", ""), numbers("Failed", ""), numbers("Median to the first token", "ms"), numbers("Median request", "ms"),
	}}
}

func (t *table) addPart(name string, p result.Part) {
	median := func(s *stats.Summary) cell {
		if s == nil {
			return unknownCell("no successful request gave that time")
		}
		return numberCell(s.P50)
	}
	t.add(textCell(name), countCell(p.OK), countCell(p.Failed), median(p.LatencyMS.TTFT), median(p.LatencyMS.Request))
}

func (r Run) failures() *table {
	t := &table{Title: "The commonest errors", Columns: []column{words("Error"), numbers("Requests", "")}}
	for _, e := range r.Requests.Errors {
		t.add(textCell(e.Message), countCell(e.Count))
	}
	return t
}
