package study

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file notes where a study's engines would treat the same prompts differently.

// engineHabits lists a study's engines by what they do with a prompt.
type engineHabits struct{ templating, plain, samplingAsTold, samplingOwnWay []string }

func (h *engineHabits) add(cfg spec.Experiment) {
	if engine.Lookup(cfg.Engine).AnyName {
		return // it has no model
	}
	enlist := func(is bool, those, others *[]string) {
		if !is {
			those = others
		}
		if !slices.Contains(*those, cfg.Engine) {
			*those = append(*those, cfg.Engine)
		}
	}
	enlist(cfg.Templated(), &h.templating, &h.plain)
	_, told := cfg.SamplingInEffect()["temperature"]
	enlist(told, &h.samplingAsTold, &h.samplingOwnWay)
}

// notes passes over a habit that is swept on every engine alike.
func (h *engineHabits) notes() (notes notice.List) {
	differ := func(some, others []string) bool {
		return len(some) > 0 && len(others) > 0 && !slices.Equal(slices.Sorted(slices.Values(some)), slices.Sorted(slices.Values(others)))
	}
	if differ(h.templating, h.plain) {
		notes.Add(runcode.EnginesDiffer, "A chat template is added to the prompts on %s, and not on %s, so their input tokens will differ. Give them the same endpoint type.",
			strings.Join(h.templating, ", "), strings.Join(h.plain, ", "))
	}
	if differ(h.samplingAsTold, h.samplingOwnWay) {
		notes.Add(runcode.EnginesDiffer, "The sampling is left to the engine on %s, and not on %s. Give each a temperature in its sampling_params.",
			strings.Join(h.samplingOwnWay, ", "), strings.Join(h.samplingAsTold, ", "))
	}
	return notes
}

// keepEarlierSampling has a study go on as it began, if its complete runs left to the engine what
// would now be set. The two kinds of run would otherwise be averaged.
func (s *Series) keepEarlierSampling() {
	cellOf := s.plan.cellsByID()
	for i, res := range s.runs.results {
		if res == nil || res.Status != journal.Complete || res.Setup.Sampling != nil {
			continue
		}
		cfg, err := s.plan.Resolve(cellOf[s.runs.Runs[i].Experiment], s.options)
		if err != nil || len(cfg.Sampling()) == len(cfg.Launch.Sampling) {
			continue
		}
		for _, cell := range s.plan.Cells {
			cell.Settings[spec.SamplingDefaultsKey] = spec.Setting{Value: spec.OwnSampling}
		}
		s.options.say("Note: This study began with each engine's own sampling defaults, and goes on with them.")
		return
	}
}
