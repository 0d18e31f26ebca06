// Package tune searches a study's sweep for the setting with the fewest joules per output
// token that meets its SLO and its limits on quality. It chooses runs, and package study makes them. What it reports
// rests on fresh runs alone, since those that picked the winner flatter it.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/study"
)

// Options is what a search needs besides its file.
type Options struct {
	study.Options
	// MaxRuns counts every run, and is 0 for the default.
	MaxRuns int
	// PowerLimits, in watts, and Clocks, in MHz, are crossed with the sweep.
	PowerLimits, Clocks []int
}

// Plan is a search, ready to run.
type Plan struct {
	search
	study   *study.Plan
	o       Options
	slo     *journal.SLO
	quality quality.Settings
}

// NewPlan expands a file, which it changes. It starts nothing, and only reads the cards.
func NewPlan(ctx context.Context, f *llem.File, o Options) (*Plan, error) {
	const in, usualRepeats = "study_execution.", 3
	f.StartFirst = true
	f.Flags = f.Flags.With(spec.Settings{in + "deduplicate_equivalent": {Value: true}, in + "experiment_order": {Value: spec.Interleave}})
	if f.Given()[in+"n_cycles"].Value == nil { // or a file without a sweep would have one cycle
		f.Flags[in+"n_cycles"] = spec.Setting{Value: usualRepeats}
	}
	s, err := study.NewPlan(f, o.Host.Getenv)
	if err != nil {
		return nil, err
	}
	if s.Cluster != nil {
		return nil, fmt.Errorf("%s names a cluster, but tune picks each run from the last, on this machine; remove it, and run tune inside one job", f.Path)
	}
	first, err := s.Resolve(start, o.Options)
	if err != nil {
		return nil, err
	}
	p := &Plan{study: s, o: o, slo: first.SLO}
	if err := p.crossWithCards(ctx, first); err != nil {
		return nil, err
	}
	s.Pair(o.Options)
	var settings []map[string]any
	for _, e := range s.Experiments() {
		settings = append(settings, inOrder(e.Varies))
	}
	s.Execution.Cycles = max(s.Execution.Cycles, 2) // one run has no spread
	p.search = search{newSpace(settings), s.Execution.Cycles, cmp.Or(o.MaxRuns, defaultBudget(len(settings), s.Execution.Cycles))}
	scoring, reference := s.Quality()
	p.quality = scoring
	switch {
	case reference != start:
		return nil, fmt.Errorf("%s: a search needs its reference first, and it starts from %s; give the settings of %s outside the sweep too, or list them first in it", f.Path, s.Experiments()[start].Name, spec.ReferenceKey)
	case len(settings) < 2:
		return nil, fmt.Errorf("%s comes to one setting, so there is nothing to choose; add a sweep, such as sweep: {server.traffic.concurrency: [1, 4, 16]}", f.Path)
	case p.varies("server.traffic.slo.") != "":
		return nil, fmt.Errorf("%s: its settings differ in %s, and a search holds all to one SLO; give it once, outside the sweep, with serving_mode: server", f.Path, p.varies("server.traffic.slo."))
	case p.budget <= 2*p.repeats:
		return nil, fmt.Errorf("--max-runs is %d, and the winner and the starting point take %d each; give at least %d", p.budget, p.repeats, 2*p.repeats+1)
	}
	return p, nil
}

func (p *Plan) limitsQuality() bool { return len(p.quality.AtLeast)+len(p.quality.AtMost) > 0 }

// limits names what a winner must meet.
func (p *Plan) limits() string {
	switch {
	case !p.limitsQuality():
		return "the SLO"
	case p.slo == nil:
		return "the limits on quality"
	}
	return "the SLO and the limits on quality"
}

// varies gives the first key with one of the prefixes in which the settings differ, or "".
func (p *Plan) varies(prefixes ...string) (first string) {
	for _, e := range p.study.Experiments() {
		for key := range e.Varies {
			if (first == "" || key < first) && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				first = key
			}
		}
	}
	return first
}

// Preview is the search before any run.
func (p *Plan) Preview() *aggregate.Tuning {
	t := &aggregate.Tuning{
		Format: aggregate.TuningFormat, Status: aggregate.Pending, Settings: p.size, Repeats: p.repeats, MaxRuns: p.budget, SLO: p.slo, ForecastRuns: p.likelyRuns(), ForecastS: p.study.Forecast(p.likelyRuns()),
		Runs: []aggregate.StudyRun{}, Scope: []sensor.Kind{}, Start: p.choice(start, nil, nil), Saving: figures.Null("the search has not ended"), Warnings: notice.List{},
		AtLeast: p.quality.AtLeast, AtMost: p.quality.AtMost,
	}
	if p.slo == nil {
		t.Warnings.AddOnce(runcode.NoSLO, "There is no SLO, so the least energy wins however slow it is. Set server.traffic.slo, with serving_mode: server.")
	}
	if key := p.varies("task.model", "task.max_", "task.dataset.source", "task.dataset.input_file", "task.texts_per_request", "task.prefix_tokens", "task.images.", "task.audio.", "server.sessions.turns_"); key != "" {
		unjudged := ", and the quality of the output is not judged"
		if p.limitsQuality() {
			unjudged = ""
		}
		t.Warnings.AddOnce(runcode.WorkDiffers, "The sweep varies %s, so the settings may do different work. One whose lengths differ from the starting point's is out%s.", key, unjudged)
	}
	if skipped := p.study.Skipped; len(skipped) > 0 {
		t.Warnings.AddOnce(runcode.CellsSkipped, "Cells skipped: %d. The first: %s.", len(skipped), skipped[0].Reason)
	}
	for _, n := range p.study.Notes {
		t.Warnings.Merge(n)
	}
	return t
}
