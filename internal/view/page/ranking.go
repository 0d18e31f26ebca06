package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

func (e entry) remarks() string { return listed(report.Remarks(e.Summary)...) }

// show adds a ranking to the page, which it leads if it is the only one.
func (g group) show(a *Article, only bool) {
	var apart string
	if only {
		a.Cards = g.cards()
	} else {
		apart = ": " + when(g.hardware == "", noSensor) + g.title
	}
	a.add("Ranking"+apart, g.intervals(), tables(g.ranking()), tables(g.footprint()))
	a.add("Energy against latency"+apart, g.againstLatency().chart())
}

// cards describes the first in the ranking.
func (g group) cards() []card {
	first := g.entries[0]
	if first.Rank == nil {
		return nil
	}
	name := card{Name: "Least energy per output token", Words: first.name, Under: first.remarks()}
	if first.Runs == 1 && !first.RankResolved {
		name.Name += ", in one run"
		name.Under = listed("its lead may be chance", name.Under)
	} else if !first.RankResolved {
		name.Under = listed("the runs do not tell it from the next", name.Under)
	}
	cards := []card{name}
	for _, m := range []measure{perToken(), latency(), throughput()} {
		cards = append(cards, figureCard(m.name, m.of(first), m.unit, g.basisOf(m)))
	}
	return cards
}

func (g group) ranking() *table {
	const uncounted = "the tokens were not counted"
	measures := []measure{g.energy(), meanPower(), throughput(), latency()}
	for _, m := range append([]measure{firstToken()}, g.judged()...) {
		if g.has(m) {
			measures = append(measures, m)
		}
	}
	t := &table{Title: "Experiments", Basis: g.String(), Sortable: true, Columns: []column{numbers("Rank", ""), words("Experiment")}}
	for _, m := range measures {
		t.Columns = append(t.Columns, figureColumn(m.name, m.unit))
	}
	t.Columns = append(t.Columns, numbers("Tokens in", ""), numbers("Tokens out", ""), numbers("Runs", ""), words("Notes"), words("Id"))
	front := g.front()
	var note paragraph
	for i, e := range g.entries {
		row := []cell{{Text: report.Rank(e.Summary)}, e.link()}
		if e.Rank != nil {
			row[0].value = float64(*e.Rank)
			note.say("The rank is by energy per output token.")
		}
		if e.Rank != nil && e.FallsShort() {
			note.say("Those that fall short come after the rest.")
		}
		doubt := report.RankDoubt(e.Summary)
		if doubt != "" {
			note.say("~ %s", doubt)
		}
		for _, m := range measures {
			row = append(row, figureCell(m.of(e)))
		}
		row = append(row, optionalCell(e.InputTokensPerRequest, uncounted), optionalCell(e.OutputTokensPerRequest, uncounted))
		var notes paragraph
		if slices.Contains(front, i) && len(g.entries) > 1 {
			notes.say("Pareto")
		}
		if e.Hardware != g.hardware {
			notes.say("%s", e.Hardware)
		}
		notes = append(notes, e.remarks())
		row = append(row, countCell(e.Runs), textCell(listed(notes...)), textCell(e.id))
		t.add(row...)
	}
	note.say("%s", spaced(g.unranked, "Tokens are those of the mean request. Times are taken by wattmark."))
	t.Note = note.String()
	return t
}

// judged is the measures that the entries' limits are on, if they have any.
func (g group) judged() []measure {
	var entries []report.Entry
	for _, e := range g.entries {
		entries = append(entries, report.Entry{Summary: e.Summary})
	}
	percentile := report.SLOPercentile(entries)
	return []measure{
		{name: percentile + " to the first token", unit: "ms", of: func(e entry) figures.Figure { return e.SLOTTFTMS }},
		{name: percentile + " per output token", unit: "ms", of: func(e entry) figures.Figure { return e.SLOTPOTMS }},
		{name: "Goodput", unit: "requests/s", of: func(e entry) figures.Figure { return e.GoodputPerSecond }},
	}
}

// footprint stands apart from the ranking, as its basis is weaker.
func (g group) footprint() *table {
	measures := slices.DeleteFunc([]measure{
		{"Cost", "", true, func(e entry) figures.Figure { return e.Footprint.CostPerMillionOutputTokens }},
		{"CO2", "g", true, func(e entry) figures.Figure { return e.Footprint.CO2GPerMillionOutputTokens }},
	}, func(m measure) bool { return !g.has(m) })
	if len(measures) == 0 {
		return nil
	}
	first := g.entries[0]
	t := &table{Title: "Footprint of a million output tokens", Basis: basisOf(first.Scope, first.Footprint.Basis), Sortable: true, Columns: []column{words("Experiment")}}
	const many = 10
	t.Folded = len(g.entries) > many
	_, t.Note = report.FootprintFigures(first.Footprint, true)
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
	return t
}

// intervals draws the top of the ranking.
func (g group) intervals() block {
	const most, rowHeight = 20, 20
	m := g.energy()
	known := slices.DeleteFunc(slices.Clone(g.entries), func(e entry) bool { return m.of(e).Estimate == nil })
	if len(known) < 2 || g.unequal {
		return block{}
	}
	slices.SortStableFunc(known, func(a, b entry) int { return cmp.Compare(m.of(a).Estimate.Value, m.of(b).Estimate.Value) })
	short := slices.DeleteFunc(slices.Clone(known), func(e entry) bool { return !e.FallsShort() })
	known = append(slices.DeleteFunc(known, entry.FallsShort), short...)
	title := m.name
	if len(known) > most {
		title = fmt.Sprintf("%s: the first %d of %s", title, most, report.FormatCount(len(known)))
		known = known[:most]
	}
	p := chart.Panel{Height: rowHeight * float64(max(len(known), 4))}
	for _, e := range slices.Backward(known) {
		d := e.dot(chart.Blue, m)
		placeX(&d, m.of(e))
		d.Y = float64(len(p.Marks))
		p.Marks = append(p.Marks, d)
		p.Y.Names = append(p.Y.Names, e.name)
	}
	return wideChart(chart.Chart{
		Title:    title,
		Subtitle: "With 95 % intervals; " + g.String(),
		X:        chart.Axis{Label: m.label(), Log: true},
		Panels:   []chart.Panel{p},
		Legend:   g.shortfallKey(),
	}, "")
}
