package spec

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/notice"
)

// A resolver reads checked settings, with the defaults behind them.
type resolver struct {
	given    Settings
	defaults map[string]any
	getenv   func(string) string
	folder   string // the file's, or ""
	used     map[string]bool
	// elsewhere says that absolute paths are another machine's.
	elsewhere bool
	datasets  map[string]error // those checked, which a study's cells share
	// assumed, if it is not nil, collects the defaults that were read.
	assumed Settings
	// derived is a key among the given whose value only follows from another's, or "".
	derived string
	e       Experiment
	err     error
}

func (s Settings) resolver(getenv func(string) string) *resolver {
	r := &resolver{given: make(Settings, len(s)), used: map[string]bool{}, datasets: map[string]error{}, getenv: getenv, e: Experiment{Command: "run"}}
	for _, path := range slices.Sorted(maps.Keys(s)) {
		k, known := lookup(path)
		switch v, err := k.check(s[path].Value); {
		case !known:
			r.err = cmp.Or(r.err, fmt.Errorf("%s: %w", s[path].Place, unknownKey(path)))
		case err != nil:
			r.err = cmp.Or(r.err, fmt.Errorf("%s: %w", s[path].Place, err))
		case v != nil || k.nullable:
			r.given[path] = Setting{v, s[path].Place}
		}
	}
	return r
}

func (r *resolver) has(path string) bool {
	_, given := r.given[path]
	return given
}

func (r *resolver) get(path string) any {
	if s, given := r.given[path]; given {
		r.used[path] = true
		return s.Value
	}
	v := r.fallback(path)
	if r.assumed != nil && v != nil {
		r.assumed[path] = Setting{Value: v}
	}
	return v
}

func (r *resolver) fallback(path string) any {
	if v, ok := r.defaults[path]; ok {
		return v
	}
	k, _ := lookup(path)
	return k.fallback
}

func as[T any](v any) T {
	typed, _ := v.(T)
	return typed
}

func (r *resolver) text(path string) string   { return as[string](r.get(path)) }
func (r *resolver) flag(path string) bool     { return as[bool](r.get(path)) }
func (r *resolver) list(path string) []string { return as[[]string](r.get(path)) }
func (r *resolver) count(path string) int     { return int(r.number(path)) }

func (r *resolver) number(path string) float64 {
	n, _ := Number(r.get(path))
	return n
}

func (r *resolver) optional(path string) *float64 {
	if n, ok := Number(r.get(path)); ok {
		return &n
	}
	return nil
}

// refuse records the first error, at the place of the first of the keys that is given.
func (r *resolver) refuse(keys, format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for path := range strings.FieldsSeq(keys) {
		if r.has(path) {
			err = fmt.Errorf("%s: %w", r.given[path].Place, err)
			break
		}
	}
	r.err = cmp.Or(r.err, err)
}

func (r *resolver) variable(name string) string { return Variable(r.getenv, name) }

// Variable reads a setting from the environment, under our name or else LLenergyMeasure's.
func Variable(getenv func(string) string, name string) string {
	return cmp.Or(getenv("WATTMARK_"+name), getenv("LLEM_"+name))
}

// home expands ~, which in a file no shell has.
func (r *resolver) home(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(r.getenv("HOME"), path[1:])
	}
	return path
}

// locate finds a relative path beside the file, if it is not in the working folder.
func (r *resolver) locate(path string) string {
	path = r.home(path)
	if _, err := os.Stat(path); err != nil && path != "" && r.folder != "" && !filepath.IsAbs(path) {
		if _, err := os.Stat(filepath.Join(r.folder, path)); err == nil {
			return filepath.Join(r.folder, path)
		}
	}
	return path
}

// floor warns of a wait that is shorter than LLenergyMeasure would allow.
func (r *resolver) floor(path string, least float64) float64 {
	if own, ok := Number(r.defaults[path]); ok {
		least = min(least, own)
	}
	seconds := r.number(path)
	if seconds < least {
		r.e.Notes.Add(notice.ShortWait, "%s is %g, under the usual floor of %g s, so the card may not have settled.", path, seconds, least)
	}
	return seconds
}

// noteUnused names the file's settings that this engine, mode and method have no use for.
func (r *resolver) noteUnused(written Settings) {
	var unused []string
	for path := range written {
		if !r.has(path) || r.used[path] || !ofCell(path) || r.given[path].Place != written[path].Place || isForOthers(path) {
			continue
		}
		if section := scope(path); section != "" && section != r.e.Engine && section != r.e.ServingMode {
			path = section
		}
		unused = append(unused, path)
	}
	inEffect := r.e.Launch.essential().Execution
	for option, value := range r.e.Launch.Execution {
		if inEffect[option] == nil && value != false {
			unused = append(unused, r.e.Engine+".llem_execution."+option)
		}
	}
	slices.Sort(unused)
	if len(unused) > 0 {
		r.e.Notes.Add(notice.SettingsUnused, "The settings %s do not apply to %s in %s mode with this method, and are not used.", strings.Join(slices.Compact(unused), ", "), r.e.Engine, r.e.ServingMode)
	}
}

// scope is the engine or the mode that a key is for, or "" if it is for all.
func scope(path string) string {
	if section, rest, _ := strings.Cut(path, "."); rest != "" && (section == Offline || section == Server || slices.Contains(engine.Names(), section)) {
		return section
	}
	return ""
}

// isForOthers is true of the tables that list every engine, of which a run needs one line.
func isForOthers(path string) bool {
	return strings.HasPrefix(path, "runners.") || strings.HasPrefix(path, "images.")
}
