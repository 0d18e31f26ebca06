package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study/pack"
	"github.com/wattmark/wattmark/internal/study/rerun"
	"github.com/wattmark/wattmark/internal/view/report"
)

func packCommand(env Environment) *cobra.Command {
	var o pack.Options
	var m measuring
	cmd := &cobra.Command{
		Use:   "pack DIR",
		Short: "Put a result or a study in one ZIP file to share, without names and paths if asked",
		Long: `Put a result, a study or a tuning in one ZIP file. Unzipped, it opens, reports and
runs again as the folder does.

--anonymous replaces the names of hosts and users, and the folders of every path, in each
file. It keeps the names of files, models and the study, and the cards' UUIDs.`,
		Example: "  wattmark pack results/20270115-093000-study --anonymous",
		Args:    takes(1, 1, "the folder of one result or study"),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			dir := store.Locate(args[0])
			if !store.IsRun(dir) && !store.IsStudy(dir) {
				return fmt.Errorf("%s is not the folder of a result or a study; give one that a run printed", dir)
			}
			o.Known = ownNames()
			if o.Prompts {
				o.Extra, err = promptFiles(dir)
				if err != nil {
					return err
				}
			}
			summary, err := pack.Write(m.output, dir, o)
			if err != nil {
				return err
			}
			return outputError(m.show(env, env.Stdout, summary, func(w io.Writer, _ report.Style) error { return showPack(w, summary) }))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.Anonymous, "anonymous", false, "replace host names, user names and the folders of paths")
	flags.BoolVar(&o.Prompts, "with-prompts", false, "add the local files of prompts and any kept replies, as they are")
	flags.StringVarP(&m.output, "output", "o", "", "the `file` to write (default: the folder's name with .zip)")
	flags.BoolVar(&m.json, "json", false, "print one JSON document on stdout, and all else on stderr")
	return cmd
}

// ownNames is this host and user, which a log may give in a form that marks them as neither.
func ownNames() (names pack.Names) {
	host, err := os.Hostname()
	if err == nil {
		short, _, _ := strings.Cut(host, ".")
		names.Hosts = []string{host, short}
	}
	current, err := user.Current()
	if err == nil {
		names.Users = []string{path.Base(filepath.ToSlash(current.Username))} // Windows puts the domain first
	}
	return names
}

func promptFiles(dir string) (map[string]string, error) {
	folder, err := rerun.Open(dir)
	if err != nil {
		return nil, err
	}
	return folder.PromptFiles()
}

func showPack(w io.Writer, s *pack.Summary) error {
	lines := []string{fmt.Sprintf("Wrote %s, with %s in %s", s.File, report.Counted(s.Files, "file"), s.Folder)}
	byReason := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.LeftOut)) {
		byReason[s.LeftOut[name]] = append(byReason[s.LeftOut[name]], name)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		lines = append(lines, fmt.Sprintf("Left out, as %s: %s", reason, notice.SomeOf(byReason[reason])))
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, report.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}
