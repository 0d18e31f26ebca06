package spec

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// A resolver makes an experiment of checked settings, with the defaults behind them. Its rules go
// on after a refusal, and the first refusal is the one reported.
type resolver struct {
	draft
	given Settings
	// defaults goes over the table's: the engine's own, and those that follow from other settings.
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
	// outOfRange is the engine's argument that err is about, if its value is wrong in itself.
	outOfRange placed

	// mode is the serving mode, which a profile has without storing it.
	mode string
	// api is the endpoint type in use, apiKey the key that chooses it, and able what it can do.
	api, apiKey string
	able        protocol.Able
	// untimed says that a trace has no times to be sent at, and holdsConversations that it is made of those.
	untimed, holdsConversations bool

	err error
}

func (s Settings) resolver(from origin, getenv func(string) string) *resolver {
	r := &resolver{given: make(Settings, len(s)), used: map[string]bool{}, datasets: map[string]error{}, getenv: getenv}
	from.given = r.given
	from.inputs = Inputs{}
	r.origin = from
	for _, path := range slices.Sorted(maps.Keys(s)) {
		err := r.take(path, s[path])
		if err != nil && r.err == nil {
			r.err = err
		}
	}
	return r
}

// take checks a setting, and adds it to those given.
func (r *resolver) take(path string, s Setting) error {
	k, known := lookup(path)
	if !known {
		return s.Errorf("%.80s is not a key that this version of wattmark knows", path)
	}
	name := cmp.Or(s.Name, path)
	f, _ := k.flagIn(r.origin.dialect)
	if s.IsFlag() && f.Unit != 0 {
		name += ", in " + unitName(f.Unit) + ","
	}
	value, err := k.of(r.origin.dialect).check(name, s.Value)
	if err != nil {
		// The engine is not settled yet, so the fix is for the one that the setting belongs to.
		from := r.origin
		from.given = Settings{path: s}
		return s.Errorf("%w", Experiment{Engine: Scope(path), origin: from}.Names().Spell(err))
	}
	if value != nil || k.nullable {
		s.Value = value
		r.given[path] = s
	}
	return nil
}

func unitName(unit time.Duration) string {
	return map[time.Duration]string{time.Millisecond: "ms", time.Second: "seconds", time.Hour: "hours"}[unit]
}

func (r *resolver) name(path string) string { return r.origin.name(path) }

// differs reports whether a setting is given, and is not at its default.
func (r *resolver) differs(path string) bool {
	s, given := r.given[path]
	return given && s.Value != nil && Text(s.Value) != Text(r.fallback(path))
}

// firstDiffering is the first of some settings that differs from its default, or "".
func (r *resolver) firstDiffering(paths string) string {
	for path := range strings.FieldsSeq(paths) {
		if r.differs(path) {
			return path
		}
	}
	return ""
}

// assume changes a setting's default, because of another setting.
func (r *resolver) assume(path string, value any) {
	defaults := map[string]any{}
	maps.Copy(defaults, r.defaults)
	defaults[path] = value
	r.defaults = defaults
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
	return k.of(r.origin.dialect).fallback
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

// whole is count for a number that may be too large for a float to hold exactly.
func (r *resolver) whole(path string) int64 {
	if n, isExact := r.get(path).(int); isExact {
		return int64(n)
	}
	return int64(r.number(path))
}

func (r *resolver) optional(path string) *float64 {
	if n, ok := Number(r.get(path)); ok {
		return &n
	}
	return nil
}

// refuse records an error at the place of the first of some settings that is given. The format may
// mention a setting as {its.path}. A flag that the message names needs no place before it.
func (r *resolver) refuse(paths, format string, args ...any) {
	if r.err != nil {
		return
	}
	r.err = r.Names().Spell(fmt.Errorf(r.origin.spell(format), args...))
	for path := range strings.FieldsSeq(paths) {
		s := r.given[path]
		isNamed := strings.Contains(format, "{"+path+"}") || slices.Contains(args, any(s.Name))
		if s.Place != "" && (!s.IsFlag() || !isNamed) {
			r.err = fmt.Errorf("%s: %w", s.Place, r.err)
			return
		}
	}
}

// reject records an error that already names the setting at fault, which is one of some.
func (r *resolver) reject(paths string, err error) {
	if r.err != nil {
		return
	}
	if _, named := notice.About(err); named {
		r.err = r.Explain(err)
		return
	}
	path := cmp.Or(r.firstDiffering(paths), paths)
	r.err = r.given[path].Errorf("%w", err)
}

// unused warns of a setting that changes nothing. Its format is as refuse's.
func (r *resolver) unused(format string, args ...any) {
	r.Notes.Add(runcode.SettingsUnused, "%s.", fmt.Sprintf(r.origin.spell(format), args...))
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

// search finds a relative path beside the file, if it is not in the working folder.
func (r *resolver) search(path string) string {
	if r.origin.dialect == Profile { // as in GenAI-Perf, a path is taken as it stands
		return path
	}
	path = r.home(path)
	if path == "" || r.folder == "" || filepath.IsAbs(path) || exists(path) {
		return path
	}
	beside := filepath.Join(r.folder, path)
	if exists(beside) {
		return beside
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// floor warns of a wait that is shorter than LLenergyMeasure would allow.
func (r *resolver) floor(path string, least float64) float64 {
	if own, ok := Number(r.defaults[path]); ok {
		least = min(least, own)
	}
	seconds := r.number(path)
	if seconds < least {
		r.Notes.Add(runcode.ShortWait, "%s is %g, under the usual floor of %g s, so the card may not have settled.", path, seconds, least)
	}
	return seconds
}

// noteUnused names the file's settings that this engine, mode and method have no use for.
func (r *resolver) noteUnused() {
	var unused []string
	for path, s := range r.given {
		if r.used[path] || s.IsFlag() || !ofCell(path) || isForOthers(path) {
			continue
		}
		section := Scope(path)
		if section != "" && section != r.Engine && section != r.ServingMode {
			path = section
		}
		unused = append(unused, path)
	}
	inEffect := r.Launch.essential().Execution
	for option, value := range r.Launch.Execution {
		if inEffect[option] == nil && value != false {
			unused = append(unused, r.Engine+".llem_execution."+option)
		}
	}
	slices.Sort(unused)
	if len(unused) > 0 {
		r.Notes.Add(runcode.SettingsUnused, "The settings %s do not apply to %s in %s mode with this method, and are not used.", strings.Join(slices.Compact(unused), ", "), r.Engine, r.ServingMode)
	}
}

var engineNames = sync.OnceValue(engine.Names)

// Scope is the engine or the mode that a key is for, or "" if it is for all.
func Scope(path string) string {
	section, rest, _ := strings.Cut(path, ".")
	if rest != "" && (section == Offline || section == Server || slices.Contains(engineNames(), section)) {
		return section
	}
	return ""
}

// isForOthers is true of the tables that list every engine, of which a run needs one line.
func isForOthers(path string) bool {
	return strings.HasPrefix(path, "runners.") || strings.HasPrefix(path, "images.")
}
