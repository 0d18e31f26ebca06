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
	first := len(s.series.Study().Runs)
	for ; first > 0; first-- {
		_, res := s.series.At(first - 1)
		if res != nil && (res.Status == journal.Complete || res.Status == journal.Failed && !hadFailed) {
			break
		}
	}
	c := &chooser{underWay: s, first: first, index: first}
	err := s.series.Search(ctx, func() (*study.Choice, error) { return c.choose(ctx) })
	if c.limitErr != nil && !errors.Is(c.limitErr, context.Canceled) {
		return c.limitErr
	}
	return err
}

// A chooser gives a search's runs to the study's loop.
type chooser struct {
	underWay
	// first is the first run that this process makes, and index the next.
	first, index int
	// limitErr is why a power limit could not be set or put back. That is no fault of the
	// setting's, and ends the search.
	limitErr error
}

func (c *chooser) choose(ctx context.Context) (*study.Choice, error) {
	if c.limitErr != nil {
		return nil, c.limitErr
	}
	if c.index > c.first {
		if err := c.judge(c.index - 1); err != nil {
			return nil, err
		}
	}
	if err := c.checkAlike(); err != nil {
		return nil, err
	}
	if c.index == len(c.series.Study().Runs) {
		history, _ := c.history()
		next, more := c.next(history)
		if !more {
			return nil, c.checkAnyRan()
		}
		if err := c.series.Add(next.cell, next.stage); err != nil {
			return nil, err
		}
	}
	choice := c.choice(ctx, c.index)
	c.index++
	return choice, nil
}

func (c *chooser) choice(ctx context.Context, index int) *study.Choice {
	cell, _ := c.series.At(index)
	purposes := map[string]string{searching: "searching", confirming: "confirming", starting: "the starting point"}
	purpose := purposes[c.series.Study().Runs[index].Stage]
	choice := &study.Choice{Index: index, Announcement: fmt.Sprintf("Run %d of at most %d, %s: %s", index+1, c.budget, purpose, c.study.Experiments()[cell].Name)}
	watts := c.watts(cell)
	if watts != nil {
		choice.Adjust = func(cards []sensor.Device) (func(), error) {
			var restore func() error
			restore, c.limitErr = powerlimit.New(c.o.Host.CacheDir).Set(ctx, cards, *watts)
			return func() { c.limitErr = restore() }, c.limitErr
		}
	}
	return choice
}

// judge says if a run puts its setting out, and ends a search that has no energy to go by.
func (s underWay) judge(index int) error {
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
