package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/compare"
)

const objective = "j_per_output_token"

// outcome is what the runs have come to. cause is what cut them short, if anything did.
func (s underWay) outcome(cause error) *aggregate.Tuning {
	t := s.Preview()
	stored := s.series.Study()
	t.Dir = stored.Dir
	t.Runs = append(t.Runs, stored.Runs...)
	if first := s.firstWithEnergy(); first != nil {
		t.Scope = first.Energy.Scope
		t.Basis = first.Energy.Basis
	}
	switch {
	case errors.Is(cause, context.Canceled):
		t.Status = journal.Interrupted
	case errors.Is(cause, study.ErrTimeUp):
		t.Status = journal.Interrupted
		t.Error = cause.Error()
	case cause != nil:
		t.Status = journal.Failed
		t.Error = cause.Error()
	default:
		t.Status = journal.Complete
	}
	if cause != nil {
		return t
	}

	history, results := s.history()
	complete := func(cell int, stages ...string) (runs []*result.Result) {
		for i, trial := range history {
			inStage := len(stages) == 0 || slices.Contains(stages, trial.stage)
			if trial.cell == cell && inStage && results[i].Status == journal.Complete {
				runs = append(runs, results[i])
			}
		}
		return runs
	}
	// The runs of the search are left out: the least of many noisy figures reads low.
	fresh := func(cell int) []*result.Result { return complete(cell, starting, confirming) }
	st := standingOf(history)
	before := fresh(start)
	t.Start = s.choice(start, before, complete(start))
	if at := slices.IndexFunc(results, func(r *result.Result) bool { return r.Status == journal.Failed }); at >= 0 {
		t.Warnings.AddOnce(runcode.RunsFailed, "A setting whose run failed is out. The first was %s: %s.", s.study.Experiments()[history[at].cell].Name, results[at].Error)
	}
	if at := heldBack(history, results); at >= 0 {
		t.Warnings.AddOnce(runcode.OutByClient, "%s missed the SLO in a run whose pace wattmark set, and not only the server, so it might pass if wattmark had more cores.", s.study.Experiments()[history[at].cell].Name)
	}
	for i, r := range results {
		if hasEnergy(r) && meets(r) && !history[i].met() {
			t.Warnings.AddOnce(runcode.UnequalWork, "A setting that does other work than the starting point is out. The first was %s: %s. %s", s.study.Experiments()[history[i].cell].Name, s.whyShort(r), study.HowToEqualise)
		}
	}
	winner, found := s.winner(history)
	if !found {
		t.Saving = figures.Null(s.whyNone(history, results))
		return t
	}
	after := fresh(winner)
	if winner == start && st.confirmed[start] > 0 { // its first run helped to choose it
		after = after[1:]
	}
	t.Winner = new(s.choice(winner, after, complete(winner)))
	t.Saving = saving(before, after)
	if winner == start {
		t.Start = *t.Winner
		t.Saving = figures.Known(energy.Exactly(0))
	}

	for i, trial := range history {
		if trial.stage == confirming && !st.keeps(trial.cell) && !trial.met() && results[i].Status == journal.Complete {
			t.Warnings.AddOnce(runcode.FellBack, "An earlier choice, %s, did not pass its repeats: %s.", s.study.Experiments()[trial.cell].Name, s.whyShort(results[i]))
		}
	}
	if !st.keeps(start) && t.Saving.Estimate != nil {
		t.Warnings.AddOnce(runcode.StartOut, "The starting point itself fell short or failed, so the saving is against a setting that would not do.")
	}
	if len(before) == 1 {
		t.Warnings.AddOnce(runcode.SingleRun, "The starting point has one complete run, which is taken to vary as the winner's do.")
	}
	if len(history) >= s.budget && len(st.order) < s.size {
		t.Warnings.AddOnce(runcode.RunsUsedUp, "The search used all its runs, so a larger --max-runs might have found a better setting.")
	}
	settings := s.study.Cells[winner].Settings
	if settings.Secret() != "" || settings.HoldsPrompt() {
		t.Warnings.AddOnce(runcode.SecretsRemoved, "A secret or a prompt is masked in the winner's file; put it back before running that.")
	}
	for _, w := range stored.Warnings {
		if w.Code == runcode.Drift || w.Code == runcode.SetupChanged || w.Code == runcode.MixedSetup {
			t.Warnings.Merge(w)
		}
	}
	for _, r := range slices.Concat(after, before) {
		for _, w := range r.Warnings {
			if w.Code != runcode.SLOMissed { // the starting point's, as said above
				t.Warnings.Merge(w)
			}
		}
	}
	return t
}

