package study

import (
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

func TestAMissingSensorIsToldBeforeTheFirstRun(t *testing.T) {
	const why = ": no sensor was read, as measurement.sensors: none asked."
	for samplers, want := range map[string][]string{
		"[auto]":       nil,
		"[none]":       {"Note: Energy will be unknown in every run" + why},
		"[auto, none]": {"Note: Energy will be unknown in some runs" + why},
	} {
		p := mustPlan(t, "engine: sim\nrunners: {sim: process}\nsweep: {measurement.energy_sampler: "+samplers+"}")
		var said []string
		o := Options{Complete: func(*spec.Experiment) {}, Say: func(line string) { said = append(said, line) }}
		o.Host.Getenv = noVariables
		if p.sayIfUnmetered(t.Context(), p.everyCell(), o); !slices.Equal(said, want) {
			t.Errorf("%s: got %q", samplers, said)
		}
	}
}
