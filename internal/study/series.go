package study

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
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

// A Series is a study under way. Each run is written to study.json before it starts, so a
// kill loses no more than that run's measurement.
type Series struct {
	x       *execution
	cellOf  map[string]int
	release func()
}

// Begin makes the study's folder or finds it again, with none of the plan's own runs.
// The caller must End it.
func (p *Plan) Begin(ctx context.Context, o Options) (*Series, error) {
	p.turns = nil
	p.Execution.Order = searched
	r, release, err := p.take(o)
	if err != nil {
		return nil, notice.BadInput{Err: err}
	}
	s := &Series{&execution{Plan: p, r: r, o: o, todo: r.todo(p)}, p.cellsByID(), release}
	err = s.x.recall()
	if err == nil {
		err = s.x.begin(ctx, p.everyCell())
	}
	if err != nil {
		release()
		return nil, err
	}
	return s, nil
}

// Study is the study as it stands. Its statuses and summaries are only brought up to date by End.
func (s *Series) Study() *aggregate.Study { return s.x.r.Study }

// At gives a run's cell, and its result if it has one.
func (s *Series) At(index int) (cell int, res *result.Result) {
	return s.cellOf[s.x.r.Runs[index].Experiment], s.x.r.results[index]
}

// Add records a run that is yet to be made, as the last.
func (s *Series) Add(cell int, stage string) error {
	r := &s.x.r
	run := aggregate.StudyRun{Experiment: s.x.Cells[cell].ID, Cycle: 1, Status: aggregate.Pending, Stage: stage}
	for _, earlier := range r.Runs {
		if earlier.Experiment == run.Experiment {
			run.Cycle++
		}
	}
	r.Runs = append(r.Runs, run)
	r.results = append(r.results, nil)
	return r.Write()
}

// Run rests, says what is given, and makes a run, with adjust as experiment.Options has
// it. An error means that the study cannot go on.
func (s *Series) Run(ctx context.Context, index int, say string, adjust func([]sensor.Device) (func(), error)) error {
	if err := s.x.rest(ctx, s.x.Execution.GapSeconds); err != nil {
		return err
	}
	s.x.o.say("%s", say)
	s.x.o.Adjust = adjust
	cell, _ := s.At(index)
	return s.x.run(ctx, task{index, turn{cell, s.x.r.Runs[index].Cycle}})
}

// End stores the study, and lets go of it once last has written what else belongs there.
// cause is what cut it short, if anything did.
func (s *Series) End(cause error, last func() error) error {
	defer s.release()
	if _, err := s.x.r.stop(cause); err != nil && cause == nil {
		return err
	}
	return last()
}
