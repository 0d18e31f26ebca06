package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// This file names a setting as its user would, and finds where it was given.

// An origin is how an experiment's settings reached it.
type origin struct {
	dialect Dialect
	given   Settings
	// inFile says that the user has an experiment file, and so sets keys rather than flags.
	inFile bool
	// foreign has the keys of another program's file, by ours.
	foreign map[string]string
	// inputs is the local files that they were found to name.
	inputs Inputs
}

// name is a setting as the user gave it, or else would.
func (o origin) name(path string) string {
	own := cmp.Or(o.given[path].Name, o.foreign[path])
	if own != "" {
		return own
	}
	k, _ := lookup(path)
	f, hasFlag := k.flagIn(o.dialect)
	if hasFlag && !o.inFile {
		return "--" + f.Name
	}
	return path
}

// mention matches a setting's path in braces, as the help and the rules' messages write it.
var mention = regexp.MustCompile(`\{[a-z0-9_.]+\}`)

// spell puts the user's name for each setting that a text mentions.
func (o origin) spell(text string) string {
	return mention.ReplaceAllStringFunc(text, func(braced string) string {
		path := strings.Trim(braced, "{}")
		if _, known := lookup(path); !known {
			return braced
		}
		return o.name(path)
	})
}

// paths has the key of each setting that the experiment can have. The layers below know a
// setting by the name of its flag, or if it has none by its key.
func (e Experiment) paths() map[notice.Setting]string {
	paths := map[notice.Setting]string{}
	for _, k := range keys() {
		section := Scope(k.path)
		if section != "" && section != e.Engine && (section != Server || e.ServingMode == Offline) {
			continue
		}
		if len(k.flags) == 0 && e.origin.dialect == Run && ofOneRun(k.path) && !isForOthers(k.path) {
			paths[notice.Setting(k.path)] = k.path
		}
		for _, f := range k.flags {
			id := notice.Setting(f.Name)
			_, isGiven := e.origin.given[k.path]
			switch {
			case f.Sets != nil, e.origin.dialect == Profile && f.dialect != Profile:
			case paths[id] == "", isGiven:
				paths[id] = k.path
			}
		}
	}
	if e.origin.dialect == Profile {
		paths[setting.ConcurrencyCap] = concurrency
		return paths
	}
	// The flags of profile that a file has another key for, here.
	if _, known := lookup(e.Engine + ".endpoint_type"); known {
		paths[runsetting.EndpointType] = e.Engine + ".endpoint_type"
	}
	if e.ServingMode == Offline {
		paths["request-count"] = "task.dataset.n_prompts"
		paths[setting.WarmupRequests] = "offline.warmup.n_prompts"
	}
	if e.ServingMode == Offline && !engine.Lookup(e.Engine).HasWorker() {
		paths[setting.Concurrency] = "offline.concurrency"
	}
	return paths
}

// Names is how the experiment's user spells its settings.
func (e Experiment) Names() notice.Names {
	names := notice.Names{}
	maps.Copy(names, e.Measurement.Names) // the command's own flags
	for id, path := range e.paths() {
		names[id] = e.origin.name(path)
	}
	return names
}

// Explain puts an error from a lower layer in the user's terms: its settings are spelt as the user
// would, and one that finds fault with a line of a file begins with that place.
func (e Experiment) Explain(err error) error {
	if err == nil {
		return nil
	}
	spelt := e.Names().Spell(err)
	about, _ := notice.About(err)
	s := e.origin.given[e.paths()[about]]
	if s.Place == "" || s.IsFlag() {
		return spelt
	}
	return fmt.Errorf("%s: %w", s.Place, spelt)
}
