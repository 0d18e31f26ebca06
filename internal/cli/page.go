package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/view/page"
	"github.com/wattmark/wattmark/internal/view/report"
)

// This file gathers what the HTML report shows, and puts the page somewhere.

func folderName(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return filepath.Base(dir)
}

// runArticle shows res, the result in dir. Tables that cannot be read cost only the charts.
func runArticle(dir string, res *result.Result) *page.Article {
	shown := page.Run{Result: res, Folder: folderName(dir)}
	run, err := folder.OpenRun(dir)
	if err == nil {
		shown.Sketch, err = tally.Sketch(run, page.Metrics())
	}
	shown.Unsketched = err
	if err == nil && shown.Live() {
		// The run has gone on since res was read, and the page must agree with its charts.
		run.Result.Footprint = tally.Footprint(run.Result.Energy, res.Footprint.Rates)
		shown.Result = &run.Result
	}
	var stored struct{ Traffic spec.Traffic }
	if store.ReadConfig(dir, &shown.Settings) == nil && store.ReadConfig(dir, &stored) == nil {
		shown.Traffic = stored.Traffic
	}
	return shown.Article()
}

func studyArticle(s *aggregate.Study, tuning *aggregate.Tuning) *page.Article {
	shown := page.Study{Study: s, Folder: folderName(s.Dir), Tuning: tuning, Results: make([]*result.Result, len(s.Runs))}
	for i, run := range s.Runs {
		if run.Status == journal.Complete && run.Dir != nil {
			if res, err := store.Read(filepath.Join(s.Dir, *run.Dir)); err == nil { // else the page says that it lacks the run
				res.Telemetry, shown.Results[i] = nil, res
			}
		}
	}
	return shown.Article()
}

// checkPagePath keeps a slip from putting a page in place of a result's own file.
func checkPagePath(path string) error {
	ending := strings.ToLower(filepath.Ext(path))
	if ending != ".html" && ending != ".htm" {
		return fmt.Errorf("--html is %q; give a file whose name ends in .html", path)
	}
	return nil
}

func writePage(env Environment, path string, quiet bool, articles ...*page.Article) error {
	err := fileio.ReplaceShared(path, func(w io.Writer) error { return page.Write(w, articles...) })
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path is the temporary one
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written (%w); choose another place with wattmark report --html FILE", path, err)
	}
	if !quiet {
		fmt.Fprintln(env.Stderr, "Report:", report.Printable(path))
	}
	return nil
}

// writePageIn puts a page in its result's folder. The figures are safe, so a failure only warns.
func writePageIn(env Environment, dir string, quiet bool, article *page.Article) {
	if err := writePage(env, filepath.Join(dir, store.ReportFile), quiet, article); err != nil {
		fmt.Fprintln(env.Stderr, "wattmark:", report.Printable(err.Error()))
	}
}
