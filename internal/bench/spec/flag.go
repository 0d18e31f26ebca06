package spec

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// This file is the flags that stand for settings.

// A Dialect is a set of flags and defaults. Both have the same settings and rules.
type Dialect int

const (
	// Run is LLenergyMeasure's: experiment files, and the flags of run and tune.
	Run Dialect = iota
	// Profile is GenAI-Perf's: the flags of profile and analyze, and its config file.
	Profile
)

// A Flag is how a command line gives a setting.
type Flag struct {
	Name, Short string
	Aliases     []string
	// Section is its title in the help. It is "" for a flag that commands without settings have too,
	// and that the caller therefore defines.
	Section string
	Help    string
	// Key is the setting's path.
	Key string
	// Kind is the type of its value, and Item that of a list's numbers. An Object is given as Pairs.
	Kind, Item Kind
	Default    any
	// Unit, if set, says that it takes a duration, which the setting counts in that unit.
	Unit time.Duration
	// Sets, if it is not nil, is the value that the flag gives the setting, whatever its own.
	Sets any
	// Blank says that an empty value is as good as none.
	Blank bool
	// Several, if set, is the key of a list, which the flag gives in place of Key when it is repeated.
	Several string

	dialect Dialect
}

// Pairs is the keys and values of a setting as a command line gives them, each as NAME:VALUE.
type Pairs []string

// KeyFor is the setting's path, when the flag has this value.
func (f Flag) KeyFor(given any) string {
	texts, _ := given.([]string)
	if f.Several != "" && len(texts) > 1 {
		return f.Several
	}
	return f.Key
}

// Value is the setting's value, when the flag has this one.
func (f Flag) Value(given any) any {
	texts, areTexts := given.([]string)
	switch {
	case f.Sets != nil:
		return f.Sets
	case f.Several != "" && len(texts) == 1:
		return texts[0]
	case areTexts && f.Kind == Object:
		return Pairs(texts)
	case areTexts:
		items := make([]any, len(texts))
		for i, text := range texts {
			items[i] = text
		}
		return items
	}
	return given
}

// The sections of the help.
const (
	sharedFlags     = ""
	serverFlags     = "Server"
	loadFlags       = "Load"
	promptFlags     = "Prompts"
	sessionFlags    = "Conversations"
	mediaFlags      = "Images and audio"
	experimentFlags = "Experiment"
	studyFlags      = "Study"
)

// flag adds a flag of profile. spellings is its name, then any other, as in "--header -H".
func (k key) flag(section, spellings string) key { return k.withFlag(Profile, section, spellings) }

// runFlag adds a flag of run.
func (k key) runFlag(section, spellings string) key { return k.withFlag(Run, section, spellings) }

// sharedFlag adds a flag that every measuring command has.
func (k key) sharedFlag(name string) key { return k.runFlag(sharedFlags, name).flag(sharedFlags, name) }

func (k key) withFlag(dialect Dialect, section, spellings string) key {
	f := Flag{Section: section, Key: k.path, dialect: dialect}
	for spelling := range strings.FieldsSeq(spellings) {
		name, isLong := strings.CutPrefix(spelling, "--")
		switch {
		case !isLong:
			f.Short = spelling[1:]
		case f.Name == "":
			f.Name = name
		default:
			f.Aliases = append(f.Aliases, name)
		}
	}
	k.flags = append(slices.Clip(k.flags), f)
	return k
}

// saying gives the last flag a help of its own.
func (k key) saying(help string) key {
	k.flags[len(k.flags)-1].Help = help
	return k
}

// setting makes the last flag one that always gives this value.
func (k key) setting(value any) key {
	k.flags[len(k.flags)-1].Sets = value
	return k
}

// repeatedAs lets the last flag be repeated, to give the list with that key.
func (k key) repeatedAs(path string) key {
	k.flags[len(k.flags)-1].Several = path
	return k
}

// orBlank lets the last flag be empty, as it is when a script's variable is.
func (k key) orBlank() key {
	k.flags[len(k.flags)-1].Blank = true
	return k
}

// timedIn makes the flags take a duration, which the setting counts in that unit.
func (k key) timedIn(unit time.Duration) key {
	for i := range k.flags {
		k.flags[i].Unit = unit
	}
	return k
}

// Flags lists a dialect's flags, in the order of the help. One that gives several settings is
// listed for each.
func (d Dialect) Flags() []Flag {
	var flags []Flag
	for _, k := range keys() {
		for _, f := range k.flags {
			if f.dialect == d {
				flags = append(flags, k.of(d).complete(f))
			}
		}
	}
	return flags
}

// complete gives a flag what it shares with its setting.
func (k key) complete(f Flag) Flag {
	f.Kind = k.kind
	f.Item = k.item
	f.Default = k.fallback
	if f.Sets != nil {
		f.Kind = Boolean
		f.Default = nil
	}
	if f.Help == "" {
		f.Help = asClause(k.help)
	}
	f.Help = origin{dialect: f.dialect}.spell(f.Help)
	return f
}

// asClause lowers the first letter of a sentence, unless it begins with initials.
func asClause(sentence string) string {
	if unicode.IsUpper(rune(sentence[1])) {
		return sentence
	}
	return strings.ToLower(sentence[:1]) + sentence[1:]
}

// flagIn is the flag that gives a setting its value in a dialect.
func (k key) flagIn(dialect Dialect) (Flag, bool) {
	for _, f := range k.flags {
		if f.dialect == dialect && f.Sets == nil {
			return f, true
		}
	}
	return Flag{}, false
}

// RunSettings is the settings that the flags of run give, from their values by name.
func RunSettings(given map[string]any) Settings {
	s := Settings{}
	for _, flag := range Run.Flags() {
		value, isGiven := given[flag.Name]
		if isGiven && value != false {
			s[flag.Key] = ByFlag(flag.Name, flag.Value(value))
		}
	}
	if seconds, isGiven := given["baseline"]; isGiven {
		s["measurement.baseline.enabled"] = ByFlag("baseline", seconds != 0.0)
	}
	return s
}
