package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/result"
)

func reportCommand(env Environment) *cobra.Command {
	var asJSON, verbose bool
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Show a result, finishing a killed run first",
		Long: `Show a result.

A run that was killed is first finished from its journal. One that is still going is
shown as it stands, and left alone.`,
		Example: "  wattmark report results/*",
		RunE: func(_ *cobra.Command, dirs []string) error {
			switch {
			case len(dirs) == 0:
				return errors.New("no result is named; give the folder that a run printed")
			case asJSON && len(dirs) > 1:
				return errors.New("--json prints one document; give one result folder")
			}
			for i, dir := range dirs {
				res, err := meter.OpenResult(dir)
				if err != nil {
					return err
				}
				if asJSON {
					return outputError(result.EncodeJSON(env.Stdout, res))
				}
				if i > 0 {
					fmt.Fprintln(env.Stdout)
				}
				res.Dir = dir // it may have been moved since it was written
				if err := env.printSummary(env.Stdout, res, verbose); err != nil {
					return outputError(err)
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print result.json")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list each device, and how it was read")
	return cmd
}

// outputError marks a failure to print as ours, and not the user's.
func outputError(err error) error {
	if err == nil {
		return nil
	}
	return exit{exitFailed, fmt.Errorf("the output cannot be written: %w", err)}
}
