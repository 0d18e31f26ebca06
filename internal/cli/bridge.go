package cli

import (
	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bridge"
)

func bridgeCommand(env Environment) *cobra.Command {
	return &cobra.Command{
		Use:    "bridge",
		Short:  "Serve the Python package that started this process, on stdin and stdout",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := bridge.WhileParentLives(cmd.Context())
			defer stop()
			return failed(bridge.Serve(ctx, env.Stdin, env.Stdout, version()))
		},
	}
}
