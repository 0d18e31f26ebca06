package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

func configCommand(env Environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config -f FILE [--override-config FLAGS]",
		Short: "Run profile or analyze from GenAI-Perf's YAML file",
		Long: `Run profile or analyze from GenAI-Perf's YAML file.

Any flag of theirs may follow, and goes over the file. --override-config is allowed
before them, as GenAI-Perf asks for it.`,
		Example:            "  wattmark config -f genai_perf_config.yaml --override-config --concurrency 16",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			file, rest, err := cutConfigFile(args)
			if err != nil {
				return err
			}
			if file == "" {
				return errors.New("config needs GenAI-Perf's YAML file; give -f FILE. For an experiment or a study, use wattmark run")
			}
			subcommand, stored, err := genaiperf.ReadConfig(file)
			if err != nil {
				return err
			}
			command := func() *cobra.Command {
				if subcommand == "analyze" {
					return analyzeCommand(env)
				}
				return newProfile("config").command(env)
			}
			if err := refuseRepeats(command(), rest); err != nil {
				return err
			}
			given := command()
			if err := given.ParseFlags(rest); err != nil {
				return given.FlagErrorFunc()(given, err)
			}
			if !given.Flags().Changed("model") && !slices.ContainsFunc(stored, func(arg string) bool { return strings.HasPrefix(arg, "--model=") }) {
				return fmt.Errorf("%s names no model; add model_names: NAME", file)
			}
			whole := command()
			whole.SilenceErrors = true
			whole.SilenceUsage = true
			whole.SetArgs(append(slices.DeleteFunc(stored, func(arg string) bool { return overridden(given.Flags(), arg) }), rest...))
			err = whole.ExecuteContext(cmd.Context())
			if _, ran := errors.AsType[exit](err); ran || err == nil {
				return err
			}
			return fmt.Errorf("with %s, whose keys stand for flags: %w", file, err)
		},
	}
	// These are for the help. The flags are read by hand, as the file says which command's they are.
	cmd.Flags().StringP("file", "f", "", "GenAI-Perf's YAML `file`")
	cmd.Flags().Bool("override-config", false, "allowed, and not needed: flags always go over the file")
	return cmd
}

func cutConfigFile(args []string) (file string, rest []string, err error) {
	var files []string
	for i := 0; i < len(args); i++ {
		switch name, value, joined := strings.Cut(args[i], "="); {
		case name == "--override-config":
		case name != "-f" && name != "--file":
			rest = append(rest, args[i])
		case joined:
			files = append(files, value)
		case i+1 < len(args):
			i++
			files = append(files, args[i])
		}
	}
	if len(slices.Compact(slices.Clone(files))) > 1 {
		return "", nil, errRepeated("file")
	}
	return cmp.Or(files...), rest, nil
}

// overridden reports whether the flags given replace one of the file's, or its alternative.
func overridden(given *pflag.FlagSet, arg string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
	for _, group := range [][]string{{name}, {"concurrency", "request-rate", "fixed-schedule", "session-concurrency"}, {"request-count", "measurement-interval"}, {"sweep-range", "sweep-list"}} {
		if slices.Contains(group, name) && slices.ContainsFunc(group, given.Changed) {
			return true
		}
	}
	return false
}
