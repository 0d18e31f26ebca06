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

func checkCommand(env Environment) *cobra.Command {
	var g gating
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Hold a result to a budget, and fail if it is over",
		Long: `Hold a run, or each experiment of a study, to limits in the metrics' own units.
STUDY#ID is one experiment. The metrics are those of compare.

It exits 3 if a whole 95 % interval is past its limit. It exits 2 if a figure is
unknown, its interval reaches past the limit, or the runs fell short, as by failed requests.`,
		Example: "  wattmark check results/after --fail-above j_per_output_token=500 \\\n      --fail-below output_tokens_per_second=1",
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) != 1 {
				return fmt.Errorf("check takes one result folder, and was given %d; to set two against each other, use wattmark compare", len(dirs))
			}
			budgets, err := g.limits(compare.ParseBudget)
			if err != nil {
				return err
			}
			if len(budgets) == 0 {
				return errors.New("no budget is given; add one, as in --fail-above j_per_output_token=0.5")
			}
			c, err := compare.Check(store.Locate(dirs[0]), budgets)
			if err != nil {
				return err
			}
			shown := g.show(env, c, func(w io.Writer, style report.Style) error { return report.Check(w, c, style) })
			at := slices.IndexFunc(c.Budgets, func(b aggregate.Budget) bool { return b.Tripped != nil && *b.Tripped })
			if at >= 0 {
				return exit{exitGate, errors.New(report.Budget(c.Budgets[at]))}
			}
			at = slices.IndexFunc(c.Budgets, func(b aggregate.Budget) bool { return b.Tripped == nil })
			if at >= 0 {
				return errors.New(report.Budget(c.Budgets[at]))
			}
			return shown
		},
	}
	cmd.Flags().StringSliceVar(&g.above, "fail-above", nil, "exit 3 if a metric is over this, given as `METRIC=N`; repeatable")
	cmd.Flags().StringSliceVar(&g.below, "fail-below", nil, "exit 3 if a rate or a score is under this, given as `METRIC=N`; repeatable")
	g.registerOutput(cmd, "print the verdicts as JSON")
	return cmd
}
