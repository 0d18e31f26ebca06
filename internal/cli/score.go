package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

type scoring struct {
	measuring
	scorer    quality.Scorer
	reference string
	timeout   seconds
}

func scoreCommand(env Environment) *cobra.Command {
	s := scoring{scorer: quality.Scorer{Afresh: true}, timeout: seconds(10 * time.Minute)}
	cmd := &cobra.Command{
		Use:   "score DIR [flags]",
		Short: "Score the replies that a run or a study has kept",
		Long: `Score the replies that a run or a study has kept, without measuring again.

The scores that are asked for replace those of their kind in scores.json, and the others
stay. result.json is not changed.`,
		Example: "  wattmark score results/q4 --reference results/full",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return errors.New("score takes one folder, of a run or a study that has kept its replies")
			case s.scorer.Rule != "" && !slices.Contains(quality.Rules(), s.scorer.Rule):
				return fmt.Errorf("--accuracy is %.40q; give one of %s", s.scorer.Rule, strings.Join(quality.Rules(), ", "))
			case !s.scorer.Scores() && s.reference == "":
				return errors.New("nothing is asked for; give --accuracy, --reference or --score-command")
			}
			return s.score(cmd.Context(), env, store.Locate(args[0]))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.scorer.Rule, "accuracy", "", "match replies to their answers by this `rule`: "+strings.Join(quality.Rules(), ", "))
	flags.StringVar(&s.reference, "reference", "", "score agreement with the replies in this `folder`: a run's, or STUDY#ID")
	flags.StringVar(&s.scorer.Command, "score-command", "", "a shell `command` that reads the replies and prints scores, as JSON lines")
	flags.Var(&s.timeout, "timeout", "the most time for the command on one run; 0 lifts it")
	flags.BoolVar(&s.json, "json", false, "print the result or the study as JSON")
	return cmd
}

func (s *scoring) score(ctx context.Context, env Environment, dir string) error {
	s.quiet = s.json
	s.scorer.Stderr = env.Stderr
	s.scorer.TimeoutSeconds = time.Duration(s.timeout).Seconds()
	if s.reference != "" {
		s.scorer.Against = referenceAt(store.Locate(s.reference))
		if err := s.scorer.Against.Err(); err != nil {
			return fmt.Errorf("--reference: %w", err)
		}
	}
	if store.IsStudy(dir) {
		scored, err := study.Rescore(ctx, dir, s.scorer, env.studyOptions(s.quiet, nil))
		if scored == nil {
			return err
		}
		return scoringOutcome(ctx, s.showStudy(env, scored), err)
	}
	res, err := folder.OpenResult(dir)
	if err != nil {
		return err
	}
	if res.Status != journal.Complete {
		return fmt.Errorf("the run in %s has the status %s, and only complete runs are scored; run it again, or wait for it to end", dir, res.Status)
	}
	if err := quality.CheckKept(dir); err != nil {
		return err
	}
	err = scoreRun(ctx, s.scorer, dir, res)
	shown := s.show(env, env.Stdout, res, func(w io.Writer, style report.Style) error { return report.Summary(w, res, style) })
	return scoringOutcome(ctx, shown, err)
}

func scoringOutcome(ctx context.Context, shown, unscored error) error {
	switch {
	case unscored == nil:
		return outputError(shown)
	case ctx.Err() != nil:
		return exit{status: exitInterrupted}
	}
	return failed(unscored)
}

// referenceAt takes a run's folder, a study's, or STUDY#ID.
func referenceAt(name string) *quality.Reference {
	at := strings.LastIndex(name, "#")
	_, err := os.Stat(name)
	switch {
	case store.IsStudy(name):
		return study.ReferenceIn(name, "")
	case err != nil && at >= 0:
		return study.ReferenceIn(name[:at], name[at+1:])
	}
	return quality.ReadReference(name)
}

func scoreRun(ctx context.Context, scorer quality.Scorer, dir string, res *result.Result) error {
	err := scorer.Score(ctx, dir, res)
	if err == nil && scorer.Command != "" && res.Quality.CommandError != "" {
		err = errors.New(res.Quality.CommandError)
	}
	if err != nil {
		return fmt.Errorf("the measurement is whole, but %w. To score it again: wattmark score %s", err, runner.Quote(dir))
	}
	return nil
}

// scoreLoneRun follows a run that is no part of a study, once its engine has stopped.
func scoreLoneRun(ctx context.Context, env Environment, cfg spec.Experiment, res *result.Result) error {
	if !cfg.Quality.Scores() || res.Status != journal.Complete {
		return nil
	}
	scorer := quality.Scorer{Settings: cfg.Quality, Stderr: env.Stderr}
	if scorer.Agreement {
		scorer.Against = quality.NoReference(errors.New("a lone run has no reference; give one with wattmark score DIR --reference DIR"))
	}
	return scoreRun(ctx, scorer, res.Dir, res)
}
