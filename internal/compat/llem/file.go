// Package llem reads LLenergyMeasure's experiment and study files: their keys, older spellings,
// bases and sweeps. What the settings mean is package spec's.
package llem

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/yamlfile"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file reads the keys of an experiment or a study.

// maxMerges is of the keys that a cell sweeps, and of dotted arguments. Each copies those before it.
const maxMerges = 1000

// File is an experiment or a study, as it was written.
type File struct {
	Path     string // "" if there are only flags
	Settings spec.Settings
	// Flags go over all else, in each cell.
	Flags spec.Settings
	// StartFirst puts the starting point before the cells of the sweep.
	StartFirst bool
	sweep      []dimension
	// shaped says that the file has the key sweep or experiments, even an empty one.
	shaped bool
	// entries are the explicit experiments.
	entries []spec.Settings
	// cluster is the scheduler that the file names, if any.
	cluster string
	notes   notice.List
}

type fileReader struct {
	yamlfile.Walker
	merges int // of an argument into those before it
	ranged int // the values that ranges have come to
	file   *File
	swept  map[string]string // where each plain axis is
	bases  int               // how many files this one is the base of
}

// ReadFile reads an experiment or a study, and refuses any key that is not known.
func ReadFile(path string) (*File, error) { return readFile(path, 0) }

func readFile(path string, bases int) (*File, error) {
	root, err := yamlfile.Parse(path)
	switch {
	case errors.Is(err, yamlfile.ErrAbsent):
		return nil, fmt.Errorf("%w; give an experiment file, or -m MODEL -e ENGINE", err)
	case errors.Is(err, yamlfile.ErrEmpty):
		return nil, fmt.Errorf("%w; the least that it needs is task: {model: NAME}", err)
	case err != nil:
		return nil, err
	}
	r := &fileReader{Walker: yamlfile.Walker{Path: path}, file: &File{Path: path, Settings: spec.Settings{}}, swept: map[string]string{}, bases: bases}
	return r.file, r.top(root)
}

// top reads the keys that shape a study, and leaves the rest to section.
func (r *fileReader) top(root *yaml.Node) error {
	entries, err := r.Pairs(root, 0)
	var base *File
	for _, e := range entries {
		name := strings.ToLower(strings.TrimSpace(e.Key.Value))
		r.file.shaped = r.file.shaped || name == "sweep" || name == "experiments"
		shapes := name == "sweep" || name == "experiments" || name == "base"
		switch {
		case err != nil:
		case strings.HasPrefix(name, "x-") || strings.HasPrefix(name, "_"): // a home for anchors
		case (shapes || name == "lora") && e.Value.Tag == "!!null":
		case name == "sweep":
			err = r.sweep("", e.Value, 1)
			r.file.sweep = groupsOverAxes(r.file.sweep)
		case name == "experiments":
			err = r.experiments(e.Value)
		case name == "base":
			base, err = r.base(e.Value)
		default:
			err = r.entry(r.file.Settings, "", e, 0)
		}
	}
	f := r.file
	if err == nil && base != nil {
		f.Settings = base.Settings.With(f.Settings)
		f.cluster = cmp.Or(f.cluster, base.cluster)
		f.notes = append(f.notes, base.notes...)
		if len(base.sweep)+len(base.entries) > 0 {
			f.notes.Add(runcode.SettingsUnused, "A base gives only settings, so the sweep and experiments of %s are not used.", base.Path)
		}
	}
	return err
}

func (r *fileReader) base(n *yaml.Node) (*File, error) {
	const maxBases = 8
	v, err := r.Value(n, 1)
	path, _ := v.(string)
	switch {
	case err != nil:
		return nil, err
	case path == "":
		return nil, fmt.Errorf("%s: base must be the path of one experiment file", r.Place(n))
	case r.bases == maxBases:
		return nil, fmt.Errorf("%s: the bases go over %d deep, or round in a circle; remove one", r.Place(n), maxBases)
	}
	folder := filepath.Dir(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.Path), path)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s: the base %s does not exist; give its path from this file's folder", r.Place(n), path)
	}
	base, err := readFile(path, r.bases+1)
	if err != nil {
		return nil, err
	}
	// What lies beside the base is named from this file's folder.
	base.Settings.MovePaths(func(named string) string {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), named))
		if err != nil || filepath.IsAbs(named) {
			return named
		}
		return filepath.Join(folder, named)
	})
	return base, nil
}

