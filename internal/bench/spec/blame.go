package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// This file leads from an engine's complaint back to the line of the file that caused it.

// argumentSections are the keys whose maps go to the engine. Earlier ones go over later.
func (e Experiment) argumentSections() []string {
	return []string{e.Engine + ".engine_params", e.Engine + ".sampling_params", "passthrough_kwargs"}
}

// An argument is one setting that the user gave the engine.
type argument struct {
	path, name, place string
	value             any
}

func (e Experiment) arguments() (all []argument) {
	given := e.origin.given
	for _, section := range e.argumentSections() {
		values := as[map[string]any](given[section].Value)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			all = append(all, argument{section + "." + name, name, given[section].placeOf(name), values[name]})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Launch.Execution)) {
		path := e.Engine + ".llem_execution." + name
		s, isGiven := given[path]
		if isGiven && name != "batch_size" { // the table has checked it
			all = append(all, argument{path, name, s.Place, s.Value})
		}
	}
	return all
}

// HasArguments reports whether the user gave the engine any of its own.
func (e Experiment) HasArguments() bool { return len(e.arguments()) > 0 }

// BlameArgument makes an error of what the engine said, at the argument that it names first, or
// failing that whose value it quotes.
func (e Experiment) BlameArgument(complaint string) error {
	all := e.arguments()
	byName := func(a argument) string { return a.name }
	byValue := func(a argument) string { return as[string](a.value) }
	for _, spelling := range []func(argument) string{byName, byValue} {
		a, found := firstMentioned(complaint, all, spelling)
		if found {
			return Setting{Place: a.place}.Errorf("%s is refused by %s: %s", a.path, e.Engine, complaint)
		}
	}
	var place string
	if len(all) > 0 {
		place = all[0].place
	}
	return Setting{Place: place}.Errorf("%s refuses its arguments: %s", e.Engine, complaint)
}

func firstMentioned(text string, all []argument, spelling func(argument) string) (first argument, found bool) {
	alike := strings.NewReplacer("--no-", " ", "--", " ", "-", "_")
	text = alike.Replace(text)
	earliest := len(text)
	for _, a := range all {
		word := strings.ToValidUTF8(alike.Replace(spelling(a)), "")
		if word == "" || len(word) > len(text) {
			continue
		}
		at := regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + `\b`).FindStringIndex(text)
		if at != nil && at[0] < earliest {
			first, found, earliest = a, true, at[0]
		}
	}
	return first, found
}

// BlameModel puts the place of the model before an error.
func (e Experiment) BlameModel(err error) error {
	given := e.origin.given
	s := given[e.Engine+".model"]
	if s.Value == nil || given["task.model"].IsFlag() {
		s = given["task.model"]
	}
	return s.Errorf("%w", err)
}

// BlameContext puts before an error the place of the argument that sets the context, or else of a length.
func (e Experiment) BlameContext(param string, err error) error {
	given := e.origin.given
	for _, a := range e.arguments() {
		if a.name == param {
			return Setting{Place: a.place}.Errorf("%w", err)
		}
	}
	place := cmp.Or(given[outputTokens].Place, given[inputTokens].Place)
	if place == "" {
		return e.BlameModel(err)
	}
	return fmt.Errorf("%s: %w", place, err)
}
