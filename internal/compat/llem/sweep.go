package llem

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/yamlfile"
)

// This file reads a sweep. It expands nothing but ranges, so a vast one is still small.

// An axis is the values that one key takes, each as Settings holds it.
type axis struct {
	path, inner, place string // inner is the rest of an engine's argument
	values             []any
}

// A grid is axes that cross. One with none is the single cell that changes nothing.
type grid []axis

// A dimension is alternative grids: a group's entries, or one plain axis.
type dimension struct {
	name, place string
	engine      string // the only one that it applies to, or ""
	group       bool
	grids       []grid
}

// groupsOverAxes moves to the end each group that sets a key which a later axis sweeps,
// so that its entries have the last word wherever it is written.
func groupsOverAxes(sweep []dimension) []dimension {
	type argument struct{ path, inner string }
	sweptLater := map[argument]bool{}
	var kept, moved []dimension
	for _, d := range slices.Backward(sweep) {
		axes := slices.Concat(d.grids...)
		if !d.group {
			sweptLater[argument{axes[0].path, axes[0].inner}] = true
		}
		if d.group && slices.ContainsFunc(axes, func(a axis) bool { return sweptLater[argument{a.path, a.inner}] }) {
			moved = append(moved, d)
		} else {
			kept = append(kept, d)
		}
	}
	backward := slices.Concat(moved, kept)
	slices.Reverse(backward)
	return backward
}

func (r *fileReader) sweep(prefix string, n *yaml.Node, depth int) error {
	entries, err := r.Pairs(n, depth)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = r.dimension(prefix+strings.TrimSpace(entries[i].Key.Value), entries[i], depth+1)
	}
	return err
}

func (r *fileReader) dimension(name string, e yamlfile.Pair, depth int) error {
	n, err := r.Enter(e.Value, depth)
	if err != nil {
		return err
	}
	if n.Kind == yaml.MappingNode && !isRange(n) {
		return r.sweep(name+".", n, depth)
	}
	d := dimension{name: name, place: r.Place(e.Key), group: isGroup(name, n)}
	first, _, dotted := strings.Cut(strings.ToLower(name), ".")
	if dotted && slices.Contains(engine.Names(), first) {
		d.engine = first
	}
	alternatives := n.Content
	if !d.group {
		g, err := r.axes(name, e, depth)
		if err != nil {
			return err
		}
		if earlier, twice := r.swept[g[0].path+"."+g[0].inner]; twice {
			return fmt.Errorf("%s: %s is already swept at %s; keep one list", d.place, name, earlier)
		}
		r.swept[g[0].path+"."+g[0].inner] = d.place
		d.grids = []grid{g}
		alternatives = nil
	}
	for _, alternative := range alternatives {
		if yamlfile.Target(alternative).Kind != yaml.MappingNode {
			return fmt.Errorf("%s: %s mixes alternatives with plain values; make each a map, with {} for the unchanged one", r.Place(alternative), name)
		}
		g, err := r.grid("", alternative, depth+1)
		if err != nil {
			return err
		}
		d.grids = append(d.grids, g)
	}
	r.file.sweep = append(r.file.sweep, d)
	return nil
}

// isGroup is true of a list of maps, unless they are values of an engine's argument.
func isGroup(name string, n *yaml.Node) (group bool) {
	k, _, isKey := within(name)
	for i := 0; n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		item := yamlfile.Target(n.Content[i])
		if item.Kind == yaml.MappingNode {
			group = true
			if len(item.Content) > 0 && isKey && k.Kind == spec.Object {
				first, _, _ := strings.Cut(item.Content[0].Value, ".")
				return spec.IsSection(first) || item.Content[0].Tag == "!!merge"
			}
		}
	}
	return group
}

func (r *fileReader) grid(prefix string, n *yaml.Node, depth int) (g grid, err error) {
	entries, err := r.Pairs(n, depth)
	for i := 0; i < len(entries) && err == nil; i++ {
		var more grid
		more, err = r.axes(prefix+strings.TrimSpace(entries[i].Key.Value), entries[i], depth+1)
		g = append(g, more...)
	}
	return g, err
}

// axes reads one key's values, or those of each key in a section. A map that is given to
// an engine's argument is one value, with any lists in it.
func (r *fileReader) axes(written string, e yamlfile.Pair, depth int) (grid, error) {
	n := yamlfile.Target(e.Value)
	place := r.Place(e.Key)
	k, inner, isKey := within(written)
	if n.Kind == yaml.MappingNode && !isRange(n) && (!isKey || inner == "") {
		return r.grid(written+".", e.Value, depth)
	}
	switch {
	case !isKey:
		return nil, fmt.Errorf("%s: %w", place, unknownKey(strings.ToLower(written)))
	case spec.OfStudy(k.Path):
		return nil, notOfCell(place, k.Path)
	}
	v, err := r.valueOf(k, e.Value, depth)
	if err != nil {
		return nil, err
	}
	values, isList := v.([]any)
	ends, _ := v.(map[string]any)
	switch {
	case isRange(n):
		values, err = spread(ends, k, maxCells-r.ranged)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		r.ranged += len(values)
	case !isList:
		values = []any{v}
	case len(values) == 0:
		return nil, fmt.Errorf("%s: %s has no values, which leaves no cell; give some, or for an empty list [[]]", place, written)
	}
	for i := range values {
		values[i] = nest(inner, values[i])
	}
	return grid{{k.Path, inner, place, values}}, nil
}
