package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

func exportCommand(env Environment) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "export DIR requests|power|telemetry|runs|experiments",
		Short: "Print a result's requests, sensor readings or telemetry, or a study's runs or experiments",
		Long: `Print a result's requests, its sensor readings, or its GPUs' telemetry; or a study's runs,
or its experiments with the means of their runs.

Times are seconds from the start of the measured window. What is not known is null,
which in CSV is an empty cell.`,
		Example: "  wattmark export results/20270115-093000-sim requests > requests.csv",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a result folder and a table: wattmark export DIR requests, or wattmark export DIR power")
			}
			args[0] = store.Locate(args[0])
			if err := report.CheckFormat(format); err != nil {
				return err
			}
			ofStudy := map[string]func(string) (store.Tidy, error){"runs": study.RunTable, "experiments": study.ExperimentTable}
			tabulate := ofStudy[args[1]]
			if tabulate != nil {
				if !store.IsStudy(args[0]) {
					return fmt.Errorf("%s holds no study; for a single run, the tables are requests, power and telemetry", args[0])
				}
				table, err := tabulate(args[0])
				if err != nil {
					return err
				}
				return outputError(report.Tidy(env.Stdout, table, format))
			}
			export, err := report.NewExporter(args[1], format)
			if err != nil {
				return err
			}
			run, err := folder.OpenRun(args[0])
			if err != nil {
				return err
			}
			return outputError(export(env.Stdout, run))
		},
	}
	cmd.Flags().StringVar(&format, "format", "csv", "the `format`: csv or jsonl")
	return cmd
}
