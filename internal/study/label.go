package study

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file gives experiments the names that the user chose.

// Labels are those given after a study has run, each as ID=TEXT, or as *=TEXT for every experiment.
type Labels []string

// Apply renames a study's experiments. It stores nothing.
func (l Labels) Apply(s *aggregate.Study) error {
	labels := make([]string, len(s.Experiments))
	for _, given := range l {
		id, text, _ := strings.Cut(given, "=")
		id = strings.TrimSpace(id)
		text = strings.TrimSpace(text)
		at := slices.IndexFunc(s.Experiments, func(e aggregate.Experiment) bool { return e.ID == id })
		switch {
		case text == "" || at < 0 && id != "*":
			return notice.BadInput{Err: fmt.Errorf("the label %.60q is for no experiment of this study; write it like '%s=4-bit', or '*={engine}' for them all", given, s.Experiments[0].ID)}
		case at < 0:
			labels = slices.Repeat([]string{text}, len(labels))
		default:
			labels[at] = text
		}
	}
	rename(s.Experiments, labels)
	return nil
}

// rename takes a label for each experiment, or "" to keep its name. Those that would be called
// alike keep their former names too.
func rename(experiments []aggregate.Experiment, labels []string) {
	if !slices.ContainsFunc(labels, func(label string) bool { return label != "" }) {
		return
	}
	anyHas := map[string]bool{}
	for _, e := range experiments {
		for key := range spec.Document(e.Config).Flat() {
			anyHas[key] = true
			anyHas[shortKey(key)] = true
		}
	}
	names := make([]string, len(experiments))
	uses := map[string]int{}
	for i, e := range experiments {
		names[i] = e.Name
		if labels[i] != "" {
			names[i] = fillIn(labels[i], spec.Document(e.Config).Flat(), anyHas)
		}
		uses[names[i]]++
	}
	for i, name := range names {
		if uses[name] > 1 && labels[i] != "" {
			name += " (" + experiments[i].Name + ")"
		}
		experiments[i].Name = name
	}
}

var placeholder = regexp.MustCompile(`\{[\w.]+\}`)

// fillIn puts a setting's value for {its.key}, or for the key's last part. Braces around anything
// that no experiment sets are text.
func fillIn(label string, settings map[string]any, anyHas map[string]bool) string {
	return placeholder.ReplaceAllStringFunc(label, func(match string) string {
		wanted := strings.Trim(match, "{}")
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			if key == wanted || shortKey(key) == wanted {
				return spec.Text(settings[key])
			}
		}
		if anyHas[wanted] {
			return "default"
		}
		return match
	})
}
