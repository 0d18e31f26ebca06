package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/secret"
)

// This file makes a study of the settings of its cells.

// A Design is a study before it is checked.
type Design struct {
	File string // or ""
	// Given is the settings outside the sweep, and Cells all those of each cell.
	Given Settings
	Cells iter.Seq[Settings]
	// Once says that each cell runs once, whatever the default of the cycles.
	Once bool
	// Cluster is the scheduler that the runs go to, or "".
	Cluster string
	Notes   notice.List
}

// Usage says which of a design's settings came to matter.
type Usage struct {
	// read has each setting that some cell read, both with its place and with none.
	read map[placed]bool
	// scopes has the engines and the modes of the cells.
	scopes map[string]bool
}

type placed struct{ path, place string }

// Read reports whether any cell read a setting.
func (u Usage) Read(path string) bool { return u.read[placed{path: path}] }

// Wasted reports whether a setting of a cell was given at a place, and no cell read it there.
func (u Usage) Wasted(path, place string) bool {
	return ofCell(path) && !isForOthers(path) && !u.read[placed{path, place}]
}

// Applies reports whether any cell has the engine or the mode that a setting is for.
func (u Usage) Applies(path string) bool { return Scope(path) == "" || u.scopes[Scope(path)] }

// A gathering is a study whose cells are being added.
type gathering struct {
	*Study
	usage       Usage
	deduplicate bool
	seen        map[[sha256.Size]byte]bool
	ids         map[string]int
	loads       slotLoads
	masks       headerMasks
	// slips has each line that gave an engine's argument a value out of range, and sound those that
	// gave one to a cell which was not skipped.
	slips []slip
	sound map[placed]bool
}

type slip struct {
	placed
	reason string
}

// Study resolves each cell. vet may refuse a cell's experiment, and kept is told of each
// that is in the study, in order.
func (d Design) Study(getenv func(string) string, vet func(Experiment) error, kept func(Experiment)) (*Study, Usage, error) {
	g := gathering{
		usage: Usage{read: map[placed]bool{}, scopes: map[string]bool{}},
		seen:  map[[sha256.Size]byte]bool{},
		ids:   map[string]int{},
		loads: slotLoads{},
		masks: headerMasks{},
		sound: map[placed]bool{},
	}
	if err := g.outline(d, getenv); err != nil {
		return nil, Usage{}, err
	}
	datasets := map[string]error{}
	for settings := range d.Cells {
		r := settings.resolver(origin{inFile: d.File != ""}, getenv)
		r.datasets = datasets
		r.elsewhere = g.Cluster != nil && g.Cluster.Kubernetes != nil
		r.experiment(d.File)
		if r.err == nil {
			r.err = r.Explain(vet(r.Experiment))
		}
		if g.add(settings, r) {
			kept(r.Experiment)
		}
	}
	if err := g.check(); err != nil {
		return nil, Usage{}, err
	}
	return g.Study, g.usage, nil
}

// outline reads the keys that are the whole study's.
func (g *gathering) outline(d Design, getenv func(string) string) error {
	const in = "study_execution."
	given := d.Given.With()
	maps.DeleteFunc(given, func(path string, _ Setting) bool { return !OfStudy(path) })
	r := given.resolver(origin{inFile: d.File != ""}, getenv)
	g.Study = &Study{Name: r.text("study_name"), File: d.File, ResultsDir: r.home(r.text("output.results_dir")), Notes: slices.Clone(d.Notes)}
	g.deduplicate = r.flag(in + "deduplicate_equivalent")
	g.Execution = Execution{
		Cycles:        r.count(in + "n_cycles"),
		Order:         r.text(in + "experiment_order"),
		MaxFailures:   r.count(in + "max_consecutive_failures"),
		WallSeconds:   3600 * r.number(in+"wall_clock_timeout_hours"),
		SkipPreflight: r.flag(in + "skip_preflight"),
		GapGiven:      r.has(in + "experiment_gap_seconds"),
		CycleGapGiven: r.has(in + "cycle_gap_seconds"),
		ReuseEngine:   r.flag(in + "reuse_engine"),
	}
	if d.Once {
		g.Execution.Cycles = 1
	}
	if r.has(in + "shuffle_seed") {
		g.Execution.Seed = new(r.whole(in + "shuffle_seed"))
	}
	if d.Cluster == "" {
		return r.err
	}
	g.Cluster = new(r.cluster(d.Cluster))
	if r.has(gpuIndices) {
		r.refuse(gpuIndices, "on a cluster the scheduler gives each run its cards; remove %s, and set their number under cluster", gpuIndices)
	}
	for name := range strings.FieldsSeq("experiment_gap_seconds cycle_gap_seconds max_consecutive_failures") {
		if r.has(in+name) && r.number(in+name) > 0 {
			g.Notes.AddOnce(runcode.SchedulerDecides, "On a cluster the scheduler decides when each run starts, so the gaps and the circuit breaker do not apply.")
		}
	}
	return r.err
}