// heldBack finds a run whose miss may be the client's fault, or gives -1. Only the winner's
// and the starting point's own warnings are passed on, so nothing else would tell of it.
func heldBack(history []trial, results []*result.Result) int {
	for i, t := range history {
		if t.joules > 0 && !t.met() && results[i].Warnings.Has(runcode.ClientBound) {
			return i
		}
	}
	return -1
}

func saving(before, after []*result.Result) figures.Figure {
	if len(before) == 0 {
		return figures.Null("no run of the starting point is complete")
	}
	change := compare.Change(objective, before, after).Change
	if e := change.Estimate; e != nil {
		return figures.Known(energy.Estimate{Value: -e.Value, Low: -e.High, High: -e.Low})
	}
	return change
}

func (s underWay) whyNone(history []trial, results []*result.Result) string {
	st := standingOf(history)
	if slices.ContainsFunc(st.order, st.keeps) {
		return "some settings met " + s.limits() + ", but too few runs were left to confirm one; resume with a larger --max-runs"
	}
	reason := fmt.Sprintf("none of the %d settings meets %s", s.size, s.limits())
	if len(st.order) < s.size {
		reason = fmt.Sprintf("none of the %d settings tried, of %d, meets %s (resume with a larger --max-runs to try more)", len(st.order), s.size, s.limits())
	}
	closest, least := -1, math.Inf(1)
	for i, t := range history {
		if worst := t.worst(); t.joules > 0 && !t.met() && (closest < 0 || worst > 1 && (worst < least || least <= 1)) {
			closest, least = i, worst
		}
	}
	if closest >= 0 {
		reason += fmt.Sprintf(". The closest was %s, where %s", s.study.Experiments()[history[closest].cell].Name, s.whyShort(results[closest]))
	}
	return reason
}

// choice takes its figures from runs, and its verdict from all the complete ones of the setting.
func (p *Plan) choice(cell int, runs, all []*result.Result) aggregate.Choice {
	e := p.study.Experiments()[cell]
	cfg, _ := p.study.Resolve(cell, p.o.Options) // it did when it was planned
	c := aggregate.Choice{Experiment: e.ID, Name: e.Name, Config: p.study.Cells[cell].Alone(cfg), Runs: len(runs), JPerOutputToken: study.AverageOf(objective, runs).Mean}
	c.Scores = map[string]figures.Figure{}
	for _, name := range study.MetricsOf(runs) {
		if result.IsScore(name) {
			c.Scores[name] = study.AverageOf(name, runs).Mean
		}
	}
	if cfg.GPU.PowerLimitW > 0 {
		c.PowerLimitW = &cfg.GPU.PowerLimitW
	}
	if cfg.GPU.ClockMHz > 0 {
		c.ClockMHz = &cfg.GPU.ClockMHz
	}
	if p.slo != nil && len(runs) > 0 {
		kept := study.KeepsSLO(all)
		c.SLOMet = new(kept != nil && *kept)
		for _, r := range all {
			if r.SLO.Met != nil && !*r.SLO.Met {
				c.RunsOverSLO++
			}
		}
		c.TTFTMS = worst(runs, func(s *result.SLO) *result.Verdict { return s.TTFT })
		c.TPOTMS = worst(runs, func(s *result.SLO) *result.Verdict { return s.TPOT })
	}
	return c
}

// worst is nil unless every run has the latency.
func worst(runs []*result.Result, of func(*result.SLO) *result.Verdict) *float64 {
	var ms float64
	for _, r := range runs {
		if r.SLO == nil || of(r.SLO) == nil || of(r.SLO).ObservedMS == nil {
			return nil
		}
		ms = max(ms, *of(r.SLO).ObservedMS)
	}
	return &ms
}
