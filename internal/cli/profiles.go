package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

func profilesCommand(env Environment) *cobra.Command {
	var p profiling
	list := func(*cobra.Command, []string) error {
		book, err := estimate.Load(p.file)
		if err != nil {
			return err
		}
		if _, err := os.Stat(p.file); errors.Is(err, os.ErrNotExist) {
			fmt.Fprintf(env.Stderr, "%s does not exist; wattmark record makes it, or name another with --profiles.\n", report.Printable(p.file))
		}
		return p.list(env, book)
	}
	cmd := &cobra.Command{
		Use: "profiles", Short: "List, show, merge and remove energy profiles", Args: takes(0, 0, "list, show, merge or remove"), RunE: list,
		Example: "  wattmark profiles\n  wattmark profiles show chat",
	}
	p.registerFile(cmd.PersistentFlags())
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the profiles, and idle power", Args: takes(0, 0, "only flags"), RunE: list, Example: "  wattmark profiles list --json"},
		&cobra.Command{
			Use: "show NAME", Short: "Show a profile's setup, sizes and fit", Args: takes(1, 1, "one profile's name"),
			Example: "  wattmark profiles show chat",
			RunE:    func(_ *cobra.Command, args []string) error { return p.inspect(env, args[0]) },
		},
		&cobra.Command{
			Use: "merge FILE...", Short: "Add the recordings of other profile files, each of them once", Args: takes(1, anyNumber, "the files to merge"),
			Example: "  wattmark profiles merge theirs.toml",
			RunE:    func(cmd *cobra.Command, args []string) error { return p.change(cmd, env, args, mergeFile) },
		},
		&cobra.Command{
			Use: "remove NAME...", Short: "Remove profiles", Args: takes(1, anyNumber, "the names of profiles"),
			Example: "  wattmark profiles remove resize",
			RunE: func(cmd *cobra.Command, args []string) error {
				return p.change(cmd, env, args, (*estimate.Book).Remove)
			},
		},
	)
	return cmd
}

func mergeFile(into *estimate.Book, path string) error {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s does not exist; check the path", path)
	}
	other, err := estimate.Load(path)
	if err != nil {
		return err
	}
	return into.Merge(other)
}

// change applies all of the arguments or none, and lists what is left.
func (p *profiling) change(cmd *cobra.Command, env Environment, args []string, apply func(*estimate.Book, string) error) error {
	book, err := estimate.Update(cmd.Context(), p.file, func(b *estimate.Book) (err error) {
		for i := 0; i < len(args) && err == nil; i++ {
			err = apply(b, args[i])
		}
		return err
	})
	if err != nil && cmd.Context().Err() != nil {
		return exit{status: exitInterrupted}
	}
	if err != nil {
		return err
	}
	return p.list(env, book)
}

func (p *profiling) inspect(env Environment, name string) error {
	book, err := estimate.Load(p.file)
	if err != nil {
		return err
	}
	summary, err := book.Summarize(name)
	if err != nil {
		return err
	}
	return p.show(env, summary, func(w io.Writer, style report.Style) error {
		return report.Profile(w, fmt.Sprintf("%s, last recorded on %s", name, summary.Updated.Format("2006-01-02")), summary, nil, style)
	})
}

func (p *profiling) list(env Environment, book *estimate.Book) error {
	type idle struct {
		Devices []string       `json:"devices"`
		IdleW   figures.Figure `json:"idle_w"`
		Basis   sensor.Basis   `json:"basis"`
	}
	document := struct {
		File     string             `json:"file"`
		Profiles []estimate.Summary `json:"profiles"`
		Idle     []idle             `json:"idle"`
	}{p.file, []estimate.Summary{}, []idle{}}
	for _, name := range book.Names() {
		summary, err := book.Summarize(name)
		if err != nil {
			return err
		}
		document.Profiles = append(document.Profiles, summary)
	}
	for _, i := range book.Idle {
		document.Idle = append(document.Idle, idle{i.Devices, figures.Known(i.Power()), i.Basis})
	}
	return p.show(env, document, func(w io.Writer, style report.Style) error {
		return report.Profiles(w, p.file, document.Profiles, book.Idle, style)
	})
}
