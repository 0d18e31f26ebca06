package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// everyCommand includes the hidden ones that other versions start: node and bridge.
func everyCommand() (all []*cobra.Command) {
	all = []*cobra.Command{rootCommand(Environment{LookupEnv: os.LookupEnv})}
	all[0].InitDefaultCompletionCmd()
	for i := 0; i < len(all); i++ {
		for _, sub := range all[i].Commands() {
			if !sub.Hidden || !sub.DisableFlagParsing { // a signpost only refuses
				all = append(all, sub)
			}
		}
	}
	return all
}

func TestNoReleasedCommandOrFlagHasGone(t *testing.T) {
	var names []string
	for _, cmd := range everyCommand() {
		path := cmd.CommandPath()
		names = append(names, path)
		list := func(f *pflag.Flag) {
			value := map[bool]string{false: " VALUE"}[f.NoOptDefVal != ""]
			if names = append(names, path+" --"+f.Name+value); f.Shorthand != "" {
				names = append(names, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
			}
		}
		cmd.LocalFlags().VisitAll(list)
		cmd.InheritedFlags().VisitAll(list)
		for alias := range aliases(spec.Profile) {
			if f := cmd.Flags().Lookup(alias); f != nil && f.Name != alias {
				names = append(names, fmt.Sprintf("%s --%s is --%s", path, alias, f.Name))
			}
		}
	}
	testbench.Released(t, "commands.txt", names)
}

func TestCommandsAreAlike(t *testing.T) {
	shorthandOf, nameOf := map[string]string{}, map[string]string{}
	for _, cmd := range everyCommand() {
		if path := cmd.CommandPath(); cmd.Hidden || strings.Contains(path, " node ") || strings.Contains(path, " completion") {
			continue
		}
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if short, seen := shorthandOf[f.Name]; seen && short != f.Shorthand {
				t.Errorf("--%s is -%s in %s, and -%s elsewhere", f.Name, f.Shorthand, cmd.Name(), short)
			}
			if name, seen := nameOf[f.Shorthand]; seen && f.Shorthand != "" && name != f.Name {
				t.Errorf("-%s is --%s in %s, and --%s elsewhere", f.Shorthand, f.Name, cmd.Name(), name)
			}
			shorthandOf[f.Name], nameOf[f.Shorthand] = f.Shorthand, f.Name
			if head, _, _ := strings.Cut(flagLine(f), "\t"); !f.Hidden && f.NoOptDefVal == "" && strings.HasSuffix(head, f.Name) && !strings.HasSuffix(head, " "+f.Name) {
				t.Errorf("the help of %s does not say that --%s takes a value", cmd.Name(), f.Name)
			}
		})
	}
}
