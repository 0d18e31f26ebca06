package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/study"
	"github.com/wattmark/wattmark/internal/view/page"
	"github.com/wattmark/wattmark/internal/view/report"
)

type reporting struct {
	rates
	json, markdown, methods, verbose bool
	labels                           []string
	html, svg                        string
	articles                         []*page.Article // those that go into html or svg
}

func reportCommand(env Environment) *cobra.Command {
	var r reporting
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Show a result, and write its charts and tables as one HTML file",
		Long: `Show a result, or a study, and write report.html in its folder: one file of charts and
tables that works offline. With --html, all the results named go into that one file.

A run that was killed is first finished from its journal. One that is still going is
shown as it stands, and left alone. Rates given here change what is shown, and not
what is stored.`,
		Example: "  wattmark report results/20270115-093000-sim\n  wattmark report --html all.html results/*\n  wattmark report --svg figures --methods results/20270115-093000-sim > methods.txt\n  wattmark report --price 0.30 --carbon-intensity 380 results/20270115-093000-sim",
		RunE: func(cmd *cobra.Command, dirs []string) error {
			switch {
			case len(dirs) == 0:
				return errors.New("no result is named; give the folder that a run printed")
			case r.json && len(dirs) > 1:
				return errors.New("--json prints one document; give one result folder")
			case cmd.Flags().Changed("svg") && (r.svg == "" || strings.EqualFold(filepath.Ext(r.svg), ".svg")):
				return fmt.Errorf("--svg is %q; give a folder, as each chart is a file of its own", r.svg)
			case cmd.Flags().Changed("html"):
				if err := checkPagePath(r.html); err != nil {
					return err
				}
			}
			for i, dir := range dirs {
				if i > 0 {
					fmt.Fprintln(env.Stdout)
				}
				dir := store.Locate(dir)
				show := r.showResult
				if store.IsStudy(dir) {
					show = r.showStudy
				}
				if err := show(env, dir); err != nil {
					return err
				}
			}
			return r.writeKept(env)
		},
	}
	r.register(cmd.Flags())
	cmd.Flags().BoolVar(&r.json, "json", false, "print result.json, or study.json; no page is written without --html")
	cmd.Flags().BoolVar(&r.markdown, "markdown", false, markdownUsage+"; no page is written without --html")
	registerLabels(cmd.Flags(), &r.labels)
	cmd.Flags().StringVar(&r.html, "html", "", "write one page to this `file`, in place of report.html in each folder")
	cmd.Flags().BoolVar(&r.methods, "methods", false, "print the methods paragraph, for a paper; no page is written without --html")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown", "methods")
	cmd.Flags().StringVar(&r.svg, "svg", "", "write each chart to this `folder` as SVG, sized for a paper; no page is written without --html")
	cmd.Flags().BoolVarP(&r.verbose, "verbose", "v", false, verboseUsage)
	return cmd
}

const markdownUsage = "print Markdown, as for a CI job's summary"

func (r *reporting) style(env Environment) report.Style {
	style := env.style(env.Stdout, r.verbose)
	style.Markdown = r.markdown
	return style
}

// reprice applies the rates given as flags, over those that the run was made with.
func (r *reporting) reprice(env Environment, f *result.Footprint, e figures.Energy) error {
	if r.rates == (rates{}) {
		return nil
	}
	rates, err := r.resolve(env, f.Rates)
	*f = tally.Footprint(e, rates)
	return err
}

func (r *reporting) showResult(env Environment, dir string) error {
	if len(r.labels) > 0 {
		return errNoLabels(dir)
	}
	res, err := folder.OpenResult(dir)
	if err == nil {
		err = r.reprice(env, &res.Footprint, res.Energy)
	}
	article := sync.OnceValue(func() *page.Article { return runArticle(dir, res) })
	switch {
	case err != nil:
		return err
	case r.json:
		err = store.EncodeJSON(env.Stdout, res)
	case r.methods:
		err = printMethods(env, article())
	default:
		res.Dir = dir // it may have been moved since it was written
		err = report.Summary(env.Stdout, res, r.style(env))
	}
	if err == nil {
		r.keep(env, dir, page.Run{Result: res}.Live(), article)
	}
	return outputError(err)
}

func (r *reporting) showStudy(env Environment, dir string) error {
	// Without its search's outcome, the first in the ranking would pass for the winner.
	tuning, err := aggregate.ReadTuning(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s, err := study.Open(dir)
	if err != nil {
		return err
	}
	if err := study.Labels(r.labels).Apply(s); err != nil {
		return err
	}
	if err := r.repriceStudy(env, s); err != nil {
		return err
	}
	article := sync.OnceValue(func() *page.Article {
		s.Dir = dir
		return studyArticle(s, tuning)
	})
	switch {
	case r.json:
		err = store.EncodeJSON(env.Stdout, s)
	case r.methods:
		err = printMethods(env, article())
	default:
		s.Dir = dir
		err = showTunedStudy(env.Stdout, s, tuning, r.style(env))
	}
	if err == nil {
		r.keep(env, dir, page.Study{Study: s}.Live(), article)
	}
	return outputError(err)
}

// keep writes a result's page, or holds it for the file that was named. A folder that
// takes no page is no failure, since the result has been shown.
func (r *reporting) keep(env Environment, dir string, live bool, article func() *page.Article) {
	switch {
	case r.html != "" || r.svg != "":
		r.articles = append(r.articles, article())
	case r.json || r.markdown || r.methods:
	case live:
		fmt.Fprintln(env.Stderr, "It is still going, so its folder is left alone. For a page of it so far, add --html FILE.")
	default:
		writePageIn(env, dir, false, article())
	}
}

// writeKept writes the page and the charts that flags have named a place for.
func (r *reporting) writeKept(env Environment) error {
	if r.html != "" {
		if err := writePage(env, r.html, false, r.articles...); err != nil {
			return failed(err)
		}
	}
	if r.svg == "" {
		return nil
	}
	return writeCharts(env, r.svg, r.articles)
}

func printMethods(env Environment, a *page.Article) error {
	_, err := fmt.Fprintln(env.Stdout, report.Printable(a.Methods))
	return err
}

// outputError marks a failure to print as ours, and not the user's.
func outputError(err error) error {
	_, stored := errors.AsType[store.Unreadable](err)
	_, bad := errors.AsType[notice.BadInput](err)
	if stored || bad || err == nil {
		return err
	}
	return exit{exitFailed, fmt.Errorf("the output cannot be written: %w", err)}
}

func (r *reporting) repriceStudy(env Environment, s *aggregate.Study) error {
	for i := range s.Experiments {
		e := &s.Experiments[i]
		if err := r.reprice(env, &e.Summary.Footprint, e.Summary.Energy()); err != nil {
			return err
		}
		for j := range e.ByHardware {
			if err := r.reprice(env, &e.ByHardware[j].Footprint, e.ByHardware[j].Energy()); err != nil {
				return err
			}
		}
	}
	return nil
}

// showTunedStudy puts the recommendation first, if there is one.
func showTunedStudy(w io.Writer, s *aggregate.Study, tuning *aggregate.Tuning, style report.Style) error {
	if tuning != nil {
		if err := report.Recommendation(w, tuning, style); err != nil {
			return err
		}
	}
	return report.Study(w, s, style)
}
