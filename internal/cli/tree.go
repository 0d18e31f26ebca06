package cli

import "github.com/spf13/cobra"

// Tree returns the commands with their flags and help, for the manual's reference. They have no
// environment, and must not be run.
func Tree() *cobra.Command {
	return rootCommand(Environment{})
}