// add reports whether the cell is kept, and not skipped or merged. r has resolved its settings.
func (g *gathering) add(settings Settings, r *resolver) bool {
	wasRead := func(path string) bool { return r.used[path] || !r.has(path) } // a null is read as the default
	for path, s := range settings {
		if wasRead(path) {
			g.usage.read[placed{path: path}] = true
			g.usage.read[placed{path, s.Place}] = true
		}
	}
	if r.err != nil {
		config := settings.document(func(path string) bool { return ofCell(path) && wasRead(path) })
		reason := secret.Text(r.err.Error())
		g.Skipped = append(g.Skipped, Skipped{Config: config.WithoutPrompts(), Reason: reason})
		if r.outOfRange.path != "" {
			g.slips = append(g.slips, slip{r.outOfRange, reason})
		}
		return false
	}
	for _, a := range r.Experiment.arguments() {
		g.sound[placed{a.path, a.place}] = true
	}
	same := r.essence()
	if g.seen[same] && g.deduplicate {
		g.Merged++
		return false
	}
	g.seen[same] = true
	headers, given := r.given[endpointHeaders].Value.(map[string]any)
	if given && r.used[endpointHeaders] {
		r.given[endpointHeaders] = Setting{Value: g.masks.mask(headers)}
	}
	c := r.cell(settings)
	g.ids[c.ID]++
	if g.ids[c.ID] > 1 {
		c.ID = fmt.Sprint(c.ID, "-", g.ids[c.ID])
	}
	g.Cells = append(g.Cells, c)
	g.usage.scopes[r.Engine] = true
	g.usage.scopes[r.ServingMode] = true
	g.Execution.lengthen(r)
	g.Notes.Merge(r.Notes...)
	g.loads.add(r.Experiment)
	return true
}

func (g *gathering) check() error {
	runs := len(g.Cells) * g.Execution.Cycles
	switch {
	case len(g.Cells) == 0 && len(g.Skipped) == 1:
		return errors.New(g.Skipped[0].Reason)
	case len(g.Cells) == 0:
		return fmt.Errorf("none of the study's %d cells is valid; the first: %s", len(g.Skipped), g.Skipped[0].Reason)
	case runs > maxRuns:
		return fmt.Errorf("the study has %d runs, and the limit is %d; lower n_cycles, or split it", runs, maxRuns)
	}
	// A sweep may reach past an engine's limits, but a line with no value that can run is a mistake.
	for _, s := range g.slips {
		if !g.sound[s.placed] {
			return errors.New(s.reason)
		}
	}
	return g.loads.check(g.Study)
}

func (x *Execution) lengthen(r *resolver) {
	x.GapSeconds = max(x.GapSeconds, r.number("study_execution.experiment_gap_seconds"))
	// The sequential order makes no passes, so it has the longer rest only on request.
	if x.Order != Sequential || r.has("study_execution.cycle_gap_seconds") {
		x.CycleGapSeconds = max(x.CycleGapSeconds, r.number("study_execution.cycle_gap_seconds"))
	}
	x.CooldownSeconds = max(x.CooldownSeconds, r.number("study_execution.circuit_breaker_cooldown_seconds"))
}
