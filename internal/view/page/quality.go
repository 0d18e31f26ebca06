package page

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file shows how good the replies were.

func scoreMeasure(name string) measure {
	m := measure{name: strings.TrimPrefix(name, result.OwnScorePrefix), of: func(e entry) figures.Figure { return e.Score(name) }}
	switch name {
	case result.Accuracy:
		m.name = "Accuracy"
	case result.Agreement:
		m.name = "Agreement"
	case result.JPerCorrectAnswer:
		m.name = "Energy per correct answer"
		m.unit = "J"
		m.energy = true
	}
	return m
}

func (g group) summaries() (all []aggregate.Summary, names []string) {
	for _, e := range g.entries {
		all = append(all, e.Summary)
		names = append(names, e.name)
	}
	return all, names
}

// againstScore goes by the energy for a request, since the same questions are the same work however
// long the replies. More of a score is taken to be better, unless it has only an upper limit.
func (g group) againstScore(name string) tradeOff {
	cappedOnly := func(e entry) bool {
		if e.Scoring == nil {
			return false
		}
		_, capped := e.Scoring.AtMost[name]
		_, floored := e.Scoring.AtLeast[name]
		return capped && !floored
	}
	m := scoreMeasure(name)
	t := tradeOff{
		group: g, cost: perRequest(), against: m, rising: !slices.ContainsFunc(g.entries, cappedOnly),
		title: "Energy against " + strings.ToLower(m.name), axis: chart.Axis{Label: m.name},
	}
	t.better = "lower in " + strings.ToLower(m.name)
	if t.rising {
		t.better = "higher in " + strings.ToLower(m.name)
	}
	return t
}

// quality has a table of the scores, and a chart for each.
func (g group) quality() []block {
	summaries, names := g.summaries()
	scores := report.ScoresIn(summaries)
	if len(scores) == 0 {
		return nil
	}
	t := &table{Title: "Scores", Basis: g.String(), Sortable: true, Columns: []column{words("Experiment")}, Note: strings.Join(report.ScoreNotes(summaries, names), " ")}
	measures := []measure{perRequest()}
	var charts []block
	for _, name := range scores {
		measures = append(measures, scoreMeasure(name))
		if name != result.JPerCorrectAnswer {
			charts = append(charts, g.againstScore(name).chart())
		}
	}
	for _, m := range measures {
		t.Columns = append(t.Columns, figureColumn(m.name, m.unit))
	}
	for _, e := range g.entries {
		row := []cell{e.link()}
		for _, m := range measures {
			row = append(row, figureCell(m.of(e)))
		}
		t.add(row...)
	}
	return append([]block{tables(t)}, charts...)
}

// sayScoring adds how replies were scored to a study's methods.
func (s Study) sayScoring(p *paragraph) {
	for _, g := range s.groups() {
		summaries, names := g.summaries()
		if len(report.ScoresIn(summaries)) == 0 {
			continue
		}
		for _, note := range report.HowAllScored(summaries, names) {
			p.say("%s", note)
		}
		p.say("Replies were scored after the measurement, and a failed request counts as wrong. A score's interval counts each question once, however often it was asked.")
	}
}

func (r Run) quality() *table {
	q := r.Quality
	if q == nil {
		return nil
	}
	var named []report.NamedFigure
	for _, name := range result.ScoreNames(q.Scores) {
		m := scoreMeasure(name)
		named = append(named, report.NamedFigure{Name: m.name, Figure: q.Scores[name], Unit: m.unit})
	}
	t := figureTable("Scores", basisOf(r.Energy.Scope, r.Energy.Basis), named)
	t.Note = spaced(report.HowScored(q.Rule, q.Questions[result.Accuracy]), phrase("Some are unknown: %s.", q.CommandError))
	return t
}
