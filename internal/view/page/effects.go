package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/view/chart"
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
	// Where one experiment met several kinds of hardware, that is a difference too.
	anySplit := slices.ContainsFunc(g.entries, func(e entry) bool { return e.split })
	for i, e := range g.entries {
		if !engines[e.engine] {
			continue
		}
		rest := maps.Clone(e.varies)
		delete(rest, key)
		alike := spec.Text(rest) + when(anySplit, e.Hardware)
		level := levelAt[levelName(e.varies[key])]
		at, seen := setAt[alike]
		if !seen || s.sets[at][level] != nil {
			at = len(s.sets)
			setAt[alike] = len(s.sets)
			s.sets = append(s.sets, make([]*entry, len(s.levels)))
		}
		s.sets[at][level] = &g.entries[i]
	}
	return s
}

func (g group) effects(keys []string, compare Comparer) []block {
	effects := g.effectsShown()
	var charts []block
	var pairs []pair
	var unpaired []string
	for _, key := range keys {
		s := g.sweep(key)
		if len(s.levels) < 2 || len(effects) == 0 {
			continue
		}
		var drawings []drawing
		for _, e := range effects {
			d := draw(s.chart(e.measure, g.basisOf(e.measure)), max(half, size(len(effects))), "")
			d.Name += " by " + key
			drawings = append(drawings, d)
		}
		charts = append(charts, block{Drawings: drawings})
		own := s.pairs()
		if own == nil {
			unpaired = append(unpaired, key)
		}
		pairs = append(pairs, own...)
	}
	if charts == nil {
		return nil
	}
	legend := text("A dot is an experiment, with its 95 %% interval. A line joins those that differ in that setting alone. " +
		"A hollow one falls short, and is left out of the lines and the tables.")
	lacking := text("%s", phrase("No effect is given for %s: of the experiments that do not fall short, no two differ in that alone.", either(unpaired)))
	return slices.Concat([]block{legend}, charts, g.pairTables(pairs, compare), []block{lacking})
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
