package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study/compare"
	"github.com/wattmark/wattmark/internal/view/report"
)

func compareCommand(env Environment) *cobra.Command {
	var g gating
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Say whether B differs from A, and fail on a regression",
		Long: `Give the change in each metric from A to B, with a 95 % interval and a verdict, and
what differs between their setups.

Each is the folder of a run, a study or a command's repeats, or STUDY#ID for one
experiment. Studies are compared experiment by experiment. A gate exits 3 if the whole
interval is past its limit. It exits 2 if the interval is too wide to rule that out, or the
sides did not do the same work: in their lengths, their failures or their cached input.`,
		Example: "  wattmark compare results/before results/after\n  wattmark compare results/before results/after --fail-above j_per_output_token=5% \\\n      --fail-below output_tokens_per_second=-5%",
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) != 2 {
				return fmt.Errorf("compare takes two result folders, and was given %d; give the earlier one first, or hold one to a budget with wattmark check", len(dirs))
			}
			limits, err := g.limits(compare.ParseLimit)
			if err != nil {
				return err
			}
			c, err := compare.Folders(store.Locate(dirs[0]), store.Locate(dirs[1]), limits)
			if err != nil {
				return err
			}
			shown := g.show(env, c, func(w io.Writer, style report.Style) error { return report.Comparison(w, c, compare.Shown(c), style) })
			at := slices.IndexFunc(c.Gates, func(gate aggregate.Gate) bool { return gate.Tripped != nil && *gate.Tripped })
			if at >= 0 {
				return exit{exitGate, errors.New(report.Gate(c, c.Gates[at]))}
			}
			at = slices.IndexFunc(c.Gates, func(gate aggregate.Gate) bool { return gate.Tripped == nil })
			if at >= 0 {
				return errors.New(report.Gate(c, c.Gates[at]))
			}
			return shown
		},
	}
	cmd.Flags().StringSliceVar(&g.above, "fail-above", nil, "exit 3 if a metric has risen by more, given as `METRIC=N%`; repeatable")
	cmd.Flags().StringSliceVar(&g.below, "fail-below", nil, "exit 3 if a rate has fallen by more, given as `METRIC=-N%`; repeatable")
	g.registerOutput(cmd, "print the comparison as JSON")
	cmd.Flags().BoolVarP(&g.verbose, "verbose", "v", false, "show every metric of every pair of experiments")
	return cmd
}
