package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A Comparer says how a metric, named as in a study's table, differs in the runs b from the runs a.
type Comparer func(metric string, a, b []*result.Result) aggregate.Change

// An effect is a measure whose change is shown.
type effect struct {
	measure
	metric string
}

func (g group) effectsShown() []effect {
	energy := effect{g.energy(), "j_per_output_token"}
	if energy.name == perRequest().name {
		energy.metric = "j_per_request"
	}
	all := []effect{energy, {latency(), "latency_p50_ms"}, {throughput(), "output_tokens_per_second"}}
	return slices.DeleteFunc(all, func(e effect) bool { return !g.has(e.measure) })
}

// A pair is two experiments that differ in one setting alone, and of which neither falls short.
type pair struct {
	key      string
	from, to int // the setting's levels
	a, b     *entry
}

// pairs sets each experiment against the first that is like it in all else.
func (s sweep) pairs() (pairs []pair) {
	for _, set := range s.sets {
		first := -1
		for level, e := range set {
			switch {
			case e == nil || e.FallsShort():
			case first < 0:
				first = level
			default:
				pairs = append(pairs, pair{s.key, first, level, set[first], e})
			}
		}
	}
	slices.SortStableFunc(pairs, func(p, q pair) int { return cmp.Or(p.from-q.from, p.to-q.to) })
	return pairs
}

func (p pair) setting() []cell {
	return []cell{textCell(p.key), textCell(levelName(p.a.varies[p.key])), textCell(levelName(p.b.varies[p.key]))}
}

func (p pair) unequal() bool { return p.a.RankGroup != p.b.RankGroup }

// change is in per cent.
func (p pair) change(of effect, compare Comparer) cell {
	if len(p.a.results) != p.a.Runs || len(p.b.results) != p.b.Runs {
		return unknownCell("a run's folder could not be read")
	}
	change := compare(of.metric, p.a.results, p.b.results)
	e := change.Change.Times(100).Estimate
	if e == nil {
		return unknownCell(reasonOf(change.Change))
	}
	unresolved := when(change.Verdict == aggregate.Unresolved, "~")
	return cell{Text: unresolved + signed(e.Value), Under: signed(e.Low) + " to " + signed(e.High), value: e.Value, low: e.Low, high: e.High}
}

func signed(percent float64) string { return fmt.Sprintf("%+.1f", percent) }

// pairTables has a row for each pair and, if several took the same step of a setting, one for each step.
func (g group) pairTables(pairs []pair, compare Comparer) []block {
	const many, most = 40, 2000
	effects := g.effectsShown()
	setting := []column{words("Setting"), words("From"), words("To")}
	each := &table{Title: "Change in each pair", Basis: g.String(), Sortable: true, Folded: len(pairs) > many, Columns: slices.Clone(setting)}
	steps := &table{Title: "Change over the pairs", Basis: g.String(), Columns: slices.Clone(setting)}
	for _, e := range effects {
		each.Columns = append(each.Columns, figureColumn(e.name, "%"))
		steps.Columns = append(steps.Columns, numbers(e.name, "%"))
	}
	each.Columns = append(each.Columns, words("From experiment"), words("To experiment"), words("Notes"))
	each.Note = "A pair is two experiments that differ in that setting alone. ~ marks a change that the runs do not tell from none. " +
		"Single runs show no spread, so the interval between two assumes one, as wattmark compare does."
	steps.Note = "Each is the median over the pairs that were measured. Under it are the least and the most of those, which are no 95 % interval."

	for rest := pairs; len(rest) > 0; {
		first := rest[0]
		end := slices.IndexFunc(rest, func(p pair) bool { return p.key != first.key || p.from != first.from || p.to != first.to })
		if end < 0 {
			end = len(rest)
		}
		changes := make([][]cell, len(effects))
		for _, p := range rest[:end] {
			row := p.setting()
			for i, e := range effects {
				row = append(row, p.change(e, compare))
				changes[i] = append(changes[i], row[len(row)-1])
			}
			each.add(append(row, p.a.link(), p.b.link(), textCell(when(p.unequal(), "unequal work")))...)
		}
		row := first.setting()
		for _, all := range changes {
			row = append(row, medianChange(all, slices.ContainsFunc(rest[:end], pair.unequal)))
		}
		steps.add(row...)
		rest = rest[end:]
	}
	steps.Folded = len(steps.Rows) > many
	if len(steps.Rows) == len(pairs) {
		steps = nil
	}
	if len(each.Rows) > most {
		each.Note += fmt.Sprintf(" These are the first %s of %s.", report.FormatCount(most), report.FormatCount(len(pairs)))
		each.Rows = each.Rows[:most]
	}
	return []block{tables(steps), tables(each)}
}

func medianChange(changes []cell, unequal bool) cell {
	var known []float64
	for _, c := range changes {
		percent, ok := c.value.(float64)
		if ok {
			known = append(known, percent)
		}
	}
	all := stats.Summarize(known)
	if all == nil {
		return unknownCell("no pair has that figure")
	}
	c := cell{Text: signed(all.P50), Under: report.Counted(all.Count, "pair"), value: all.P50}
	if all.Count > 1 {
		c.Under = signed(all.Min) + " to " + signed(all.Max) + " in " + c.Under
	}
	c.Under += when(unequal, ", of unequal work")
	return c
}
