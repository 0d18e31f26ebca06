package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/llem"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/study/tune"
	"github.com/wattmark/wattmark/internal/view/report"
)

type tuning struct {
	running
	maxRuns             int
	powerLimits, clocks []int
}

func tuneCommand(env Environment) *cobra.Command {
	var t tuning
	cmd := &cobra.Command{
		Use:   "tune FILE [flags]",
		Short: "Find the setting with the fewest joules per token that meets an SLO",
		Long: `Search a study's sweep for the setting with the fewest joules per output token that
meets the file's server.traffic.slo and its limits on quality, confirm it with fresh runs,
and print it as a file for wattmark run, with its saving against the starting point.

The starting point has the file's own value of each swept key, or else the sweep's first.
The exit status is 3 if no setting was found to meet them.`,
		Example: "  wattmark tune study.yaml --dry-run\n  wattmark tune study.yaml --resume\n  sudo wattmark tune study.yaml --power-limits 250,300,400 --clocks 1100,1400",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return errors.New("tune takes one study file; wattmark study init writes one")
			case cmd.Flags().Changed("max-runs") && t.maxRuns < 1:
				return errors.New("--max-runs must be above 0; leave it out for the default")
			case slices.ContainsFunc(t.clocks, func(mhz int) bool { return mhz < 100 }):
				return errors.New("--clocks takes MHz, from 100; the search always tries the cards unlocked too")
			case slices.ContainsFunc(t.powerLimits, func(watts int) bool { return watts < 1 }):
				return errors.New("--power-limits takes watts, from 1; the search always tries the present limit too")
			}
			return t.tune(cmd.Context(), env, args[0])
		},
	}
	flags := cmd.Flags()
	design := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.IntVar(&t.maxRuns, "max-runs", 0, "make at most `N` runs in all (default: a quarter of the settings, from 25 to 109 at three cycles)")
	flags.IntSliceVar(&t.powerLimits, "power-limits", nil, "also try these `watts` as the power limit of the engine's NVIDIA cards; needs root")
	flags.IntSliceVar(&t.clocks, "clocks", nil, "also try locking their graphics clock at each of these `MHz`; needs root")
	flags.BoolVar(&t.dryRun, "dry-run", false, "show the size of the search and its starting point, and run nothing")
	flags.BoolVar(&t.resume, "resume", false, "go on with the newest search of this design under -o")
	flags.StringVar(&t.resumeDir, "resume-dir", "", "go on with the search in this `folder`")
	flags.BoolVar(&t.trial, "trial", false, trialUsage)
	t.registerDesign(design)
	design.Lookup("cycles").Usage, design.Lookup("json").Usage = "confirm the winner with `N` fresh runs, at least 2 (default 3)", "print tune.json on stdout, and all else on stderr"
	useless := []string{"order", "no-dedup", "fail-fast", "no-circuit-breaker", "verbose"} // to a search
	design.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(useless, f.Name) {
			flags.AddFlag(f)
		}
	})
	return cmd
}

func (t *tuning) tune(ctx context.Context, env Environment, file string) error {
	t.changeGPUs = t.changeGPUs || len(t.powerLimits)+len(t.clocks) > 0
	f, complete, err := t.read(env, file)
	if err != nil {
		return err
	}
	return t.search(ctx, env, f, complete)
}

func (t *tuning) search(ctx context.Context, env Environment, f *llem.File, complete func(*spec.Experiment)) error {
	o := tune.Options{Options: t.options(env, complete), MaxRuns: t.maxRuns, PowerLimits: t.powerLimits, Clocks: t.clocks}
	p, err := tune.NewPlan(ctx, f, o)
	if err != nil {
		return err
	}
	if t.dryRun {
		v := p.Preview()
		t.quiet = t.json
		return outputError(t.show(env, env.Stdout, v, func(w io.Writer, style report.Style) error { return report.TuningPlan(w, v, style) }))
	}
	defer t.guardCards()()
	found, err := p.Run(ctx)
	if found == nil {
		return noResult(ctx, err)
	}
	t.endProgress(env)
	shown := t.show(env, env.Stdout, found, func(w io.Writer, style report.Style) error {
		return report.Tuning(w, found, tune.File(found.Winner), style)
	})
	const again = "run the same command with --resume"
	_, final := errors.AsType[tune.Final](err)
	switch {
	case final:
		return failed(fmt.Errorf("%w, and start again without --resume", err))
	case err != nil:
		return failed(fmt.Errorf("%w. To go on, %s", err, again))
	case found.Status != journal.Complete:
		return exit{exitInterrupted, errors.New("interrupted; to go on, " + again)}
	case found.Winner == nil:
		return exit{exitGate, errors.New(found.Saving.Reason)}
	}
	return outputError(shown)
}
