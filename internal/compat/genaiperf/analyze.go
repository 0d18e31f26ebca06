package genaiperf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// This file expands the sweep of an analyze into the settings of each point.

// sweepFlags is the flags that only a sweep has.
func sweepFlags() []string {
	return []string{"sweep-type", "sweep-range", "sweep-list", "highest-load", "cycles", "enable-checkpointing", "checkpoint-dir"}
}

// An Analysis is a sweep, expanded and checked.
type Analysis struct {
	Loads  []Load
	Cycles int
	// Resume says to go on with the newest sweep that has these settings.
	Resume bool
	// Rounded says what a range became, if not what it says.
	Rounded string
}

// A Load is one point of a sweep, before it is run.
type Load struct {
	Experiment spec.Experiment
	Invocation Invocation
	// Design is what was given that bears on the measurement. A stored sweep is found again by it.
	Design spec.Document
}

// An axis is the values that a sweep gives one setting.
type axis struct {
	flag   spec.Flag
	values []spec.Setting
}

// Analysis expands the sweep. Its last axis changes fastest.
func (c *Command) Analysis(getenv func(string) string) (*Analysis, error) {
	cycles, resume, err := c.repeats()
	if err != nil {
		return nil, err
	}
	a := &Analysis{Cycles: cycles, Resume: resume}
	axes, rounded, err := c.axes()
	if err != nil {
		return nil, err
	}
	a.Rounded = rounded
	base, notes, err := c.unswept(axes)
	if err != nil {
		return nil, err
	}
	for _, settings := range cross(base, axes) {
		load, err := c.load(settings, getenv)
		if err != nil {
			return nil, err
		}
		load.Experiment.Notes = append(load.Experiment.Notes, notes...)
		a.Loads = append(a.Loads, load)
	}
	return a, nil
}

// Crossed is an Analysis of each combination of some flags' values. The last flag changes fastest.
// With no flags it has one load.
func (c *Command) Crossed(flags []string, values map[string][]float64, getenv func(string) string) (*Analysis, error) {
	var axes []axis
	points := 1
	for _, name := range flags {
		flag, _ := settingFlag(name) // the caller names a setting's
		a := axis{flag: flag}
		for _, value := range values[name] {
			a.values = append(a.values, spec.ByFlag(name, value))
		}
		points *= len(a.values)
		if points > maxSweepValues {
			return nil, fmt.Errorf("the sweep has over %d points; give fewer values", maxSweepValues)
		}
		axes = append(axes, a)
	}
	a := &Analysis{Cycles: 1}
	for _, settings := range cross(c.settings, axes) {
		load, err := c.load(settings, getenv)
		if err != nil {
			return nil, err
		}
		a.Loads = append(a.Loads, load)
	}
	return a, nil
}

// repeats says how often each point is run, and whether earlier runs count.
func (c *Command) repeats() (cycles int, resume bool, err error) {
	const maxCycles = 1000
	cycles = option(c, "cycles", 1)
	if cycles < 1 || cycles > maxCycles {
		return 0, false, fmt.Errorf("--cycles is %d; give from 1 to %d", cycles, maxCycles)
	}
	return cycles, option(c, "enable-checkpointing", false), nil
}

func (c *Command) load(settings spec.Settings, getenv func(string) string) (Load, error) {
	cfg, err := c.resolve(settings, getenv)
	if err != nil {
		return Load{}, err
	}
	in := c.invocation(settings, cfg)
	return Load{Experiment: cfg, Invocation: in, Design: c.design(settings, in, cfg)}, nil
}

func (c *Command) axes() (axes []axis, rounded string, err error) {
	types := option(c, "sweep-type", []string{"concurrency"})
	lists := option(c, "sweep-list", []string(nil))
	span := option(c, "sweep-range", "")
	if len(lists) > 0 && (span != "" || len(lists) != len(types)) || span != "" && len(types) > 1 {
		return nil, "", errors.New("give one --sweep-type with a --sweep-range, or a --sweep-list for each --sweep-type")
	}
	points := 1
	for i, sweepType := range types {
		list := ""
		if len(lists) > 0 {
			list = lists[i]
		}
		p, values, err := sweepOf(sweepType, span, list)
		if err != nil {
			return nil, "", err
		}
		rounded = roundedSpan(span, values)
		points *= len(values)
		if points > maxSweepValues {
			return nil, "", c.options["sweep-list"].Errorf("the sweep has over %d points; take a larger step", maxSweepValues)
		}
		axes = append(axes, c.axisOf(p, values))
	}
	return axes, rounded, nil
}

