package llem

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file turns a study's file into the settings of each cell.

// The limits on a sweep. They stop a slip of the keyboard from exhausting memory.
const (
	maxCells      = 100_000
	maxStudyBytes = 200e6
)

func (d dimension) size() (cells float64) {
	for _, g := range d.grids {
		product := 1.0
		for _, a := range g {
			product *= float64(len(a.values))
		}
		cells += product
	}
	return cells
}

// engines lists the values of engine that a dimension sets, and whether it always sets one.
func (d dimension) engines() (names []string, always bool) {
	always = true
	for _, g := range d.grids {
		at := slices.IndexFunc(g, func(a axis) bool { return a.path == "engine" })
		always = always && at >= 0
		if at >= 0 {
			for _, v := range g[at].values {
				names = append(names, engineName(v))
			}
		}
	}
	return names, always
}

func engineName(v any) string {
	name, _ := v.(string)
	return strings.ToLower(strings.TrimSpace(cmp.Or(name, engine.Names()[0])))
}

func engineDimension(engines spec.Setting) dimension {
	values, isList := engines.Value.([]any)
	if !isList || len(values) == 0 {
		values = []any{engines.Value}
	}
	return dimension{grids: []grid{{{path: "engine", place: engines.Place, values: values}}}}
}

// dimensions gives those of every engine, the engines first, and each engine's own.
func (f *File) dimensions() (common []dimension, own map[string][]dimension) {
	own = map[string][]dimension{}
	var implied []any
	swept := false
	for _, d := range f.sweep {
		if d.engine == "" {
			_, always := d.engines()
			common = append(common, d)
			swept = swept || always
			continue
		}
		if own[d.engine] == nil {
			implied = append(implied, d.engine)
		}
		own[d.engine] = append(own[d.engine], d)
	}
	engines := f.Given()["engine"]
	if engines.Value == nil && len(implied) > 0 { // a file that names none means those that it sweeps
		engines = spec.Setting{Value: implied, Place: f.Path}
	}
	if !swept {
		common = slices.Insert(common, 0, engineDimension(engines))
	}
	return common, own
}

// enginesOf gives those of an explicit experiment. If neither it nor the file names any,
// they are those that it has settings for, or else those of the sweep.
func (f *File) enginesOf(entry spec.Settings) dimension {
	named := f.Settings.With(entry)["engine"]
	if named.Value != nil {
		return engineDimension(named)
	}
	var own, swept []any
	for _, name := range engine.Names() {
		for path := range entry {
			if spec.Scope(path) == name && !slices.Contains(own, any(name)) {
				own = append(own, name)
			}
		}
		if slices.ContainsFunc(f.sweep, func(d dimension) bool { return d.engine == name }) {
			swept = append(swept, name)
		}
	}
	if own == nil {
		own = swept
	}
	if own == nil {
		return engineDimension(spec.Setting{})
	}
	return engineDimension(spec.Setting{Value: own, Place: f.Path})
}

// size is the number of cells, or more if a group both picks engines and does other things.
func (f *File) size() float64 {
	common, own := f.dimensions()
	ownSize := func(name string) float64 {
		cells := 1.0
		for _, d := range own[name] {
			cells *= d.size()
		}
		return cells
	}
	cells, pickers := 1.0, 0
	var names []string
	var exact bool
	for _, d := range common {
		set, always := d.engines()
		if len(set) > 0 {
			names = append(names, set...)
			exact = always && float64(len(set)) == d.size()
			pickers++
		}
		cells *= d.size()
	}
	var sum, most float64
	for _, name := range names {
		sum += ownSize(name)
		most = max(most, ownSize(name))
	}
	flag, flagged := f.Flags["engine"]
	switch {
	case len(f.sweep) == 0 && len(f.entries) > 0:
		cells = 0
	case flagged:
		cells *= ownSize(engineName(flag.Value))
	case exact && pickers == 1:
		cells = cells / float64(len(names)) * sum
	default:
		cells *= most
	}
	for _, entry := range f.entries {
		cells += f.enginesOf(entry).size()
	}
	return cells
}

// cellBytes is about the size of the largest cell.
func (f *File) cellBytes() float64 {
	var bytes int
	for path, s := range f.Settings {
		bytes += len(path) + len(spec.Text(s.Value))
	}
	for _, d := range f.sweep {
		most := 0
		for _, g := range d.grids {
			sum := 0
			for _, a := range g {
				sum += len(spec.Text(a.values)) / len(a.values)
			}
			most = max(most, sum)
		}
		bytes += most
	}
	return float64(bytes)
}

// expand gives each cell's settings: the sweep's, then the explicit ones.
func (f *File) expand() (iter.Seq[spec.Settings], error) {
	cells := f.size()
	if cells > maxCells {
		return nil, fmt.Errorf("%s: the sweep has %.6g cells, and the limit is %d; take out some values or an axis, or split the study", f.Path, cells, maxCells)
	}
	swept := 0
	for _, d := range f.sweep {
		swept += len(slices.MaxFunc(d.grids, func(a, b grid) int { return len(a) - len(b) }))
	}
	if swept > maxMerges {
		return nil, fmt.Errorf("%s: the sweep sets over %d keys in a cell; move those with one value out of it", f.Path, maxMerges)
	}
	if f.size()*f.cellBytes() > maxStudyBytes {
		return nil, fmt.Errorf("%s: the cells' settings come to over %d MB in all; shorten them, or split the study", f.Path, int(maxStudyBytes/1e6))
	}
	common, own := f.dimensions()
	return func(yield func(spec.Settings) bool) {
		finish := func(s spec.Settings) bool { return yield(s.With(f.Flags)) }
		if f.StartFirst && len(f.sweep) > 0 && !yield(f.start()) {
			return
		}
		going := len(f.sweep) == 0 && len(f.entries) > 0 || cross(f.Settings.With(), common, func(s spec.Settings) bool {
			return cross(s, own[engineName(s.With(f.Flags)["engine"].Value)], finish)
		})
		for i := 0; going && i < len(f.entries); i++ {
			going = cross(f.Settings.With(f.entries[i]), []dimension{f.enginesOf(f.entries[i])}, finish)
		}
	}, nil
}

// start has the file's own value of each swept key, and where it gives none, the sweep's first.
func (f *File) start() spec.Settings {
	common, own := f.dimensions()
	given := f.Given()
	if _, several := given["engine"].Value.([]any); several {
		delete(given, "engine")
	}
	first := func(s spec.Settings, dimensions []dimension) (cell spec.Settings) {
		cross(s, dimensions, func(s spec.Settings) bool {
			cell = s.With(given)
			return false
		})
		return cell
	}
	s := first(spec.Settings{}, common)
	return first(s, own[engineName(s["engine"].Value)])
}

// cross calls each with s under every choice from the dimensions, the last changing
// fastest, until it returns false. It changes s as it goes, and puts it back.
func cross(s spec.Settings, dimensions []dimension, each func(spec.Settings) bool) bool {
	if len(dimensions) == 0 {
		return each(s)
	}
	var fill func(g grid) bool
	fill = func(g grid) bool {
		if len(g) == 0 {
			return cross(s, dimensions[1:], each)
		}
		a := g[0]
		before, had := s[a.path]
		for _, v := range a.values {
			s[a.path] = before
			s.Set(a.path, spec.Setting{Value: v, Place: a.place})
			if !fill(g[1:]) {
				return false
			}
		}
		s[a.path] = before
		if !had {
			delete(s, a.path)
		}
		return true
	}
	return !slices.ContainsFunc(dimensions[0].grids, func(g grid) bool { return !fill(g) })
}
