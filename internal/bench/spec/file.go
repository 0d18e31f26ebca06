package spec

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file reads the keys of an experiment or a study.

// maxMerges is of the keys that a cell sweeps, and of dotted arguments. Each copies those before it.
const maxMerges = 1000

// File is an experiment or a study, as it was written.
type File struct {
	Path     string // "" if there are only flags
	Settings Settings
	// Flags go over all else, in each cell.
	Flags Settings
	// StartFirst puts the starting point before the cells of the sweep.
	StartFirst bool
	sweep      []dimension
	// shaped says that the file has the key sweep or experiments, even an empty one.
	shaped bool
	// entries are the explicit experiments.
	entries []Settings
	// cluster is the scheduler that the file names, if any.
	cluster string
	notes   notice.List
}

type fileReader struct {
	walker
	merges int // of an argument into those before it
	ranged int // the values that ranges have come to
	file   *File
	swept  map[string]string // where each plain axis is
	bases  int               // how many files this one is the base of
}

// ReadFile reads an experiment or a study, and refuses any key that is not known.
func ReadFile(path string) (*File, error) { return readFile(path, 0) }

func readFile(path string, bases int) (*File, error) {
	root, err := parse(path)
	if err != nil {
		return nil, err
	}
	r := &fileReader{walker: walker{path: path}, file: &File{Path: path, Settings: Settings{}}, swept: map[string]string{}, bases: bases}
	return r.file, r.top(root)
}

// top reads the keys that shape a study, and leaves the rest to section.
func (r *fileReader) top(root *yaml.Node) error {
	entries, err := r.pairs(root, 0)
	var base *File
	for _, e := range entries {
		name := strings.ToLower(strings.TrimSpace(e.key.Value))
		r.file.shaped = r.file.shaped || name == "sweep" || name == "experiments"
		switch shapes := name == "sweep" || name == "experiments" || name == "base"; {
		case err != nil:
		case strings.HasPrefix(name, "x-") || strings.HasPrefix(name, "_"): // a home for anchors
		case (shapes || name == "lora") && e.value.Tag == "!!null":
		case name == "sweep":
			err = r.sweep("", e.value, 1)
			r.file.sweep = groupsOverAxes(r.file.sweep)
		case name == "experiments":
			err = r.experiments(e.value)
		case name == "base":
			base, err = r.base(e.value)
		default:
			err = r.entry(r.file.Settings, "", e, 0)
		}
	}
	if f := r.file; err == nil && base != nil {
		f.Settings = base.Settings.With(f.Settings)
		f.cluster = cmp.Or(f.cluster, base.cluster)
		f.notes = append(f.notes, base.notes...)
		if len(base.sweep)+len(base.entries) > 0 {
			f.notes.Add(notice.SettingsUnused, "A base gives only settings, so the sweep and experiments of %s are not used.", base.Path)
		}
	}
	return err
}

func (r *fileReader) base(n *yaml.Node) (*File, error) {
	const maxBases = 8
	v, err := r.value(n, 1)
	path, _ := v.(string)
	switch {
	case err != nil:
		return nil, err
	case path == "":
		return nil, fmt.Errorf("%s: base must be the path of one experiment file", r.place(n))
	case r.bases == maxBases:
		return nil, fmt.Errorf("%s: the bases go over %d deep, or round in a circle; remove one", r.place(n), maxBases)
	}
	folder := filepath.Dir(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.path), path)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s: the base %s does not exist; give its path from this file's folder", r.place(n), path)
	}
	base, err := readFile(path, r.bases+1)
	if err != nil {
		return nil, err
	}
	// What lies beside the base is named from this file's folder.
	for _, name := range []string{"task.model", datasetSource, inputFile, tokenizerName} {
		s := base.Settings[name]
		prefix, named := splitPath(s.Value)
		if named == "" || filepath.IsAbs(named) {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), named)); err == nil {
			s.Value = prefix + filepath.Join(folder, named)
			base.Settings[name] = s
		}
	}
	return base, nil
}

// splitPath parts the path in a setting's value from the prefix that marks a trace.
func splitPath(value any) (prefix, path string) {
	path, isTrace := strings.CutPrefix(as[string](value), tracePrefix)
	if isTrace {
		return tracePrefix, path
	}
	return "", path
}

func (r *fileReader) experiments(n *yaml.Node) (err error) {
	n, err = r.enter(n, 1)
	if err != nil {
		return err
	}
	if n.Kind != yaml.SequenceNode {
		return fmt.Errorf("%s: experiments must be a list; begin each with a dash", r.place(n))
	}
	for _, item := range n.Content {
		entry := Settings{}
		if err := r.section(entry, "", item, 2); err != nil {
			return err
		}
		for path, s := range entry {
			if ofStudy(path) {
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

func (r *fileReader) section(into Settings, prefix string, n *yaml.Node, depth int) error {
	if n.Tag == "!!null" && prefix != "" {
		return nil
	}
	entries, err := r.pairs(n, depth)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = r.entry(into, prefix, entries[i], depth)
	}
	return err
}

func (r *fileReader) entry(into Settings, prefix string, e pair, depth int) error {
	written := prefix + strings.TrimSpace(e.key.Value)
	path := strings.ToLower(written)
	place := r.place(e.key)
	if rest, ok := strings.CutPrefix(path, "cluster."); ok && isSection("cluster."+strings.Split(rest, ".")[0]) {
		kind, _, _ := strings.Cut(rest, ".")
		if r.file.cluster != "" && r.file.cluster != kind {
			return fmt.Errorf("%s: a study goes to one cluster; keep %s or %s", place, r.file.cluster, kind)
		}
		r.file.cluster = kind
	}
	k, inner, isKey := within(written)
	switch earlier, twice := into[k.path]; {
	case !isKey && isSection(modernize(path)):
		return r.section(into, path+".", e.value, depth+1)
	case !isKey:
		return fmt.Errorf("%s: %w", place, unknownKey(path))
	case twice && k.kind != Object:
		return fmt.Errorf("%s: %s is already given at %s; keep one", place, k.path, earlier.Place)
	}
	if _, again := into[k.path]; again {
		r.merges++
		if r.merges > maxMerges {
			return fmt.Errorf("%s: over %d of the engines' arguments are given apart; write those of %s as one map", place, maxMerges, k.path)
		}
	}
	value, err := r.valueOf(k, e.value, depth+1)
	into.set(k.path, Setting{Value: nest(inner, value), Place: place})
	return err
}

// valueOf is value, but has the key settle what a scalar is. Text keeps its spelling, as in
// 1.10 or 007, and a number or a boolean may be in quotes, as LLenergyMeasure allows.
func (r *fileReader) valueOf(k key, n *yaml.Node, depth int) (v any, err error) {
	typed := *target(n)
	switch isText := typed.Tag == "!!str"; {
	case typed.Kind == yaml.SequenceNode && k.kind != Object:
		items := make([]any, len(typed.Content))
		_, err = r.enter(n, depth)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = r.valueOf(k, typed.Content[i], depth+1)
		}
		return items, err
	case k.kind == String && (typed.Tag == "!!int" || typed.Tag == "!!float"):
		typed.Tag = "!!str"
	case isText && (k.kind == Integer || k.kind == Real) && plainNumber.MatchString(typed.Value),
		isText && k.kind == Boolean && (typed.Value == "true" || typed.Value == "false"):
		typed.Tag, typed.Style = "", 0
	default:
		return r.value(n, depth)
	}
	return r.value(&typed, depth)
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
