package study

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// This file is a study whose runs are chosen one at a time, by a search.

// The orders of such a study: among cells that are planned, or that it adds as it goes.
const (
	Searched  = "search"
	OpenEnded = "load_search"
)

// starter is the command that makes a study in that order.
func starter(order string) string {
	switch order {
	case Searched:
		return "tune"
	case OpenEnded:
		return "analyze --highest-load"
	}
	return "run"
}

// Experiments has one for each cell.
func (p *Plan) Experiments() []aggregate.Experiment { return p.experiments }

// Vary crosses the cells with values of a setting that the file leaves alone. The cells as they
// are come first, and own is the value that they have without it, or 0 if that is not known. unit
// follows a value in an id.
func (p *Plan) Vary(key, unit string, own float64, values []float64) error {
	if len(values) == 0 {
		return nil
	}
	if slices.ContainsFunc(p.Cells, func(c spec.Cell) bool { return c.Settings[key].Value != nil }) {
		return fmt.Errorf("%s sets %s too; keep one", p.File, key)
	}
	others := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v == own })
	cells := p.Cells
	experiments := p.experiments
	p.Cells = nil
	p.experiments = nil
	p.forecasts = slices.Repeat(p.forecasts, 1+len(others))
	p.turns = nil
	for _, v := range slices.Insert(others, 0, own) {
		for i, c := range cells {
			e := experiments[i]
			if v != own {
				c.Settings = c.Settings.With(spec.Settings{key: {Value: v}})
			}
			if v != 0 {
				c.ID += "-" + spec.Text(v) + unit
				e.ID = c.ID
				e.Name = fmt.Sprintf("%s %s=%s", e.Name, shortKey(key), spec.Text(v))
				e.Varies = maps.Clone(e.Varies)
				e.Varies[shortKey(key)] = v
			}
			p.Cells = append(p.Cells, c)
			p.experiments = append(p.experiments, e)
		}
	}
	return nil
}

// shortKey is the last part of a dotted one.
func shortKey(key string) string { return key[strings.LastIndex(key, ".")+1:] }

// Forecast is the likely seconds that so many runs would take, of cells not yet chosen.
func (p *Plan) Forecast(runs int) float64 {
	var sum float64
	for _, f := range p.forecasts {
		sum += f.Likely
	}
	return float64(runs)*sum/float64(len(p.forecasts)) + float64(runs-1)*runGap(p.Execution).likely()
}

// Begin makes the study's folder or finds it again, with none of the plan's own runs.
// The caller must End it.
func (p *Plan) Begin(ctx context.Context, o Options) (*Series, error) {
	return p.beginIn(ctx, Searched, o)
}

// BeginOpenEnded is Begin for a sweep of one point, which is to Include others.
func (p *Plan) BeginOpenEnded(ctx context.Context, o Options) (*Series, error) {
	return p.beginIn(ctx, OpenEnded, o)
}

// Include gives the cell of a point, which it adds to an open-ended sweep unless that has it. key
// is the one in which its points differ.
func (s *Series) Include(point Point, key string) (cell int, id string) {
	p := s.plan
	id = point.id()
	cell, planned := s.cellOf[id]
	if !planned {
		cell = len(p.Cells)
		s.cellOf[id] = cell
		p.addPoint(point)
		p.experiments = append(p.experiments, aggregate.Experiment{ID: id, Engine: point.Experiment.Engine, Config: p.Cells[cell].Config})
	}
	p.ready[cell] = point.Experiment
	e := &p.experiments[cell]
	e.Name = fmt.Sprintf("%s %s=%s", e.Engine, key, spec.Text(point.Config[key]))
	e.Varies = map[string]any{key: point.Config[key]}
	stored := slices.IndexFunc(s.runs.Experiments, func(other aggregate.Experiment) bool { return other.ID == id })
	if stored < 0 {
		s.runs.Experiments = append(s.runs.Experiments, *e)
	} else {
		s.runs.Experiments[stored] = *e
	}
	return cell, id
}

func (p *Plan) beginIn(ctx context.Context, order string, o Options) (*Series, error) {
	p.turns = nil
	p.Execution.Order = order
	s, err := p.open(o)
	if err != nil {
		return nil, err
	}
	if err := s.begin(ctx, p.everyCell()); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// Study is the study as it stands. Its statuses and summaries are only brought up to date by End.
func (s *Series) Study() *aggregate.Study { return s.runs.Study }

// Add records a run that is yet to be made, as the last. It is written to study.json before it
// starts, so a kill loses no more than that run's measurement.
func (s *Series) Add(cell int, stage string) error {
	r := &s.runs
	run := aggregate.StudyRun{Experiment: s.plan.Cells[cell].ID, Cycle: 1, Status: aggregate.Pending, Stage: stage}
	for _, earlier := range r.Runs {
		if earlier.Experiment == run.Experiment {
			run.Cycle++
		}
	}
	r.Runs = append(r.Runs, run)
	r.results = append(r.results, nil)
	return r.Write()
}

// A Choice is the run that a search wants next.
type Choice struct {
	Index        int // among the study's runs
	Announcement string
}

// Search makes the runs that choose gives, until that gives nil. An error says what cut it short.
func (s *Series) Search(ctx context.Context, choose func() (*Choice, error)) error {
	err := s.loop.run(ctx, func() (*step, error) {
		if err := s.scoreForSearch(ctx); err != nil {
			return nil, err
		}
		c, err := choose()
		if err != nil || c == nil {
			return nil, err
		}
		return s.stepTo(c.Index, runGap(s.plan.Execution), c.Announcement), nil
	})
	s.standby.Stop()
	if err != nil {
		return err
	}
	_, err = s.score(ctx, true)
	return err
}

// End stores the study, and lets go of it once last has written what else belongs there.
// cause is what cut it short, if anything did.
func (s *Series) End(cause error, last func() error) error {
	defer s.release()
	_, err := s.runs.stop(cause)
	if err != nil && cause == nil {
		return err
	}
	return last()
}
