package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/cluster"
)

func workCommand(env Environment) *cobra.Command {
	var into string
	cmd := &cobra.Command{
		Use:   "work --into DIR [FILE]",
		Short: "Do the run in FILE, or else in " + cluster.TaskVariable,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if into == "" {
				return errors.New("give the run's folder with --into")
			}
			task := []byte(env.Getenv(cluster.TaskVariable))
			m := measuring{sensing: sensing{command: cmd.Flags()}}
			here, err := m.sensing.resolve(env)
			if len(args) > 0 && err == nil {
				task, err = os.ReadFile(args[0])
			}
			if err != nil {
				return err
			}
			o := env.studyOptions(false, env.completer(here, false))
			o.Progress = (&progressView{out: env.Stderr}).show // for the job's log
			res, err := study.Work(cmd.Context(), task, into, o)
			if res == nil && cmd.Context().Err() != nil {
				return exit{status: exitInterrupted}
			}
			return m.conclude(cmd.Context(), env, res, err)
		},
	}
	cmd.Flags().StringVar(&into, "into", "", "the run's `folder`")
	return cmd
}
