package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/report"
)

func exportCommand(env Environment) *cobra.Command {
	var format string
	var columns, labels []string
	cmd := &cobra.Command{
		Use:   "export DIR requests|power|telemetry|runs|experiments",
		Short: "Print a result's requests, sensor readings or telemetry, or a study's runs or experiments",
		Long: `Print a result's requests, its sensor readings, or its GPUs' telemetry; or a study's runs,
its experiments with the means of their runs, or the requests of all its complete runs.

Times are seconds from the start of the measured window. What is not known is null,
which in CSV is an empty cell. Markdown and LaTeX are for people: they round, have fewer
columns unless you choose them, and always say how the energy was got.`,
		Example: "  wattmark export results/20270115-093000-sim requests > requests.csv",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a result folder and a table: wattmark export DIR requests, or wattmark export DIR power")
			}
			export, err := report.ExportAs(format)
			if err != nil {
				return err
			}
			sheet, err := sheetOf(store.Locate(args[0]), args[1], labels)
			if err != nil {
				return err
			}
			return outputError(export(env.Stdout, sheet, columns))
		},
	}
	cmd.Flags().StringVar(&format, "format", "csv", "the `format`: csv, jsonl, markdown or latex")
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "only these `columns`, with commas between; * stands for any letters, and a figure brings its interval")
	registerLabels(cmd.Flags(), &labels)
	return cmd
}

func registerLabels(flags *pflag.FlagSet, labels *[]string) {
	flags.StringArrayVar(labels, "label", nil, "call a study's experiment otherwise, given as `ID=TEXT`, or all of them as in '*=batch {batch_size}'; repeatable")
}

func sheetOf(dir, table string, labels study.Labels) (report.Sheet, error) {
	if store.IsStudy(dir) {
		return study.Sheet(dir, table, labels)
	}
	if table == "runs" || table == "experiments" {
		return report.Sheet{}, fmt.Errorf("%s holds no study; for a single run, the tables are requests, power and telemetry", dir)
	}
	if len(labels) > 0 {
		return report.Sheet{}, errNoLabels(dir)
	}
	sheet, err := report.RunSheet(table)
	if err != nil {
		return report.Sheet{}, err
	}
	run, err := folder.OpenRun(dir)
	if err != nil {
		return report.Sheet{}, err
	}
	return sheet(run), nil
}

func errNoLabels(dir string) error {
	return fmt.Errorf("--label names the experiments of a study, and %s holds none; leave it out", dir)
}
