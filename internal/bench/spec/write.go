package spec

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// Alone is the cell as an experiment file of its own, without secrets, that works from any
// folder. e is what the cell resolves to.
func (c Cell) Alone(e Experiment) Document {
	s := c.Settings.With(Settings{"engine": {Value: c.Engine}, "serving_mode": {Value: e.ServingMode}})
	found := map[string]string{
		"task.model":         e.Model,
		datasetSource:        e.Workload.InputFile,
		inputFile:            e.Workload.InputFile,
		tokenizerName:        e.Workload.Tokenizer,
		"images." + c.Engine: e.Launch.Image,
	}
	for key, path := range found {
		_, err := os.Stat(path)
		if err == nil && s[key].Value != nil {
			absolute, _ := filepath.Abs(path) // it was just found from the working folder
			prefix, _ := splitPath(s[key].Value)
			s[key] = Setting{Value: prefix + absolute}
		}
	}
	return s.document(ofOneRun)
}

// ofOneRun reports whether a key bears on what an experiment measures, or on how long it may take.
func ofOneRun(path string) bool { return ofCell(path) || strings.HasSuffix(path, "_timeout_seconds") }

// InEffect is the settings that a run of the file goes by, defaults included and secrets
// masked, under the keys that a file gives them. chosen has the runner and the image.
func (s Settings) InEffect(file string, getenv func(string) string, chosen Launch) Document {
	r := s.resolver(origin{inFile: file != ""}, getenv)
	r.assumed = Settings{}
	r.experiment(file)
	// These defaults are read before it is known that they do not apply.
	for path, applies := range map[string]bool{
		"server.traffic.slo.percentile":  r.SLO != nil,
		"server.warmup.duration_seconds": !r.Warmup.UntilSteady,
		"measurement.energy_sampler":     !r.used["measurement.sensors"],
	} {
		if !applies {
			delete(r.assumed, path)
		}
	}
	maps.DeleteFunc(r.given, func(path string, _ Setting) bool { return !r.used[path] || isForOthers(path) })
	inEffect := r.assumed.With(r.given)
	for path, value := range map[string]string{"serving_mode": r.ServingMode, "runners." + r.Engine: chosen.Runner, "images." + r.Engine: chosen.Image} {
		if value != "" {
			inEffect[path] = Setting{Value: value}
		}
	}
	return inEffect.document(func(string) bool { return true })
}
