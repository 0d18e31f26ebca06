package spec

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Alone is the cell as an experiment file of its own, without secrets, that works from any
// folder. e is what the cell resolves to.
func (c Cell) Alone(e Experiment) Document {
	s := c.Settings.With(Settings{"engine": {Value: c.Engine}, "serving_mode": {Value: e.ServingMode}})
	for key, path := range map[string]string{"task.model": e.Model, "task.dataset.source": e.Workload.InputFile, "images." + c.Engine: e.Launch.Image} {
		if _, err := os.Stat(path); err == nil && s[key].Value != nil {
			absolute, _ := filepath.Abs(path) // it was just found from the working folder
			s[key] = Setting{Value: absolute}
		}
	}
	return s.document(func(path string) bool { return ofCell(path) || strings.HasSuffix(path, "_timeout_seconds") })
}

// InEffect is the settings that a run of the file goes by, defaults included and secrets
// masked, under the keys that a file gives them. chosen has the runner and the image.
func (f *File) InEffect(getenv func(string) string, chosen Launch) Document {
	r := f.Given().resolver(getenv)
	r.assumed = Settings{}
	r.experiment(f.Path)
	// These defaults are read before it is known that they do not apply.
	for path, applies := range map[string]bool{
		"server.traffic.concurrency": r.e.Traffic.Rate == 0, "server.traffic.slo.percentile": r.e.SLO != nil,
		"server.warmup.duration_seconds": !r.e.Warmup.UntilSteady, "measurement.energy_sampler": !r.used["measurement.sensors"],
	} {
		if !applies {
			delete(r.assumed, path)
		}
	}
	maps.DeleteFunc(r.given, func(path string, _ Setting) bool { return !r.used[path] || isForOthers(path) })
	s := r.assumed.With(r.given)
	for path, value := range map[string]string{"serving_mode": r.e.ServingMode, "runners." + r.e.Engine: chosen.Runner, "images." + r.e.Engine: chosen.Image} {
		if value != "" {
			s[path] = Setting{Value: value}
		}
	}
	return s.document(func(string) bool { return true })
}

// YAML is the document as a file.
func (d Document) YAML() string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(map[string]any(d)) // it holds only what YAML was decoded into
	return text.String()
}