func (r *fileReader) experiments(n *yaml.Node) (err error) {
	n, err = r.Enter(n, 1)
	if err != nil {
		return err
	}
	if n.Kind != yaml.SequenceNode {
		return fmt.Errorf("%s: experiments must be a list; begin each with a dash", r.Place(n))
	}
	for _, item := range n.Content {
		entry := spec.Settings{}
		if err := r.section(entry, "", item, 2); err != nil {
			return err
		}
		for path, s := range entry {
			if spec.OfStudy(path) {
				return notOfCell(s.Place, path)
			}
		}
		r.file.entries = append(r.file.entries, entry)
	}
	return nil
}

func notOfCell(place, path string) error {
	return fmt.Errorf("%s: %s is the same for the whole study; move it to the top of the file", place, path)
}

func (r *fileReader) section(into spec.Settings, prefix string, n *yaml.Node, depth int) error {
	if n.Tag == "!!null" && prefix != "" {
		return nil
	}
	entries, err := r.Pairs(n, depth)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = r.entry(into, prefix, entries[i], depth)
	}
	return err
}

func (r *fileReader) entry(into spec.Settings, prefix string, e yamlfile.Pair, depth int) error {
	written := prefix + strings.TrimSpace(e.Key.Value)
	path := strings.ToLower(written)
	place := r.Place(e.Key)
	rest, ofCluster := strings.CutPrefix(path, "cluster.")
	kind, _, _ := strings.Cut(rest, ".")
	if ofCluster && spec.IsSection("cluster."+kind) {
		if r.file.cluster != "" && r.file.cluster != kind {
			return fmt.Errorf("%s: a study goes to one cluster; keep %s or %s", place, r.file.cluster, kind)
		}
		r.file.cluster = kind
	}
	k, inner, isKey := within(written)
	earlier, twice := into[k.Path]
	switch {
	case !isKey && spec.IsSection(modernize(path)):
		return r.section(into, path+".", e.Value, depth+1)
	case !isKey:
		return fmt.Errorf("%s: %w", place, unknownKey(path))
	case twice && k.Kind != spec.Object:
		return fmt.Errorf("%s: %s is already given at %s; keep one", place, k.Path, earlier.Place)
	}
	if twice {
		r.merges++
		if r.merges > maxMerges {
			return fmt.Errorf("%s: over %d of the engines' arguments are given apart; write those of %s as one map", place, maxMerges, k.Path)
		}
	}
	value, err := r.valueOf(k, e.Value, depth+1)
	s := spec.Setting{Value: nest(inner, value), Place: place}
	if inner == "" {
		s.Places = r.placesWithin(e.Value)
	}
	into.Set(k.Path, s)
	return err
}

// placesWithin has the lines of a map's keys.
func (r *fileReader) placesWithin(n *yaml.Node) map[string]string {
	n = yamlfile.Target(n)
	if n.Kind != yaml.MappingNode {
		return nil
	}
	places := map[string]string{}
	for pair := range slices.Chunk(n.Content, 2) {
		places[pair[0].Value] = r.Place(pair[0])
	}
	return places
}

// valueOf is value, but has the key settle what a scalar is. Text keeps its spelling, as in
// 1.10 or 007, and a number or a boolean may be in quotes, as LLenergyMeasure allows.
func (r *fileReader) valueOf(k spec.Key, n *yaml.Node, depth int) (v any, err error) {
	typed := *yamlfile.Target(n)
	isText := typed.Tag == "!!str"
	switch {
	case typed.Kind == yaml.SequenceNode && k.Kind != spec.Object:
		items := make([]any, len(typed.Content))
		_, err = r.Enter(n, depth)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = r.valueOf(k, typed.Content[i], depth+1)
		}
		return items, err
	case k.Kind == spec.String && (typed.Tag == "!!int" || typed.Tag == "!!float"):
		typed.Tag = "!!str"
	case isText && (k.Kind == spec.Integer || k.Kind == spec.Real) && plainNumber.MatchString(typed.Value),
		isText && k.Kind == spec.Boolean && (typed.Value == "true" || typed.Value == "false"):
		typed.Tag = ""
		typed.Style = 0
	default:
		return r.Value(n, depth)
	}
	return r.Value(&typed, depth)
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// nest puts a value in maps, by the names of a dotted path, which may be empty.
func nest(path string, value any) any {
	if path == "" {
		return value
	}
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{name: value}
	}
	return value
}
