package study

import (
	"io"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file keeps what a study needs to be run again, and holds a study against the one that it repeats.

// An Original is an earlier study that this one repeats.
type Original struct {
	// Folder is its name.
	Folder      string
	Experiments []aggregate.Experiment
	// Notes says what it lacks.
	Notes notice.List
	// Differences says how a run differs from those of its experiment with that id.
	Differences func(id string, cfg spec.Experiment, setup result.Setup) notice.List
}

// storeSettings writes the study's file. A sweep of loads has none, and each of its runs has its own.
func (s *Series) storeSettings() error {
	if s.plan.source == nil {
		return nil
	}
	return s.runs.WriteFile(spec.StoredFile, func(w io.Writer) error {
		_, err := io.WriteString(w, s.plan.source.Stored(s.plan.Study, s.plan.inputs).YAML())
		return err
	})
}

// Pair pairs the plan's experiments with those of the options' original, if they have one, and
// notes what can be seen to differ before any run.
func (p *Plan) Pair(o Options) {
	if o.Repeats == nil {
		return
	}
	p.Notes = append(p.Notes, o.Repeats.Notes...)
	unpaired := p.match(o.Repeats.Experiments)
	if len(unpaired) > 0 {
		p.Notes.Add(runcode.RerunSettings, "The original's experiments %s are not among these.", notice.SomeOf(unpaired))
	}
	weights := p.changedWeights(o)
	if len(weights) > 0 {
		p.Notes.Add(runcode.RerunWeights, "%s", strings.Join(weights, " "))
	}
}

// match finds each cell's experiment among the earlier ones, and names those that are left. One with the
// same settings keeps its id, which was made from its paths before a pack replaced them.
func (p *Plan) match(earlier []aggregate.Experiment) (unpaired []string) {
	settings := func(e aggregate.Experiment) string { return spec.Text(e.Config) + spec.Text(e.Varies) }
	p.repeats = map[int]string{}
	paired := map[string]bool{}
	pairBy := func(key func(aggregate.Experiment) string, keepsID bool) {
		ids := map[string]string{}
		for _, e := range slices.Backward(earlier) {
			ids[key(e)] = e.ID
		}
		for cell, e := range p.experiments {
			id, found := ids[key(e)]
			if !found || paired[id] || p.repeats[cell] != "" {
				continue
			}
			paired[id] = true
			p.repeats[cell] = id
			if keepsID {
				p.Cells[cell].ID = id
				p.experiments[cell].ID = id
			}
		}
	}
	pairBy(func(e aggregate.Experiment) string { return e.ID }, true)
	pairBy(settings, true)
	pairBy(func(e aggregate.Experiment) string { return e.Name }, false) // a flag has changed them all alike
	for _, e := range earlier {
		if !paired[e.ID] {
			unpaired = append(unpaired, e.Name)
		}
	}
	return unpaired
}

// changedWeights looks at the local models, while the user is still there to be told.
func (p *Plan) changedWeights(o Options) (changes []string) {
	digests := map[string]string{}
	for cell := range p.Cells {
		cfg, err := p.Resolve(cell, o)
		if err != nil || cfg.Engine == engine.Endpoint {
			continue
		}
		if _, known := digests[cfg.Model]; !known {
			digests[cfg.Model] = model.Digest(cfg.Model)
		}
		now := result.Setup{Setup: journal.Setup{Weights: digests[cfg.Model]}}
		for _, difference := range o.Repeats.Differences(p.repeats[cell], spec.Experiment{}, now) {
			if !slices.Contains(changes, difference.Message) {
				changes = append(changes, difference.Message)
			}
		}
	}
	return changes
}

// originalOf is what a run of the cell is held against, or nil. Each difference is said once, as it is found.
func (s *Series) originalOf(cell int) *experiment.Original {
	original := s.options.Repeats
	if original == nil {
		return nil
	}
	return &experiment.Original{Folder: original.Folder, Differences: func(cfg spec.Experiment, setup result.Setup) notice.List {
		differences := original.Differences(s.plan.repeats[cell], cfg, setup)
		for _, difference := range differences {
			if !slices.Contains(s.said, difference) {
				s.said = append(s.said, difference)
				s.options.say("  %s", difference.Message)
			}
		}
		return differences
	}}
}
