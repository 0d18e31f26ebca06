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
	return s.series.Search(ctx, c.choose)
}

// A chooser gives a search's runs to the study's loop.
type chooser struct {
	underWay
	// first is the first run that this process makes, and index the next.
	first, index int
}

func (c *chooser) choose() (*study.Choice, error) {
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
	choice := c.choice(c.index)
	c.index++
	return choice, nil
}

func (c *chooser) choice(index int) *study.Choice {
	cell, _ := c.series.At(index)
	purposes := map[string]string{searching: "searching", confirming: "confirming", starting: "the starting point"}
	purpose := purposes[c.series.Study().Runs[index].Stage]
	return &study.Choice{Index: index, Announcement: fmt.Sprintf("Run %d of at most %d, %s: %s", index+1, c.budget, purpose, c.study.Experiments()[cell].Name)}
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
	why := s.whyShort(res)
	switch {
	case why == "" || s.o.Say == nil:
	case s.trialOf(index).rulesOut():
		s.o.Say("  It is out: " + why)
	default:
		s.o.Say("  A near miss, which further runs may outweigh: " + why)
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
	for i := range s.series.Study().Runs {
		_, res := s.series.At(i)
		if res != nil && res.Status != journal.Interrupted {
			trials = append(trials, s.trialOf(i))
			results = append(results, res)
		}
	}
	return trials, results
}

func (s underWay) trialOf(index int) trial {
	cell, res := s.series.At(index)
	t := trial{step: step{cell, s.series.Study().Runs[index].Stage}}
	if hasEnergy(res) {
		t.joules = res.Energy.JPerOutputToken.Estimate.Value
		t.unsound = !sound(res) || otherWork(res, s.firstWithEnergy()) != ""
		t.strain = study.Strains(res)
	}
	return t
}
