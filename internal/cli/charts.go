package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/view/page"
	"github.com/wattmark/wattmark/internal/view/report"
)

// writeCharts puts each chart in dir, in a file named after its result's folder and itself.
func writeCharts(env Environment, dir string, articles []*page.Article) error {
	taken := map[string]int{}
	for _, a := range articles {
		charts := a.Charts()
		if charts == nil {
			fmt.Fprintln(env.Stderr, "wattmark:", report.Printable(a.Folder), "has no chart.")
			continue
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return failed(fmt.Errorf("the charts cannot be written (%w); give --svg another folder", err))
		}
		for _, chart := range charts {
			name := fileWords(a.Folder) + "-" + fileWords(chart.Name)
			taken[name]++
			if taken[name] > 1 {
				name += fmt.Sprint("_", taken[name])
			}
			path := filepath.Join(dir, name+".svg")
			if err := fileio.ReplaceShared(path, fileio.Bytes([]byte(chart.SVG+"\n"))); err != nil {
				return failed(fmt.Errorf("the charts cannot be written (%w); give --svg another folder", err))
			}
			fmt.Fprintln(env.Stderr, "Chart:", report.Printable(path))
		}
	}
	if len(taken) == 0 {
		return failed(errors.New("no chart was written; a run needs its tables, and a study two experiments with figures"))
	}
	return nil
}

// fileWords makes text a part of a file's name that any system, and LaTeX, takes.
func fileWords(text string) string {
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(text), -1)
	return fmt.Sprintf("%.100s", strings.Join(words, "-"))
}
