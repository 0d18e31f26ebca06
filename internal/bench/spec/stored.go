package spec

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// This file is the settings that a folder keeps, so that it can be run again.

const (
	// StoredFile has them, in the form of an experiment or a study file.
	StoredFile = "settings.yaml"
	// StoredFormat names this version of it, under FormatKey.
	StoredFormat = "wattmark.settings/1"
	// FormatKey is one that a file's reader passes over.
	FormatKey = "x-format"
	// RelocateKey says where the files that other settings name are.
	RelocateKey = "study_execution.relocate"
)

// Inputs has the absolute path of each local file or folder that settings name, by that name.
type Inputs map[string]string

// locate is where a path that a setting names is, and records that among the experiment's inputs.
func (r *resolver) locate(path string) string {
	found := r.relocated(path)
	if found == "" {
		found = r.search(path)
	}
	if found != "" && exists(found) {
		r.origin.inputs[path], _ = filepath.Abs(found) // it was just found from the working folder
	}
	return found
}

// relocated is "" unless the settings give the path another place, and something is there.
func (r *resolver) relocated(path string) string {
	if !r.has(RelocateKey) {
		return ""
	}
	place := as[string](as[map[string]any](r.get(RelocateKey))[path])
	if place == "" || !exists(place) {
		return ""
	}
	return place
}

// Inputs is the local files that the experiment reads.
func (e Experiment) Inputs() Inputs {
	inputs := maps.Clone(e.origin.inputs)
	if e.Endpoint.URL != "" && e.Workload.Tokenizer != e.Model { // a running server's model is only a name
		delete(inputs, e.Model)
	}
	return inputs
}

// Stored is the experiment as a file of its own, with what was left to chance or to the
// environment. It is nil for one that was not made from settings.
func (e Experiment) Stored() Document {
	if e.origin.given == nil {
		return nil
	}
	s := e.origin.given.With()
	for path, setting := range s {
		pairs, arePairs := setting.Value.(Pairs)
		if arePairs {
			s[path] = Setting{Value: e.mapOf(path, pairs)}
		}
	}
	if e.Workload.FreshSeed {
		s["task.random_seed"] = Setting{Value: e.Workload.Seed}
	}
	if e.origin.dialect == Run {
		s["engine"] = Setting{Value: e.Engine}
		s["serving_mode"] = Setting{Value: e.ServingMode}
	}
	if s["measurement.baseline.enabled"].Value == false { // the flag gives both, and a file would be told of the unused one
		delete(s, "measurement.baseline.duration_seconds")
	}
	l := e.Launch
	if l.Runner != "" && !l.Inside {
		s["runners."+e.Engine] = Setting{Value: l.Runner}
	}
	if l.Image != "" && s["images."+e.Engine].Value == nil {
		s["images."+e.Engine] = Setting{Value: l.Image}
	}
	return s.Stored(e.Inputs())
}

// mapOf is what a flag's pairs came to.
func (e Experiment) mapOf(path string, pairs Pairs) map[string]any {
	if path == extraInputs {
		fields, _ := ParseExtraInputs(path, pairs) // the experiment was made of them
		return as[map[string]any](typeNumbers(scrub.Fields(fields)))
	}
	values := map[string]any{}
	for _, pair := range pairs {
		if path == endpointHeaders {
			name, _, _ := strings.Cut(pair, ":")
			values[strings.TrimSpace(name)] = secret.Mask
			continue
		}
		for limit := range strings.FieldsSeq(pair) {
			name, value, _ := strings.Cut(limit, ":")
			values[name] = value
		}
	}
	return values
}

// Stored is the settings as a folder keeps them: without secrets, prompts or the place of the
// results, and with where their inputs are.
func (s Settings) Stored(inputs Inputs) Document {
	d := s.Masked()
	d[FormatKey] = StoredFormat
	places := map[string]any{}
	for name, place := range inputs {
		places[secret.Text(name)] = secret.Text(place)
	}
	if len(places) > 0 {
		d[RelocateKey] = places
	}
	return d
}

// Masked is the settings that may be stored.
func (s Settings) Masked() Document {
	if s[scoreCommand].Value != nil { // any of its arguments may be a secret
		s = s.With(Settings{scoreCommand: {Value: secret.Mask}})
	}
	return s.document(func(path string) bool { return path != "output.results_dir" && path != RelocateKey }).WithoutPrompts()
}

// MaskedValue is one setting's value as it may be stored.
func MaskedValue(path string, value any) any {
	var masked any = map[string]any(Settings{path: {Value: value}}.Masked())
	for name := range strings.SplitSeq(path, ".") {
		masked = as[map[string]any](masked)[name]
	}
	return masked
}

// Lost lists the settings of which a part was masked when they were stored.
func (s Settings) Lost() (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if path != RelocateKey && strings.Contains(Text(s[path].Value), secret.Mask) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Settings gives back those that the document was made of, each as given at place.
func (d Document) Settings(place string) Settings {
	s := Settings{}
	var walk func(prefix string, section map[string]any)
	walk = func(prefix string, section map[string]any) {
		for name, value := range section {
			inner, isMap := value.(map[string]any)
			_, isKey := lookup(prefix + name)
			if isMap && !isKey {
				walk(prefix+name+".", inner)
			} else {
				s[prefix+name] = Setting{Value: value, Place: place}
			}
		}
	}
	walk("", d)
	return s
}
