package spec

import (
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/engine"
)

// Profile makes the experiment of a load on a running server, with GenAI-Perf's defaults.
// foreign has the keys of that tool's file by ours, if the user gave one.
func (s Settings) Profile(foreign map[string]string, getenv func(string) string) (Experiment, error) {
	r := s.resolver(origin{dialect: Profile, foreign: foreign}, getenv)
	r.Command = "profile"
	r.Engine = engine.Endpoint
	r.mode = Server
	r.ResultsDir = r.text("output.results_dir")
	r.models()
	if r.Model == "" {
		r.refuse("task.models", "no model is named; give the name that the server knows it by with -m")
	}
	r.chooseAPI()
	r.fill()
	r.runningServer()
	r.requestFields()
	r.quality()
	r.prompts()
	r.traffic()
	r.devices()
	r.Measurement.BaselineSeconds = r.number("measurement.baseline.duration_seconds")
	for _, path := range slices.Sorted(maps.Keys(r.given)) {
		if !r.used[path] && r.differs(path) {
			r.unused("%s changes nothing beside the other settings", r.name(path))
		}
	}
	return r.Experiment, r.err
}
