package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/bridge"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// This file is how the Python package calls `run`.

// A libraryCall is the kind of result that the caller must get: study or experiment. It is "" for a person.
type libraryCall string

// serve adds the hidden flag to a command, and under it stops the command as Ctrl-C would once the
// caller writes to stdin, closes it, or dies.
func (l *libraryCall) serve(cmd *cobra.Command, env Environment) {
	const flag = "for-library"
	cmd.Flags().StringVar((*string)(l), flag, "", "the `kind` of result that the Python package must get: study or experiment")
	cmd.Flags().Lookup(flag).Hidden = true
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *l == "" {
			return run(cmd, args)
		}
		if *l != "study" && *l != "experiment" {
			return fmt.Errorf("--%s is %q; use the Python package of this release", flag, *l)
		}
		if len(args) == 1 && isFolder(args[0]) && store.IsStudy(store.Locate(args[0])) != (*l == "study") {
			return fmt.Errorf("%s holds no %s; give a study's folder to run_study, and a single run's to run_experiment", args[0], *l)
		}
		ctx, stop := bridge.WhileParentLives(cmd.Context())
		defer stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// A read of stdin cannot be ended, so this lasts as long as the process.
		go func() {
			_, _ = env.Stdin.Read(make([]byte, 1)) // whatever comes of it means stop
			cancel()
		}()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
}

// takesStudy says whether settings are run as a study, given whether they are one by themselves.
func (l libraryCall) takesStudy(isStudy bool) (bool, error) {
	if l == "experiment" && isStudy {
		return false, errors.New("these settings are of a study, as they have a sweep, several experiments, engines or cycles, or a cluster; give them to run_study")
	}
	return isStudy || l == "study", nil
}
