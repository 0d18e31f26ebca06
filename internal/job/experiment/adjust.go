package experiment

import (
	"context"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file lets a caller change the cards that an engine gets, for the length of its run.

// Cards is the local GPUs that the engine would be given. It has none if wattmark does not
// place it, as for a server that is already running.
func Cards(ctx context.Context, cfg spec.Experiment, host Host) ([]sensor.Device, error) {
	p, err := check(ctx, cfg, host)
	if err != nil || p.runner == nil || p.engine.MetricsPath != "" {
		return nil, err
	}
	sensors, err := p.openSensors(ctx)
	if err != nil {
		return nil, badInput(err)
	}
	defer sensors.Close()
	where, err := p.place(sensors)
	return where.cards, badInput(err)
}

func (r *run) adjust(ctx context.Context, change func([]sensor.Device) (func(), error), cards []sensor.Device) error {
	undo, err := change(cards)
	if err != nil {
		return err
	}
	unlock := r.release
	r.release = func() {
		undo()
		unlock()
	}
	if len(cards) == 0 {
		return nil
	}
	// A sensor describes its cards as it opens, and the result must have them as they now are.
	r.sensors.Close()
	r.sensors, err = r.openSensors(ctx)
	if err == nil {
		_, err = r.place(r.sensors)
	}
	return err
}
