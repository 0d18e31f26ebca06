package engine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file gives each of several engines the one of a user's models that it can read.

// SampleModel is a small model, of which each engine's SampleModel, if it has one, is another form.
const SampleModel = "Qwen/Qwen2.5-0.5B-Instruct"

var ggufName = regexp.MustCompile(`(?i)\bgguf\b`)

// AssignModels chooses by the models' names alone. One written ENGINE=MODEL is that engine's. With
// none at all, each engine gets its sample.
func AssignModels(models, engines []string) (map[string]string, error) {
	assigned := map[string]string{}
	var shared []string
	for _, model := range models {
		name, own, _ := strings.Cut(model, "=")
		switch {
		case strings.TrimSpace(model) == "":
			return nil, fmt.Errorf("a model's name is empty; give one such as %s", SampleModel)
		case own == "" || !slices.Contains(Names(), name):
			shared = append(shared, model)
		case !slices.Contains(engines, name):
			return nil, fmt.Errorf("%s is for %s, which is not among the engines; add it to them", own, name)
		default:
			assigned[name] = own
		}
	}
	used := map[string]bool{}
	for _, name := range engines {
		e := Lookup(name)
		if len(models) == 0 {
			assigned[name] = cmp.Or(e.SampleModel, SampleModel)
		}
		if assigned[name] != "" {
			continue
		}
		model := e.choose(shared, len(engines) == 1)
		if model == "" {
			return nil, fmt.Errorf("none of the models is one that %s reads; add its own, as in %[1]s=%s", name, cmp.Or(e.SampleModel, SampleModel))
		}
		used[model] = true
		assigned[name] = e.spell(model)
	}
	for _, model := range shared {
		if !used[model] {
			return nil, fmt.Errorf("no engine is left for %s; write ENGINE=MODEL, or to compare models sweep task.model in the file", model)
		}
	}
	return assigned, nil
}

// choose gives "" if none suits. alone says that the names can be meant for no other engine.
func (e Engine) choose(models []string, alone bool) string {
	isStoredName := func(model string) bool {
		return !ggufName.MatchString(model) && (strings.Contains(model, ":") || alone && !strings.Contains(model, "/"))
	}
	var suit []func(string) bool
	switch {
	case e.Server == nil || e.AnyName:
		suit = append(suit, func(string) bool { return true })
	case e.OwnStore:
		suit = append(suit, isStoredName, ggufName.MatchString)
	case e.NeedsFile:
		suit = append(suit, ggufName.MatchString)
	default:
		suit = append(suit, func(model string) bool { return !ggufName.MatchString(model) && !strings.Contains(model, ":") })
	}
	for _, suits := range suit {
		at := slices.IndexFunc(models, suits)
		if at >= 0 {
			return models[at]
		}
	}
	return ""
}

// spell writes a GGUF repository on the hub as an engine with a store of its own knows it.
func (e Engine) spell(model string) string {
	isFile := strings.EqualFold(filepath.Ext(model), ".gguf") && !strings.Contains(model, ":")
	if e.ModelFile != nil && ggufName.MatchString(model) && !isFile && strings.Count(model, "/") == 1 {
		return "hf.co/" + model
	}
	return model
}
