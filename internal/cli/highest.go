package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/job/experiment"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/highest"
)

// findHighestLoad is analyze --highest-load.
func (p *profile) findHighestLoad(ctx context.Context, env Environment) error {
	given, err := p.given.LoadSearch(env.Getenv)
	if err != nil {
		return err
	}
	search := highest.Search{
		Range: highest.Range{Least: given.Least, Start: given.Start, Most: given.Most},
		Of:    given.Of, Key: given.Flag, Cycles: given.Cycles, ChoosesLength: given.ChoosesLength,
		At: func(at float64) (study.Point, error) {
			load, err := given.At(at)
			if err != nil {
				return study.Point{}, err
			}
			return p.pointOf(env, load)
		},
	}
	first, err := search.At(search.Start)
	if err != nil {
		return err
	}
	o := env.studyOptions(p.quiet, nil)
	o.Resume = given.Resume
	if err := experiment.VetWorkload(ctx, first.Experiment, o.Host); err != nil {
		return noResult(ctx, first.Experiment.Explain(err))
	}
	s, err := search.Run(ctx, o)
	if s == nil {
		return noResult(ctx, err)
	}
	p.endProgress(env)
	shown := p.showStudy(env, s)
	if p.given.Plots() && ctx.Err() == nil {
		writePageIn(env, s.Dir, p.quiet, studyArticle(s, nil))
	}
	const again = "run the same command with --enable-checkpointing"
	switch {
	case errors.Is(err, context.Canceled):
		return exit{exitInterrupted, errors.New("interrupted; to go on, " + again)}
	case err != nil:
		return failed(fmt.Errorf("%w. To go on, %s", err, again))
	case s.HighestLoad.Load == nil:
		return exit{exitGate, errors.New("no load was found that keeps the SLO")}
	}
	return outputError(shown)
}
