package genaiperf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file reads an analyze that searches for the highest load, which GenAI-Perf cannot.

// A LoadSearch is such a search, checked.
type LoadSearch struct {
	// Of is request_rate or speed, and Flag is the one that sets it.
	Of, Flag           string
	Least, Start, Most float64
	Cycles             int
	Resume             bool
	// ChoosesLength says that nothing gives a rate's runs their length.
	ChoosesLength bool

	command *Command
	getenv  func(string) string
	base    spec.Settings
}

// SearchesLoad reports whether the command is a LoadSearch, and not an Analysis.
func (c *Command) SearchesLoad() bool { return option(c, "highest-load", false) }

// LoadSearch varies a trace's speed if there is one to vary, and else a rate of Poisson arrivals.
func (c *Command) LoadSearch(getenv func(string) string) (*LoadSearch, error) {
	given, err := c.resolve(c.settings, getenv)
	if err != nil {
		return nil, err
	}
	s := &LoadSearch{Of: "request_rate", Flag: "request-rate", Least: 0.05, Start: 4, Most: 10_000, command: c, getenv: getenv, base: c.settings.With()}
	if given.Traffic.Speed > 0 {
		s.Of = "speed"
		s.Flag = "speed"
		s.Least = 0.05
		s.Start = given.Traffic.Speed
		s.Most = 1000
	} else {
		s.paceByRate(given.Traffic.Rate)
	}
	switch {
	case given.SLO == nil && given.Goodput == nil:
		return nil, errors.New("--highest-load needs limits to keep; give --slo-ttft, --slo-tpot or --goodput")
	case given.Workload.Sessions != nil:
		return nil, errors.New("--highest-load varies a rate or a trace's speed, and conversations have neither; sweep server.sessions.concurrency in a study")
	case c.options["sweep-list"].Value != nil || !slices.Equal(option(c, "sweep-type", []string{s.Of}), []string{s.Of}):
		return nil, fmt.Errorf("--highest-load chooses each %s itself; drop --sweep-type and --sweep-list, and bound it with --sweep-range", s.Of)
	}
	s.Cycles, s.Resume, err = c.repeats()
	if err != nil {
		return nil, err
	}
	if err := s.bound(option(c, "sweep-range", "")); err != nil {
		return nil, err
	}
	return s, c.useCheckpointDir(s.base)
}

// paceByRate starts from the rate that was given, if any.
func (s *LoadSearch) paceByRate(given float64) {
	if given > 0 {
		s.Start = given
	}
	_, caps := s.command.differing("concurrency")
	if !caps {
		delete(s.base, keyOf("concurrency"))
	}
	if !s.has("arrival-pattern", "arrival-smoothness") {
		s.base[keyOf("arrival-pattern")] = spec.ByFlag("arrival-pattern", "poisson")
	}
	s.ChoosesLength = !s.has("request-count", "measurement-interval", "stability-percentage", "benchmark-duration")
}

func keyOf(flag string) string {
	f, _ := settingFlag(flag) // each caller names a setting's
	return f.Key
}

// has reports whether any of the flags was given.
func (s *LoadSearch) has(flags ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return s.base[keyOf(flag)].Value != nil })
}

// bound takes a --sweep-range, or widens the default to hold the start.
func (s *LoadSearch) bound(span string) error {
	if span == "" {
		s.Least = min(s.Least, s.Start)
		s.Most = max(s.Most, s.Start)
		return nil
	}
	from, to, _ := strings.Cut(span, ":")
	least, leastErr := strconv.ParseFloat(from, 64)
	most, mostErr := strconv.ParseFloat(to, 64)
	ordered := least > 0 && most > least
	if leastErr != nil || mostErr != nil || !ordered {
		return errors.New("with --highest-load, --sweep-range is MIN:MAX, from above 0 to more than that, such as 0.5:200")
	}
	for _, end := range []float64{least, most} {
		if _, err := s.At(end); err != nil {
			return fmt.Errorf("--sweep-range: %w", err)
		}
	}
	s.Least = least
	s.Most = most
	s.Start = min(max(s.Start, least), most)
	return nil
}

// At is the point of a load. All have the same arrivals, but for their pace, so that chance does
// not favour one load over its neighbour.
func (s *LoadSearch) At(load float64) (Load, error) {
	point, err := s.command.load(s.base.With(spec.Settings{keyOf(s.Flag): spec.ByFlag(s.Flag, load)}), s.getenv)
	if !s.has("random-seed", "arrival-seed") {
		point.Experiment.Traffic.Seed = 0
	}
	return point, err
}
