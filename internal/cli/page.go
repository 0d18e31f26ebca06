package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/study/compare"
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

func runArticle(dir string, res *result.Result) *page.Article {
	return openRun(dir, res, page.MostReadings).Article()
}

// openRun adds to res, the result in dir, what its page needs. Tables that cannot be read cost only the charts.
func openRun(dir string, res *result.Result, mostReadings int) page.Run {
	shown := page.Run{Result: res, Folder: folderName(dir)}
	run, err := folder.OpenRun(dir)
	if err == nil {
		shown.Sketch, err = tally.Sketch(run, page.Metrics(), mostReadings)
	}
	shown.Unsketched = err
	if err == nil && shown.Live() {
		// The run has gone on since res was read, and the page must agree with its charts.
		run.Result.Footprint = tally.Footprint(run.Result.Energy, res.Footprint.Rates)
		shown.Result = &run.Result
	}
	if store.ReadConfig(dir, &shown.Settings) == nil {
		shown.Config = configIn(dir)
	}
	return shown
}

// configIn is empty if it cannot be read. The page then leaves unsaid what it would have told.
func configIn(dir string) page.Config {
	var config page.Config
	if store.ReadConfig(dir, &config) != nil {
		return page.Config{}
	}
	return config
}

func studyArticle(s *aggregate.Study, tuning *aggregate.Tuning) *page.Article {
	shown := page.Study{
		Study: s, Folder: folderName(s.Dir), Tuning: tuning, Pool: study.Pooled, Compare: compare.Change,
		Results: make([]*result.Result, len(s.Runs)), Configs: make([]page.Config, len(s.Runs)),
	}
	dirOf := func(place int) string { return filepath.Join(s.Dir, *s.Runs[place].Dir) }
	for i, run := range s.Runs {
		if run.Status != journal.Complete || run.Dir == nil {
			continue
		}
		res, err := store.Read(dirOf(i))
		if err != nil {
			continue // the page says that it lacks the run
		}
		res.Telemetry = nil // it is most of a result, and a study may have thousands
		shown.Results[i] = res
		shown.Configs[i] = configIn(dirOf(i))
	}
	shown.Open = func(place, mostReadings int) page.Run {
		res, err := store.Read(dirOf(place))
		if err != nil {
			return page.Run{Result: shown.Results[place], Unsketched: err}
		}
		res.Footprint = tally.Footprint(res.Energy, ratesOf(s, res))
		return openRun(dirOf(place), res, mostReadings)
	}
	return shown.Article()
}

// ratesOf gives those that price the whole study, as shown, or else the run's own.
func ratesOf(s *aggregate.Study, run *result.Result) journal.Rates {
	for _, e := range s.Experiments {
		for _, m := range report.Summaries(e) {
			return m.Footprint.Rates
		}
	}
	return run.Footprint.Rates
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