func (c *Command) axisOf(p parameter, values []string) axis {
	flag, _ := settingFlag(p.flag) // every parameter is a setting
	origin := spec.Setting{Name: "--" + p.flag, Place: cmp.Or(c.options["sweep-list"].Place, c.options["sweep-range"].Place)}
	place := c.sweptAt[p.sweepType]
	if place != "" && !c.options["sweep-list"].IsFlag() && !c.options["sweep-range"].IsFlag() {
		origin = spec.Setting{Name: "analyze." + p.key, Place: place}
	}
	a := axis{flag: flag}
	for _, value := range numbers(strings.Join(values, ",")) {
		origin.Value = value
		a.values = append(a.values, origin)
	}
	return a
}

// unswept is the settings that all points share. It refuses those beside which a sweep would change nothing.
func (c *Command) unswept(axes []axis) (base spec.Settings, notes notice.List, err error) {
	const concurrency = "server.traffic.concurrency"
	base = c.settings.With()
	for i, a := range axes {
		swept := a.values[0]
		if slices.ContainsFunc(axes[:i], func(earlier axis) bool { return earlier.flag.Name == a.flag.Name }) {
			return nil, nil, fmt.Errorf("%s is swept twice; give one list of it", swept.Name)
		}
		if given, differs := c.differing(a.flag.Name); differs {
			return nil, nil, given.Errorf("%s is swept, and given too; drop it, or sweep something else with %s", given.Name, c.sweepName())
		}
		if rival, found := c.rival(a.flag.Name, axes); found {
			return nil, nil, rival.Errorf("%s is swept, which %s rules out; drop that, or sweep something else with %s", swept.Name, rival.Name, c.sweepName())
		}
		// Scripts give GenAI-Perf its default concurrency whatever they sweep, and mean no cap by it.
		_, caps := c.differing("concurrency")
		if a.flag.Name == "request-rate" && !caps {
			if base[concurrency].IsFlag() {
				notes.Add(runcode.SettingsUnused, "--concurrency 1 is the default, so it does not cap the rates that are swept.")
			}
			delete(base, concurrency)
		}
	}
	return base, notes, c.useCheckpointDir(base)
}

// useCheckpointDir has the results go there, if one is given.
func (c *Command) useCheckpointDir(base spec.Settings) error {
	const results = "output.results_dir"
	if option(c, "checkpoint-dir", "") == "" {
		return nil
	}
	folder := c.options["checkpoint-dir"]
	if _, given := base[results]; given {
		return folder.Errorf("%s and -o both say where the sweep's results go; give one", folder.Name)
	}
	base[results] = folder
	return nil
}

func (c *Command) sweepName() string {
	if c.file != "" {
		return "analyze"
	}
	return "--sweep-type"
}

// differing is the first of some flags' settings that is given, and is not at its default.
func (c *Command) differing(flags ...string) (spec.Setting, bool) {
	for _, name := range flags {
		f, _ := settingFlag(name)
		s, given := c.settings[f.Key]
		if given && spec.Text(s.Value) != spec.Text(f.Default) {
			return s, true
		}
	}
	return spec.Setting{}, false
}

// rival is a setting beside which sweeping a flag would change nothing, or not what was meant.
func (c *Command) rival(swept string, axes []axis) (spec.Setting, bool) {
	switch swept {
	case "concurrency":
		at := slices.IndexFunc(axes, func(a axis) bool { return a.flag.Name == "request-rate" })
		if at >= 0 {
			return axes[at].values[0], true
		}
		return c.differing("request-rate", "fixed-schedule", "session-concurrency")
	case "request-rate":
		stimulus, differs := c.differing("concurrency")
		if differs && !stimulus.IsFlag() { // only the flag is a cap
			return stimulus, true
		}
		return c.differing("fixed-schedule", "session-concurrency", "num-sessions")
	case "synthetic-input-tokens-mean":
		file, given := c.differing("input-file")
		return file, given && !strings.HasPrefix(spec.Text(file.Value), "synthetic:")
	}
	return spec.Setting{}, false
}

func cross(base spec.Settings, axes []axis) []spec.Settings {
	points := []spec.Settings{base}
	for _, a := range axes {
		var longer []spec.Settings
		for _, point := range points {
			for _, value := range a.values {
				longer = append(longer, point.With(spec.Settings{a.flag.Key: value}))
			}
		}
		points = longer
	}
	return points
}

func (c *Command) design(settings spec.Settings, in Invocation, cfg spec.Experiment) spec.Document {
	aside := append(sweepFlags(), "output", "artifact-dir", "profile-export-file", "generate-plots", "json", "quiet", "verbose")
	d := spec.Document{}
	for flag := range c.flagValues(settings) {
		if !slices.Contains(aside, flag) {
			d[flag] = in.Flags[flag]
		}
	}
	if _, given := d["extra-inputs"]; given { // with its prompts, which a point's id follows from
		d["extra-inputs"] = scrub.Fields(cfg.Endpoint.ExtraInputs)
	}
	return d
}
