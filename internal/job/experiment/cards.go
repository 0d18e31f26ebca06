package experiment

import (
	"context"
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/launch"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/control"
)

// This file gives a run's cards the power limit and the clock that its settings ask for.

// A CardError says why cards could not be changed, or put back. No other run should follow it.
type CardError struct{ Err error }

func (e CardError) Error() string { return e.Err.Error() }

func (e CardError) Unwrap() error { return e.Err }

// enginesCards is the local GPUs that the engine is given or, for a server that is already running, that count.
func enginesCards(p *launch.Plan, sensors *meter.Sensors, where launch.Placement) ([]sensor.Device, error) {
	if p.StartsEngine() || sensors == nil {
		return where.Cards, nil
	}
	cards := sensors.Keep(0)
	if len(cards) > 1 && len(p.Config.Measurement.GPUs) == 0 {
		return nil, notice.Errorf("this machine has %d cards, and others may be using those that the server does not", len(cards)).Fix("name the server's with %s", setting.GPUs)
	}
	return cards, nil
}

// needsChange is false if the cards are already as asked. A change that was not allowed is an error.
func needsChange(cfg spec.Experiment, wanted spec.GPU, cards []sensor.Device) (bool, error) {
	if wanted == (spec.GPU{}) {
		return false, nil
	}
	if cfg.Launch.ChangeGPUs {
		return true, nil
	}
	otherLimit := func(d sensor.Device) bool { return d.PowerLimitW == nil || *d.PowerLimitW != wanted.PowerLimitW }
	if wanted.ClockMHz == 0 && len(cards) > 0 && !slices.ContainsFunc(cards, otherLimit) {
		return false, nil
	}
	return false, notice.Errorf("the settings under gpu change the cards for all who use them").Fix("allow that with %s", runsetting.ChangeGPUs)
}

// changeCards reports whether it changed any. An engine that brings its own is started with the settings.
func (r *run) changeCards(ctx context.Context, where launch.Placement) (changed bool, err error) {
	wanted := r.Config.GPU
	if wanted == (spec.GPU{}) {
		return false, nil
	}
	r.setup.LockedClockMHz = wanted.ClockMHz
	cards, err := enginesCards(r.Plan, r.sensors, where)
	if err != nil {
		return false, badInput(err)
	}
	needed, err := needsChange(r.Config, wanted, cards)
	if !needed || r.OwnExporter {
		return false, badInput(err)
	}
	restore, err := control.New(r.Host.CacheDir).Set(ctx, cards, control.Settings(wanted))
	if err != nil {
		return false, CardError{err}
	}
	r.undo = append(r.undo, func() { r.restoreErr = restore() })
	return true, nil
}

// withRestore is how a run ended, unless its cards could not be put back. That comes before all
// else, and an interruption must not hide it.
func (r *run) withRestore(err error) error {
	if r.restoreErr != nil {
		return CardError{r.restoreErr}
	}
	return err
}

// CardsToChange gives the cards on which runs like cfg would have each of the settings, or says why
// they cannot. It changes nothing. There are none if the engine brings its own, or none needs a change.
func CardsToChange(ctx context.Context, cfg spec.Experiment, host launch.Host, settings []spec.GPU) ([]sensor.Device, error) {
	cfg.Model = "any" // a model that is missing fails its own runs only
	p, err := launch.NewPlan(ctx, cfg, host)
	if err != nil {
		return nil, err
	}
	sensors, where, err := p.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if sensors != nil {
		defer sensors.Close()
	}
	cards, err := enginesCards(p, sensors, where)
	if err != nil {
		return nil, err
	}
	var changes []control.Settings
	for _, wanted := range settings {
		needed, err := needsChange(cfg, wanted, cards)
		if err != nil {
			return nil, err
		}
		if needed {
			changes = append(changes, control.Settings(wanted))
		}
	}
	if len(changes) == 0 || p.OwnExporter {
		return nil, nil
	}
	return cards, control.New(host.CacheDir).Check(cards, changes...)
}
