package bridge

import (
	"context"
	"time"

	"github.com/wattmark/wattmark"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter/idle"
)

func (s *session) hardware(ctx context.Context) (object, error) {
	meter, err := s.openMeter(ctx)
	if err != nil {
		return nil, err
	}
	return object{"hardware": meter.Hardware()}, nil
}

func (s *session) total(ctx context.Context) (object, error) {
	meter, err := s.openMeter(ctx)
	if err != nil {
		return nil, err
	}
	total, err := meter.Total()
	joules, err := figureOf(total, err)
	return object{"total_j": joules, "basis": total.Basis, "warnings": warningsOf(meter.Warnings())}, err
}

func (s *session) window(ctx context.Context, c *call) (object, error) {
	meter, err := s.openMeter(ctx)
	if err != nil {
		return nil, err
	}
	window := meter.Start()
	defer window.Stop()
	if _, err := c.turn(ctx); err != nil {
		return nil, err
	}
	// Its figures are a moment away, and the caller may still read them after it has quit.
	m, err := window.Result(context.WithoutCancel(ctx))
	total, err := figureOf(m.TotalJ, err)
	var aboveIdle figure
	if m.AboveIdleJ != nil {
		aboveIdle = known(*m.AboveIdleJ)
	}
	return object{
		"seconds":      m.Duration.Seconds(),
		"total_j":      total,
		"above_idle_j": aboveIdle,
		"basis":        m.TotalJ.Basis,
		"warnings":     warningsOf(m.Warnings),
	}, err
}

func (s *session) idle(ctx context.Context, c *call) (object, error) {
	args, err := decode[struct {
		Seconds     float64 `json:"intervals"`
		Batches     int     `json:"batches"`
		Repetitions int     `json:"repetitions_per_batch"`
	}](c.Args)
	if err != nil {
		return nil, err
	}
	const fits = 1e9 // seconds that a Duration holds; the survey's own check is far tighter
	interval := time.Duration(min(max(args.Seconds, -fits), fits) * float64(time.Second))
	options := wattmark.IdleOptions{Interval: interval, Batches: args.Batches, Repetitions: args.Repetitions}
	if err := record.CheckSurvey(idle.Survey(options)); err != nil { // the library would take a 0 for its default
		return nil, err
	}
	meter, err := s.openMeter(ctx)
	if err != nil {
		return nil, err
	}
	watts, err := meter.RecordIdle(ctx, options)
	if err != nil {
		return nil, err
	}
	return object{"idle_w": known(watts), "basis": watts.Basis, "warnings": warningsOf(meter.IdleWarnings(watts))}, nil
}

func (s *session) record(ctx context.Context, c *call) (object, error) {
	args, err := decode[struct {
		Name        string `json:"name"`
		Batches     int    `json:"batches"`
		Repetitions int    `json:"repetitions_per_batch"`
		Reset       bool   `json:"reset"`
	}](c.Args)
	if err != nil {
		return nil, err
	}
	if err := record.CheckBatches(args.Batches, args.Repetitions); err != nil {
		return nil, err
	}
	meter, err := s.openMeter(ctx)
	if err != nil {
		return nil, err
	}
	task := func(ctx context.Context) (wattmark.Size, error) {
		said, err := c.turn(ctx)
		if err != nil {
			return wattmark.Size{}, err
		}
		done, err := decode[size](said)
		return done.value(), err
	}
	r, err := meter.Record(ctx, args.Name, task, wattmark.RecordOptions{Runs: args.Batches * args.Repetitions, Reset: args.Reset, AllOrNothing: true})
	return object{"added": r.Added, "skipped": r.Skipped, "profile": object{"rows": r.Rows}, "warnings": warningsOf(r.Warnings)}, err
}

func (s *session) estimate(ctx context.Context, c *call) (object, error) {
	args, err := decode[struct {
		Name string `json:"name"`
		Size size   `json:"size"`
		// Hardware, if it is given, stands in for the devices here.
		Hardware *string `json:"vendor"`
	}](c.Args)
	if err != nil {
		return nil, err
	}
	estimator := s.settings.Load().estimator
	var e wattmark.Estimate
	if args.Hardware == nil {
		e, err = estimator.Estimate(ctx, args.Name, args.Size.value())
	} else {
		e, err = estimator.EstimateOn(*args.Hardware, args.Name, args.Size.value())
	}
	j := e.EnergyJ
	joules, err := figureOf(j, err)
	return object{
		"energy_j": joules,
		// The interval's longer side, so that the value plus and minus it covers both.
		"margin_j":     max(j.High-j.Value, j.Value-j.Low),
		"basis":        j.Basis,
		"hardware":     e.Hardware,
		"setup":        object{"basis": e.RecordedBasis},
		"extrapolated": e.Extrapolated,
		"warnings":     warningsOf(e.Warnings),
	}, err
}
