package cli

import (
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/process"
	"github.com/wattmark/wattmark/internal/study/cluster"
)

// nodeCommand is what a study runs on a cluster's nodes. With it, an image that holds
// wattmark needs no shell, cp or tar.
func nodeCommand(env Environment) *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "What a study runs on a cluster's nodes", Hidden: true}
	cmd.AddCommand(workCommand(env), &cobra.Command{
		Use:   "install DIR",
		Short: "Copy this program into a folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err == nil {
				err = cluster.Install(self, args[0])
			}
			return failed(err)
		},
	}, &cobra.Command{
		Use:   "pack DIR FOLDER...",
		Short: "Print folders under DIR as a gzipped tar",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			return failed(cluster.Pack(env.Stdout, args[0], args[1:]))
		},
	}, &cobra.Command{
		Use:   "guard",
		Short: "At the end of the input, stop the engines of runs that are no more, and restore their cards",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			_, _ = io.Copy(io.Discard, env.Stdin) // it ends with the process that holds its other end
			time.Sleep(100 * time.Millisecond)    // and that one's locks go a moment later
			env.restoreCards()
			runner.Sweep(env.host(true).CacheDir)
		},
	}, &cobra.Command{
		Use:   "wait",
		Short: "Do nothing until stopped",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	})
	return cmd
}

// Guard has another process stop the engine, should this one end before it can. The
// caller dismisses it when it is done. For a command that starts none, it does nothing.
func Guard(args []string) (dismiss func()) {
	self, err := os.Executable()
	if err != nil || len(args) == 0 || args[0] != "run" && args[0] != "tune" {
		return func() {}
	}
	return process.Outlive(self, "node", "guard")
}
