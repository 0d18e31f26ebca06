package study

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file is a study whose runs are chosen one at a time, by a search.

// searched is the order of such a study.
const searched = "search"

// Experiments has one for each cell.
func (p *Plan) Experiments() []aggregate.Experiment { return p.experiments }

// Vary crosses the cells with a setting that no file holds, and that the caller applies.
func (p *Plan) Vary(key string, values []float64) {
	cells := p.Cells
	experiments := p.experiments
	forecasts := p.forecasts
	p.Cells = nil
	p.experiments = nil
	p.forecasts = slices.Repeat(forecasts, len(values))
	p.turns = nil
	for _, v := range values {
		for i, c := range cells {
			e := experiments[i]
			c.ID = c.ID + "-" + spec.Text(v)
			e.ID = c.ID
			e.Name = fmt.Sprintf("%s %s=%s", e.Name, key, spec.Text(v))
			e.Varies = maps.Clone(e.Varies)
			e.Varies[key] = v
			p.Cells = append(p.Cells, c)
			p.experiments = append(p.experiments, e)
		}
	}
}

// Forecast is the likely seconds that so many runs would take, of cells not yet chosen.
func (p *Plan) Forecast(runs int) float64 {
	var sum float64
	for _, f := range p.forecasts {
		sum += f.Likely
	}
	return float64(runs)*sum/float64(len(p.forecasts)) + float64(runs-1)*p.Execution.GapSeconds
}

// Begin makes the study's folder or finds it again, with none of the plan's own runs.
// The caller must End it.
func (p *Plan) Begin(ctx context.Context, o Options) (*Series, error) {
	p.turns = nil
	p.Execution.Order = searched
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
	// Adjust is as experiment.Options has it.
	Adjust func([]sensor.Device) (undo func(), err error)
}

// Search makes the runs that choose gives, until that gives nil. An error says what cut it short.
func (s *Series) Search(ctx context.Context, choose func() (*Choice, error)) error {
	return s.loop.run(ctx, func() (*step, error) {
		c, err := choose()
		if err != nil || c == nil {
			return nil, err
		}
		return &step{
			gap:          s.plan.Execution.GapSeconds,
			announcement: c.Announcement,
			make:         func(ctx context.Context) (attempted, error) { return s.makeRun(ctx, c.Index, c.Adjust) },
		}, nil
	})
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
