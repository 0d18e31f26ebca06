package study

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor/control"
)

// This file is a study whose experiments set the cards' power limit or clock.

// tryCards finds whether the cells' settings can be given to their cards, while the user is there
// to see a refusal.
func (p *Plan) tryCards(ctx context.Context, cells []int, o Options) error {
	cells = slices.DeleteFunc(slices.Clone(cells), func(cell int) bool {
		settings := p.Cells[cell].Settings
		return settings[spec.PowerLimitKey].Value == nil && settings[spec.ClockKey].Value == nil
	})
	if len(cells) > 0 && p.Cluster != nil {
		return notice.BadInput{Err: errors.New("wattmark changes no card of a cluster's; remove the settings under gpu, or run the study inside one job")}
	}
	place := func(c spec.Experiment) string { return fmt.Sprint(c.Engine, c.Endpoint.URL, c.Measurement.GPUs) }
	all, err := p.distinct(cells, o, func(c spec.Experiment) any { return []any{place(c), c.GPU} })
	if err != nil {
		return err
	}
	for _, alike := range groupBy(all, place) {
		if err := tryOn(ctx, alike, o); err != nil {
			return notice.BadInput{Err: alike[0].Explain(err)}
		}
	}
	return nil
}

// tryOn takes experiments that have the same cards.
func tryOn(ctx context.Context, alike []spec.Experiment, o Options) error {
	var settings []spec.GPU
	var trial control.Settings
	for _, cfg := range alike {
		settings = append(settings, cfg.GPU)
		trial.ClockMHz = max(trial.ClockMHz, cfg.GPU.ClockMHz)
		if cfg.GPU.PowerLimitW > 0 {
			trial.PowerLimitW = control.OwnLimit
		}
	}
	cards, err := experiment.CardsToChange(ctx, alike[0], o.Host, settings)
	if err != nil || len(cards) == 0 {
		return err
	}
	// This also resets a clock that was locked before, as every later run would find it.
	restore, err := control.New(o.Host.CacheDir).Set(ctx, cards, trial)
	if err != nil {
		return err
	}
	return restore()
}

// sweepsPowerLimit reports whether the limit is one of the things that are being compared.
func sweepsPowerLimit(experiments []aggregate.Experiment) bool {
	return slices.ContainsFunc(experiments, func(e aggregate.Experiment) bool {
		return e.Varies[spec.PowerLimitKey] != nil || e.Varies[shortKey(spec.PowerLimitKey)] != nil
	})
}
