package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/view/report"
)

func idleCommand(env Environment) *cobra.Command {
	var p profiling
	plan := idle.DefaultSurvey()
	cmd := &cobra.Command{
		Use:   "idle [flags]",
		Short: "Measure idle power, for record to leave out",
		Long: `Measure idle power, and keep it in the profile file for record to leave out.

It takes the least of each batch's intervals, so that spikes drop out, and the mean of
those. Load the model first if it stays loaded in use, and keep the machine quiet.`,
		Example: `  wattmark idle
  wattmark idle --interval 5s --batches 10 --repetitions 10`,
		Args: takes(0, 0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			choice, err := p.choice(env)
			if err != nil {
				return err
			}
			if err := record.CheckSurvey(plan); err != nil {
				return err
			}
			choice.Names[setting.Baseline] = "--interval"
			live, err := meter.Open(cmd.Context(), choice)
			if err != nil {
				return stopped(cmd, err)
			}
			defer live.Stop()
			p.progress(env)(fmt.Sprint("Measuring idle power for ", plan.Interval*time.Duration(plan.Batches*plan.Repetitions)))
			o, err := record.Idle(cmd.Context(), live, p.file, plan, p.progress(env))
			if err != nil {
				return stopped(cmd, err)
			}
			p.progress(env)("")
			return p.show(env, o, func(w io.Writer, style report.Style) error {
				return report.Idle(w, o.IdleW, estimate.SetupOf(live.Devices()), o.File, o.Warnings, style)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var((*seconds)(&plan.Interval), "interval", "how long each look lasts")
	flags.IntVar(&plan.Batches, "batches", plan.Batches, "batches, whose spread gives the margin")
	flags.IntVar(&plan.Repetitions, "repetitions", plan.Repetitions, "intervals in a batch, of which the least counts")
	p.registerMeasuring(flags)
	return cmd
}
