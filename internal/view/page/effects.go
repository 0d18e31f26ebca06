package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A sweep is one setting's values. Its effect is read only between experiments that differ
// in nothing else, since a mean over the rest would credit it with their effects.
type sweep struct {
	key    string
	levels []any      // in order; nil, for not set, is first
	sets   [][]*entry // of those alike in all else, by level
}

func levelName(level any) string {
	if level == nil {
		return "not set"
	}
	return spec.Text(level)
}

// compareLevels puts "not set" first, then numbers by their value, then the rest by name.
func compareLevels(a, b any) int {
	class := func(level any) int {
		if level == nil {
			return 0
		}
		if _, isNumber := spec.Number(level); isNumber {
			return 1
		}
		return 2
	}
	x, _ := spec.Number(a)
	y, _ := spec.Number(b)
	return cmp.Or(class(a)-class(b), cmp.Compare(x, y), strings.Compare(levelName(a), levelName(b)))
}

func (g group) sweep(key string) sweep {
	s := sweep{key: key}
	engines := map[string]bool{}
	levels := map[string]any{}
	for _, e := range g.entries {
		engines[e.engine] = engines[e.engine] || e.varies[key] != nil
	}
	for _, e := range g.entries {
		if engines[e.engine] { // the others may not have such a setting
			levels[levelName(e.varies[key])] = e.varies[key]
		}
	}
	s.levels = slices.SortedFunc(maps.Values(levels), compareLevels)
	levelAt := map[string]int{}
	setAt := map[string]int{}
	for i, level := range s.levels {
		levelAt[levelName(level)] = i
	}
	for i, e := range g.entries {
		if !engines[e.engine] {
			continue
		}
		rest := maps.Clone(e.varies)
		delete(rest, key)
		alike := spec.Text(rest)
		level := levelAt[levelName(e.varies[key])]
		at, seen := setAt[alike]
		if !seen || s.sets[at][level] != nil { // the same experiment, on another number of cards
			at = len(s.sets)
			setAt[alike] = len(s.sets)
			s.sets = append(s.sets, make([]*entry, len(s.levels)))
		}
		s.sets[at][level] = &g.entries[i]
	}
	return s
}

func (g group) effects(keys []string) (blocks []block) {
	measures := slices.DeleteFunc([]measure{g.energy(), latency(), throughput()}, func(m measure) bool { return !g.has(m) })
	t := &table{Title: "Change from a setting's first value", Basis: g.String(), Columns: []column{words("Setting"), words("From"), words("To")}}
	for _, m := range measures {
		t.Columns = append(t.Columns, numbers(m.name, "%"))
	}
	t.Note = "Each is the median over the pairs of experiments that differ in that setting alone, and of which neither falls short. " +
		"Under it are the least and the most of those, which are no 95 % interval."
	for _, key := range keys {
		s := g.sweep(key)
		if len(s.levels) < 2 || len(measures) == 0 {
			continue
		}
		var drawings []drawing
		for _, m := range measures {
			d := draw(s.chart(m, g.basisOf(m)), max(half, size(len(measures))), "")
			d.Name += " by " + key
			drawings = append(drawings, d)
		}
		blocks = append(blocks, block{Drawings: drawings})
		from := s.firstSound()
		for level := from + 1; level < len(s.levels); level++ {
			row := []cell{textCell(key), textCell(levelName(s.levels[from])), textCell(levelName(s.levels[level]))}
			for _, m := range measures {
				row = append(row, s.change(m, from, level))
			}
			t.add(row...)
		}
	}
	if blocks == nil {
		return nil
	}
	const many = 40
	t.Folded = len(t.Rows) > many
	legend := text("A dot is an experiment, with its 95 %% interval. A line joins those that differ in that setting alone. " +
		"A hollow one falls short, and is left out of the lines and the table.")
	return slices.Concat([]block{legend}, blocks, []block{tables(t)})
}

func (s sweep) chart(m measure, basis string) chart.Chart {
	name := s.key[strings.LastIndex(s.key, ".")+1:]
	x := chart.Axis{Label: name}
	for _, level := range s.levels {
		x.Names = append(x.Names, levelName(level))
	}
	var lines, dots []chart.Mark
	color := chart.Green
	if m.energy {
		color = chart.Blue
	}
	for i, set := range s.sets {
		const spread = 0.3 // of a level's width, so that the sets do not hide each other
		line := chart.Line{Color: color, Faint: len(s.sets) > 1}
		for level, e := range set {
			if e == nil || m.of(*e).Estimate == nil {
				continue
			}
			d := e.dot(color, m)
			placeY(&d, m.of(*e))
			d.X = float64(level) + spread*((float64(i)+0.5)/float64(len(s.sets))-0.5)
			d.Small = len(s.sets) > 4
			dots = append(dots, d)
			if !e.FallsShort() {
				line.Points = append(line.Points, d.Point)
			}
		}
		lines = append(lines, line)
	}
	return chart.Chart{
		Title: m.name, Subtitle: basis, X: x,
		Panels: []chart.Panel{{Height: 170, Y: chart.Axis{Label: m.label(), Log: true, Zero: true}, Marks: append(lines, dots...)}},
	}
}

// firstSound is the first level at which an experiment does not fall short, or else 0.
func (s sweep) firstSound() int {
	for level := range s.levels {
		if slices.ContainsFunc(s.sets, func(set []*entry) bool { return set[level] != nil && !set[level].FallsShort() }) {
			return level
		}
	}
	return 0
}

func (s sweep) change(m measure, first, level int) cell {
	var changes []float64
	var fellShort, unequal bool
	for _, set := range s.sets {
		if set[first] == nil || set[level] == nil {
			continue
		}
		if set[first].FallsShort() || set[level].FallsShort() {
			fellShort = true
			continue
		}
		unequal = unequal || set[first].RankGroup != set[level].RankGroup
		from := m.of(*set[first]).Estimate
		to := m.of(*set[level]).Estimate
		if from != nil && to != nil && from.Value > 0 {
			changes = append(changes, 100*(to.Value/from.Value-1))
		}
	}
	all := stats.Summarize(changes)
	if all == nil && fellShort {
		return unknownCell("in each pair that differs in this setting alone, an experiment falls short")
	}
	if all == nil {
		return unknownCell("no two experiments with that figure differ in this setting alone")
	}
	c := cell{Text: fmt.Sprintf("%+.1f", all.P50), Under: report.Counted(all.Count, "pair"), value: all.P50}
	if all.Count > 1 {
		c.Under = fmt.Sprintf("%+.1f to %+.1f in %s", all.Min, all.Max, c.Under)
	}
	c.Under += when(unequal, ", of unequal work")
	return c
}
