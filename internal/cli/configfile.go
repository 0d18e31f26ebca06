package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

func configCommand(env Environment) *cobra.Command {
	var p profile
	var file string
	cmd := &cobra.Command{
		Use:   "config -f FILE [--override-config FLAGS]",
		Short: "Run profile or analyze from GenAI-Perf's YAML file",
		Long: `Run profile or analyze from GenAI-Perf's YAML file.

Any flag of theirs may follow, and goes over the file. --override-config is allowed
before them, as GenAI-Perf asks for it.`,
		Example: "  wattmark config -f genai_perf_config.yaml --override-config --concurrency 16",
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "" {
				return errors.New("config needs GenAI-Perf's YAML file; give -f FILE. For an experiment or a study, use wattmark run")
			}
			command, err := genaiperf.ReadConfig(file)
			if err != nil {
				return err
			}
			if err := p.take(command, cmd.Name(), args); err != nil {
				return err
			}
			if command.Name == "analyze" {
				return p.analyze(cmd.Context(), env)
			}
			return p.run(cmd.Context(), env)
		},
	}
	flags := cmd.Flags()
	registerSweep(flags)
	p.attach(cmd)
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true }) // the help of profile and analyze has them
	flags.StringVarP(&file, "file", "f", "", "GenAI-Perf's YAML `file`")
	flags.Bool("override-config", false, "allowed, and not needed: flags always go over the file")
	return cmd
}
