package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// kindred is the flags that mean much the same. They differ by command, as each keeps the name
// that the tool it replaces gave it, so one that is tried in the wrong place leads to the right one.
func kindred() [][]string {
	return [][]string{
		{"cycles", "repeat", "repetitions"},
		{"n", "n-prompts", "request-count"},
		{"u", "url", "upstream"},
		{"d", "dataset", "input-file", "trace", "prompt", "prompts"},
		{"isl", "synthetic-input-tokens-mean", "input-tokens", "max-input-tokens"},
		{"osl", "output-tokens-mean", "output-tokens", "max-output-tokens", "max-tokens"},
		{"resume", "enable-checkpointing"},
		{"resume-dir", "checkpoint-dir"},
		{"o", "output", "output-dir", "results-dir", "html"},
		{"json", "format"},
		{"seed", "random-seed"},
	}
}

// nearestFlag is the flag of cmd that one who gave an unknown name may have meant, or "".
func nearestFlag(cmd *cobra.Command, name string) string {
	for _, names := range kindred() {
		i := slices.IndexFunc(names, func(n string) bool { return cmd.Flags().Lookup(n) != nil })
		if i >= 0 && slices.Contains(names, name) {
			return names[i]
		}
	}
	speller := &cobra.Command{SuggestionsMinimumDistance: 2} // cobra spells only commands
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			speller.AddCommand(&cobra.Command{Use: f.Name, Run: func(*cobra.Command, []string) {}})
		}
	})
	near := speller.SuggestionsFor(name)
	if len(near) > 0 && len(name) > 2 {
		return near[0]
	}
	return ""
}

func usageError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		near := nearestFlag(cmd, unknown.GetSpecifiedName())
		if near != "" {
			err = fmt.Errorf("%w; the nearest here is --%s", err, near)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, strings.TrimSpace("wattmark "+strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), "wattmark"))))
}

const anyNumber = 1 << 30

// takes checks the number of a command's arguments. It never repeats one, which may be a secret.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usageError(cmd, errors.New(cmd.Name()+" takes "+what))
		}
		return nil
	}
}

// signposts is the commands that people try and that are not offered, each with what to do.
func signposts() (commands []*cobra.Command) {
	for name, advice := range map[string]string{
		"create-template":      "GenAI-Perf's create-template is not supported; config -f FILE needs only the keys that you set, such as model_names: NAME",
		"process-export-files": "GenAI-Perf's process-export-files is not supported; show several results with wattmark report DIR…",
		"report-gaps":          "LLenergyMeasure's report-gaps is not supported, as wattmark keeps no rules mined from engines; wattmark report DIR shows why a study's runs failed",
		"version":              "there is no version command; use wattmark --version",
		"plan":                 "there is no plan command; use wattmark study plan FILE",
	} {
		commands = append(commands, &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error { return errors.New(advice) }})
	}
	return commands
}
