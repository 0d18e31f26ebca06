package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/cli"
)

func writeCommands(out *markdown, _ fs.FS) error {
	out.paragraph("This is what `wattmark COMMAND --help` prints. A time takes a unit, as in `500ms`, `2s` or `30d`. " +
		"In place of a result folder, you may name a folder that holds exactly one.")
	commands := commandsBelow(cli.Tree())
	var rows [][]string
	for _, cmd := range commands {
		link := fmt.Sprintf("[%s](#%s)", code(commandName(cmd)), strings.ReplaceAll(commandName(cmd), " ", "-"))
		rows = append(rows, []string{link, cmd.Short})
	}
	out.table([]string{"Command", "Job"}, rows)
	for _, cmd := range commands {
		out.heading(2, commandName(cmd))
		out.verbatim(cmp.Or(cmd.Long, cmd.Short) + "\n\n" + cmd.UsageString())
	}
	return nil
}

// commandsBelow lists the commands that the help shows, at every depth.
func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			all = append(all, cmd)
			all = append(all, commandsBelow(cmd)...)
		}
	}
	return all
}

func commandName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}
