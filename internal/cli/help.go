package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const sectionKey = "section"

// section puts the flags that register adds under a title in the help, unless they have one.
func section(flags *pflag.FlagSet, title string, register func(*pflag.FlagSet)) {
	added := pflag.NewFlagSet("", pflag.ContinueOnError)
	added.SortFlags = false
	flags.SortFlags = false
	register(added)
	added.VisitAll(func(f *pflag.Flag) {
		if f.Annotations == nil {
			f.Annotations = map[string][]string{sectionKey: {title}}
		}
		flags.AddFlag(f)
	})
}

// group adds commands under a title in the help.
func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// sections is the lines of a help under their titles, in the order in which those first came.
type sections struct {
	titles []string
	lines  map[string][]string
}

func (s *sections) add(title, line string) {
	if s.lines[title] == nil {
		s.titles = append(s.titles, title)
	}
	s.lines[title] = append(s.lines[title], line)
}

func printUsage(cmd *cobra.Command) error {
	s := sections{lines: map[string][]string{}}
	if cmd.HasAvailableSubCommands() {
		s.add("Usage", "  "+cmd.CommandPath()+" COMMAND [flags]")
	} else {
		s.add("Usage", "  "+cmd.UseLine())
	}
	if cmd.HasExample() {
		s.add("Examples", cmd.Example)
	}
	for _, g := range append(cmd.Groups(), &cobra.Group{Title: "Commands"}) {
		for _, sub := range cmd.Commands() {
			if sub.GroupID == g.ID && sub.IsAvailableCommand() {
				s.add(g.Title, fmt.Sprintf("  %-11s %s", sub.Name(), sub.Short))
			}
		}
	}
	list := func(f *pflag.Flag) {
		if !f.Hidden && f.Name != "help" {
			s.add(cmp.Or(cmp.Or(f.Annotations[sectionKey]...), "Flags"), flagLine(f))
		}
	}
	cmd.LocalFlags().VisitAll(list)
	cmd.InheritedFlags().VisitAll(list)

	out := tabwriter.NewWriter(cmd.OutOrStderr(), 0, 0, 2, ' ', 0)
	var parts []string
	for _, title := range s.titles {
		parts = append(parts, title+":\n"+strings.Join(s.lines[title], "\n")+"\n")
	}
	if cmd.HasAvailableSubCommands() {
		parts = append(parts, cmd.CommandPath()+" COMMAND --help says more.\n")
	}
	if _, err := io.WriteString(out, strings.Join(parts, "\n")); err != nil {
		return err
	}
	return out.Flush()
}

func flagLine(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	if !strings.Contains(f.Usage, "`") {
		value = map[string]string{"int": "N", "int64": "N", "uint64": "N", "float64": "number", "number": "number", "duration": "duration"}[f.Value.Type()]
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) && !strings.Contains(usage, "(default") {
		usage += " (default " + strings.Trim(f.DefValue, "[]") + ")"
	}
	short := "    "
	if f.Shorthand != "" {
		short = "-" + f.Shorthand + ", "
	}
	return fmt.Sprintf("  %s--%s\t%s", short, strings.TrimSpace(f.Name+" "+value), usage)
}
