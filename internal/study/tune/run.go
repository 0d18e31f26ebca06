package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/powerlimit"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/compare"
)

// Final is an error that a resume would not get past.
type Final struct{ error }

// underWay is a search in its folder.
type underWay struct {
	*Plan
	series *study.Series
}

// Run searches until there is a winner, or no run is left. Cancelling ctx interrupts it.
// An error with a tuning says what cut it short.
func (p *Plan) Run(ctx context.Context) (*aggregate.Tuning, error) {
	ctx, stop := p.study.WithinTime(ctx)
	defer stop()
	if p.cards != nil { // a refusal should come now, while the user is there to see it
		restore, err := powerlimit.New(p.o.Host.CacheDir).Set(ctx, p.cards, powerlimit.Own)
		if err == nil {
			err = restore()
		}
		if err != nil {
			return nil, notice.BadInput{Err: fmt.Errorf("--power-limits: %w", err)}
		}
	}
	series, err := p.study.Begin(ctx, p.o.Options)
	if err != nil {
		return nil, err
	}
	s := underWay{p, series}
	before, err := aggregate.ReadTuning(series.Study().Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, notice.BadInput{Err: series.End(nil, func() error { return err })}
	}
	pending := p.Preview()
	pending.Dir = series.Study().Dir
	cause := pending.Write(series.Study())
	if cause == nil {
		cause = s.goOn(ctx, before != nil && before.Status == journal.Failed)
	}
	var t *aggregate.Tuning
	err = series.End(cause, func() error {
		t = s.outcome(cause)
		return s.store(t)
	})
	if cause != nil && !errors.Is(cause, context.Canceled) {
		return t, cause
	}
	return t, err
}

// goOn first makes the run that was cut off and, if the search had failed, those that
// failed at its end: their fault was likely not the settings'.
func (s underWay) goOn(ctx context.Context, hadFailed bool) error {
	index := len(s.series.Study().Runs)
	for ; index > 0; index-- {
		if _, res := s.series.At(index - 1); res != nil && (res.Status == journal.Complete || res.Status == journal.Failed && !hadFailed) {
			break
		}
	}
	for ; ; index++ {
		if err := s.checkAlike(); err != nil {
			return err
		}
		if index == len(s.series.Study().Runs) {
			history, _ := s.history()
			next, more := s.next(history)
			if !more {
				return s.checkAnyRan()
			}
			if err := s.series.Add(next.cell, next.stage); err != nil {
				return err
			}
		}
		if err := s.run(ctx, index); err != nil {
			return err
		}
	}
}

func (s underWay) run(ctx context.Context, index int) error {
	cell, _ := s.series.At(index)
	// A limit that cannot be set or put back is no fault of the setting's, and ends the search.
	var adjust func([]sensor.Device) (func(), error)
	var limitErr error
	if watts := s.watts(cell); watts != nil {
		adjust = func(cards []sensor.Device) (func(), error) {
			var restore func() error
			restore, limitErr = powerlimit.New(s.o.Host.CacheDir).Set(ctx, cards, *watts)
			return func() { limitErr = restore() }, limitErr
		}
	}
	purpose := map[string]string{searching: "searching", confirming: "confirming", starting: "the starting point"}[s.series.Study().Runs[index].Stage]
	err := s.series.Run(ctx, index, fmt.Sprintf("Run %d of at most %d, %s: %s", index+1, s.budget, purpose, s.study.Experiments()[cell].Name), adjust)
	if limitErr != nil && !errors.Is(limitErr, context.Canceled) {
		return limitErr
	}
	if err != nil {
		return err
	}
	_, res := s.series.At(index)
	if res.Status != journal.Complete {
		return nil
	}
	if s.firstWithEnergy() == nil {
		return Final{fmt.Errorf("there is no energy per output token to go by: %s. Put that right", res.Energy.JPerOutputToken.Reason)}
	}
	why := s.whyOut(res)
	if why != "" && s.o.Say != nil {
		s.o.Say("  It is out: " + why)
	}
	return nil
}

func hasEnergy(r *result.Result) bool {
	return r != nil && r.Status == journal.Complete && r.Energy.JPerOutputToken.Estimate != nil && r.Energy.JPerOutputToken.Estimate.Value > 0
}

func (s underWay) firstWithEnergy() *result.Result {
	for i := range s.series.Study().Runs {
		if _, res := s.series.At(i); hasEnergy(res) {
			return res
		}
	}
	return nil
}

// checkAlike refuses runs that cannot be weighed against each other.
func (s underWay) checkAlike() error {
	first := s.firstWithEnergy()
	hardware := map[int]string{}
	for i := range s.series.Study().Runs {
		cell, res := s.series.At(i)
		if !hasEnergy(res) {
			continue
		}
		err := compare.Alike(first, res)
		hardware[cell] = cmp.Or(hardware[cell], study.Hardware(res))
		if err == nil && hardware[cell] != study.Hardware(res) {
			err = fmt.Errorf("it was on %s, and its setting had run on %s; keep to the same cards", study.Hardware(res), hardware[cell])
		}
		if err != nil {
			return Final{fmt.Errorf("run %d cannot be compared with those before: %w", i+1, err)}
		}
	}
	return nil
}

func (s underWay) checkAnyRan() error {
	if s.firstWithEnergy() != nil {
		return nil
	}
	_, first := s.series.At(0)
	return fmt.Errorf("every run failed; the first: %s", cmp.Or(first.Error, first.Energy.JPerOutputToken.Reason))
}

// history is the runs that have ended, as the search sees them, and their results.
func (s underWay) history() (trials []trial, results []*result.Result) {
	for i, run := range s.series.Study().Runs {
		cell, res := s.series.At(i)
		if res == nil || res.Status == journal.Interrupted {
			continue
		}
		t := trial{step: step{cell, run.Stage}}
		if hasEnergy(res) {
			t.joules = res.Energy.JPerOutputToken.Estimate.Value
			t.met = meets(res) && otherWork(res, s.firstWithEnergy()) == ""
			for _, v := range verdicts(res) {
				t.strain = append(t.strain, strain(v))
			}
		}
		trials = append(trials, t)
		results = append(results, res)
	}
	return trials, results
}
