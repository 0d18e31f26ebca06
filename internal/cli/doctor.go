package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/job/doctor"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/view/report"
)

func doctorCommand(env Environment) *cobra.Command {
	var s sensing
	var asJSON, dcgmConfig, graded bool
	var output string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine's GPUs, sensors, engines and containers",
		Long: `Check this machine's GPUs, sensors, engines and containers.

It reads each sensor for a few seconds, and changes nothing. A line that starts [warn]
or [fail] ends in its fix. The last line says whether energy can be measured here. The exit
status is 1 if any check fails.`,
		Example: `  wattmark doctor
  wattmark doctor --server-metrics-urls node1:9400 node2:9400
  wattmark doctor --dcgm-config > wattmark-dcgm.csv`,
		Args: takes(0, 0, "only flags"),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if dcgmConfig && asJSON {
				return outputError(store.EncodeJSON(env.Stdout, map[string]string{"dcgm_config": doctor.DCGMConfig(cmd.Context())}))
			}
			if dcgmConfig {
				_, err = io.WriteString(env.Stdout, doctor.DCGMConfig(cmd.Context()))
				return outputError(err)
			}
			settings, err := s.resolve(env)
			if err != nil {
				return err
			}
			settings.Visible = env.visibility()
			found, err := doctor.Run(cmd.Context(), settings, env.host(true), output, version())
			switch {
			case cmd.Context().Err() != nil:
				return exit{status: exitInterrupted}
			case err != nil:
				return err
			case asJSON:
				err = store.EncodeJSON(env.Stdout, found)
			default:
				err = printChecks(env.Stdout, found.Checks)
			}
			if err != nil {
				return outputError(err)
			}
			return doctorExit(found.Checks, graded)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&dcgmConfig, "dcgm-config", false, "print a DCGM exporter's metrics file for the cards here, with the command that starts it")
	s.register(flags)
	flags.StringVarP(&output, "output", "o", "results", "the `folder` that results will go in")
	flags.BoolVar(&asJSON, "json", false, "print the checks as JSON")
	flags.BoolVar(&graded, "check", false, "exit with 1 if a check warns, and 2 if one fails")
	return cmd
}

// doctorExit is nil if all is well enough. The graded statuses are LLenergyMeasure's.
func doctorExit(checks []doctor.Check, graded bool) error {
	const gradedWarn, gradedFail = 1, 2
	fails := slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Fail })
	warns := slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Warn })
	switch {
	case fails && graded:
		return exit{status: gradedFail}
	case fails:
		return exit{status: exitFailed}
	case warns && graded:
		return exit{status: gradedWarn}
	}
	return nil
}

func printChecks(w io.Writer, checks []doctor.Check) error {
	var text strings.Builder
	for _, c := range checks {
		if c.Absent && c.Status == doctor.OK { // it would read as a sensor that works
			continue
		}
		line := fmt.Sprintf("%-6s %s: %s", "["+c.Status+"]", c.Name, c.Detail)
		if c.Fix != "" {
			line += " -> " + c.Fix
		}
		text.WriteString(report.Printable(line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
