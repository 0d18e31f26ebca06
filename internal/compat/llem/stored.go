package llem

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file writes a study as the one file that its folder keeps, and goes through such a file.

// Stored is a file that expands to the same study as f, with no need of its base, its flags or the
// environment. s is what it expanded to.
func (f *File) Stored(s *spec.Study, inputs spec.Inputs) spec.Document {
	given := f.Given()
	entries := f.entries
	for _, c := range s.Cells {
		for _, path := range []string{"runners." + c.Engine, "images." + c.Engine} {
			if strings.HasPrefix(c.Settings[path].Place, "LLEM_") {
				given[path] = c.Settings[path]
			}
		}
		if f.Path == "" { // without a file, each engine has a mode of its own
			entries = append(entries, spec.Settings{"engine": {Value: c.Engine}, "serving_mode": {Value: c.Config["serving_mode"]}})
		}
	}
	d := given.Stored(inputs)
	var experiments []any
	for _, entry := range entries {
		flagged := spec.Settings{}
		for path, setting := range entry {
			flagged[path] = spec.Setting{Value: f.underFlags(path, setting.Value)}
		}
		experiments = append(experiments, flagged.Masked())
	}
	if len(experiments) > 0 {
		d["experiments"] = experiments
	}
	if len(f.sweep) > 0 || f.shaped && len(experiments) == 0 {
		d["sweep"] = f.storedSweep()
	}
	if f.cluster != "" && d["cluster"] == nil {
		d["cluster"] = map[string]any{f.cluster: nil}
	}
	return d
}

func (f *File) underFlags(path string, value any) any {
	return spec.Settings{path: {Value: value}}.With(f.Flags)[path].Value
}

// storedSweep keeps the order of the dimensions, which is that of the cells.
func (f *File) storedSweep() *yaml.Node {
	sweep := &yaml.Node{Kind: yaml.MappingNode}
	for _, d := range f.sweep {
		if !d.group {
			sweep.Content = append(sweep.Content, node(d.name), f.storedValues(d.grids[0][0]))
			continue
		}
		alternatives := &yaml.Node{Kind: yaml.SequenceNode}
		for _, g := range d.grids {
			alternative := &yaml.Node{Kind: yaml.MappingNode}
			for _, a := range g {
				alternative.Content = append(alternative.Content, node(strings.TrimSuffix(a.path+"."+a.inner, ".")), f.storedValues(a))
			}
			alternatives.Content = append(alternatives.Content, alternative)
		}
		sweep.Content = append(sweep.Content, node(d.name), alternatives)
	}
	return sweep
}

func (f *File) storedValues(a axis) *yaml.Node {
	values := make([]any, len(a.values))
	for i, value := range a.values {
		values[i] = unnest(a.inner, spec.MaskedValue(a.path, f.underFlags(a.path, value)))
	}
	list := node(values)
	list.Style = yaml.FlowStyle
	return list
}

// unnest undoes nest, as far as a mask has left the maps.
func unnest(path string, value any) any {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		inner, isMap := value.(map[string]any)
		if !isMap {
			break
		}
		value = inner[name]
	}
	return value
}

func node(value any) *yaml.Node {
	var n yaml.Node
	_ = n.Encode(value) // it holds only what YAML was decoded into
	return &n
}

// Listing is a study of just those experiments, each laid over the settings.
func Listing(path string, settings spec.Settings, experiments []spec.Settings) *File {
	return &File{Path: path, Settings: settings, entries: experiments, shaped: true}
}

// HasCells reports whether it has a sweep or experiments.
func (f *File) HasCells() bool { return len(f.sweep)+len(f.entries) > 0 }

// Cells gives the settings of each cell, under the flags.
func (f *File) Cells() (iter.Seq[spec.Settings], error) { return f.expand() }

// Values gives every value that the file has for any key: at its top, in its sweep and in its experiments.
func (f *File) Values() iter.Seq2[string, any] {
	var axes []axis
	for _, settings := range append([]spec.Settings{f.Settings}, f.entries...) {
		for path, s := range settings {
			axes = append(axes, axis{path: path, values: []any{s.Value}})
		}
	}
	for _, d := range f.sweep {
		axes = append(axes, slices.Concat(d.grids...)...)
	}
	if f.cluster != "" {
		axes = append(axes, axis{path: "cluster", values: []any{f.cluster}})
	}
	return func(yield func(string, any) bool) {
		for _, a := range axes {
			for _, value := range a.values {
				if !yield(a.path, value) {
					return
				}
			}
		}
	}
}
