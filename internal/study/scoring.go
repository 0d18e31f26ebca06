package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file says when a study's runs are scored. That is once the last has ended, so that the
// user's command, which may well use the cards, is in no window and warms no baseline. Only a
// search that must keep to a limit scores as it goes.

// findReference settles the cell that the others must agree with.
func (p *Plan) findReference() error {
	wanted := p.quality.Reference
	p.reference = slices.IndexFunc(p.Cells, func(c spec.Cell) bool { return c.Has(wanted) })
	if p.reference >= 0 {
		return nil
	}
	return fmt.Errorf("%s: no cell has the settings of %s, %s; give swept keys and values as the file writes them, such as %s",
		p.File, spec.ReferenceKey, spec.Text(wanted), spec.Text(p.experiments[0].Varies))
}

// Quality is what the study asks to have scored, and the cell of any reference.
func (p *Plan) Quality() (settings quality.Settings, reference int) { return p.quality, p.reference }

// runDir is where a run that has a result now lies.
func (r runSet) runDir(index int) string { return filepath.Join(r.Dir, *r.Runs[index].Dir) }

func (r runSet) isComplete(index int) bool {
	return r.results[index] != nil && r.results[index].Status == journal.Complete
}

// referenceOf takes the replies of an experiment's first complete run.
func (r runSet) referenceOf(experiment string) *quality.Reference {
	for i, run := range r.Runs {
		if run.Experiment == experiment && r.isComplete(i) {
			return quality.ReadReference(r.runDir(i))
		}
	}
	return quality.NoReference(fmt.Errorf("the reference, %s, has no complete run; resume the study", experiment))
}

// scoreEach scores the complete runs. After a failure of the command, or once ctx has ended, the
// rest get only the built-in scores.
func (r runSet) scoreEach(ctx context.Context, scorerOf func(index int) quality.Scorer, say func(string, ...any)) (ranCommand bool, failure error) {
	for i, res := range r.results {
		if !r.isComplete(i) {
			continue
		}
		scorer := scorerOf(i)
		if failure != nil || ctx.Err() != nil {
			scorer.Command = ""
		}
		runsCommand := scorer.RunsCommand(res)
		if runsCommand {
			ranCommand = true
			say("Scoring run %d", i+1)
		}
		if err := scorer.Score(ctx, r.runDir(i), res); err != nil {
			return ranCommand, fmt.Errorf("run %d is measured, but not scored: %w", i+1, err)
		}
		if runsCommand && res.Quality.CommandError != "" {
			failure = fmt.Errorf("no measurement is lost, but in run %d %s", i+1, res.Quality.CommandError)
		}
	}
	return ranCommand, failure
}

// score gives the complete runs whatever scores they lack.
func (s *Series) score(ctx context.Context, withCommand bool) (ranCommand bool, err error) {
	if !s.plan.quality.Scores() {
		return false, nil
	}
	scorer := quality.Scorer{Settings: s.plan.quality, Stderr: s.options.Host.Downloads}
	if !withCommand {
		scorer.Command = ""
	}
	if scorer.Agreement {
		scorer.Against = s.runs.referenceOf(s.plan.Cells[s.plan.reference].ID)
	}
	return s.runs.scoreEach(ctx, func(index int) quality.Scorer {
		cell, _ := s.At(index)
		cfg, _ := s.plan.Resolve(cell, s.options) // these are read before anything that could be wrong by now
		scorer.Rule = cfg.Quality.Rule
		scorer.Folder = cfg.Quality.Folder
		return scorer
	}, s.options.say)
}

// scoreAndStop ends a planned study. cause is what cut it short, if anything did.
func (s *Series) scoreAndStop(ctx context.Context, cause error) (*aggregate.Study, error) {
	_, unscored := s.score(ctx, true)
	stopped, err := s.runs.stop(cause)
	if err != nil {
		return stopped, err
	}
	return stopped, unscored
}

// sendOutAndScore scores on this host, once the cluster has given back all the runs.
func (s *Series) sendOutAndScore(ctx context.Context) (*aggregate.Study, error) {
	sent, err := s.sendOut(ctx)
	if err != nil || sent.Status != journal.Complete || !s.plan.quality.Scores() {
		return sent, err
	}
	s.runs, err = load(sent.Dir)
	if err != nil {
		return sent, err
	}
	return s.scoreAndStop(ctx, nil)
}

// scoreForSearch scores what a search needs before it chooses its next run.
func (s *Series) scoreForSearch(ctx context.Context) error {
	q := s.plan.quality
	limited := slices.AppendSeq(slices.Collect(maps.Keys(q.AtLeast)), maps.Keys(q.AtMost))
	ranCommand, err := s.score(ctx, slices.ContainsFunc(limited, result.IsOwnScore))
	if err != nil || !ranCommand {
		return err
	}
	return meter.Sleep(ctx, meter.RestAfterLoad) // even where the study has no gaps
}

// tryScoring says why the user's command cannot score a trial's replies, or is "".
func tryScoring(ctx context.Context, settings quality.Settings, trial *result.Result, o Options) (failure string, err error) {
	scorer := quality.Scorer{Settings: settings, Stderr: o.Host.Downloads}
	if err := scorer.Score(ctx, trial.Dir, trial); err != nil {
		return "", err
	}
	return trial.Quality.CommandError, nil
}

// Rescore scores the complete runs of the study in dir, and sums it up again.
func Rescore(ctx context.Context, dir string, scorer quality.Scorer, o Options) (*aggregate.Study, error) {
	release, err := hold(dir)
	if err != nil {
		return nil, badInput(err)
	}
	defer release()
	r, err := load(dir)
	if err != nil {
		return nil, badInput(err)
	}
	for i := range r.Runs {
		if !r.isComplete(i) {
			continue
		}
		if err := quality.CheckKept(r.runDir(i)); err != nil {
			return nil, badInput(err)
		}
	}
	_, unscored := r.scoreEach(ctx, func(int) quality.Scorer { return scorer }, o.say)
	r.summarize()
	return r.Study, errors.Join(unscored, r.store(), ctx.Err())
}

// ReferenceIn takes the replies of an experiment of the study in dir, or with no id of its only one.
func ReferenceIn(dir, id string) *quality.Reference {
	r, err := load(dir)
	if err != nil {
		return quality.NoReference(err)
	}
	var ids []string
	for _, e := range r.Experiments {
		ids = append(ids, e.ID)
	}
	if id == "" && len(ids) == 1 {
		id = ids[0]
	}
	if !slices.Contains(ids, id) {
		return quality.NoReference(fmt.Errorf("name one experiment of %s, as in %[1]s#%s; it has %.200s", dir, ids[0], strings.Join(ids, ", ")))
	}
	return r.referenceOf(id)
}
