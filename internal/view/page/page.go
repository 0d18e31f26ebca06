// Package page shows results as one HTML file that needs nothing else: no network, no
// font, no library. It arranges figures that a result or a sketch already has, and never
// puts those of different scope or basis in one ranking, axis or sum.
package page

import (
	"crypto/sha256"
	_ "embed" // for the files below
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed zoom.js
	zoomScript string
	//go:embed explore.js
	exploreScript string
)

// An Article is the part of a page that shows one result or study.
type Article struct {
	Title, Folder string
	Facts         []string
	// Alerts is what must be read before any figure.
	Alerts   []string
	Cards    []card
	Sections []section
	Methods  string
	// Readings is what a timeline is zoomed into.
	Readings []readings
	// ID is its anchor, given when the page is written.
	ID string
	// Runs are a study's, each shown only when a link leads to it. Each has its Study, and
	// links to the other runs of its experiment.
	Runs     []*Article
	Study    *Article
	Siblings []cell

	place int // among its study's runs

	// Its line in the list of several.
	group  string
	status string
	lead   report.NamedFigure
}

// A card is a figure in large type, or the reason that there is none.
type card struct {
	Name, Value, Unit, Under, Basis string
	Words                           string // in place of a value
}

type section struct {
	Title  string
	Blocks []block
}

// A block has one of its fields set.
type block struct {
	Text, Log string
	Warnings  notice.List
	Tables    []*table // side by side
	Drawings  []drawing
}

func text(format string, args ...any) block { return block{Text: fmt.Sprintf(format, args...)} }

func tables(all ...*table) block {
	return block{Tables: slices.DeleteFunc(all, func(t *table) bool { return t == nil || len(t.Rows) == 0 })}
}

// add leaves out a section that has nothing to show.
func (a *Article) add(title string, blocks ...block) {
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		return b.Text+b.Log == "" && len(b.Warnings)+len(b.Tables)+len(b.Drawings) == 0
	})
	if len(blocks) > 0 {
		a.Sections = append(a.Sections, section{title, blocks})
	}
}

// alertOf cautions of energy that was not measured. lead says which, if not all.
func (a *Article) alertOf(lead string, basis *sensor.Basis) {
	caution := report.Caution(basis)
	if caution != "" {
		a.Alerts = append(a.Alerts, lead+caution)
	}
}

func figureCard(name string, f figures.Figure, unit, basis string) card {
	if f.Estimate == nil {
		return card{Name: name, Value: unknown, Under: reasonOf(f)}
	}
	c := figureCell(f)
	if c.Under != "" {
		c.Under = "95 % interval " + c.Under
	}
	return card{Name: name, Value: c.Text, Unit: unit, Under: c.Under, Basis: basis}
}

const noSensor = "no sensor"

// basisOf says what an energy figure counts, and where it comes from.
func basisOf(scope []sensor.Kind, basis *sensor.Basis) string {
	if basis == nil {
		return noSensor
	}
	return report.ScopeName(scope...) + ", " + report.BasisName(basis)
}

// Write writes the page. Several articles get a list at the top.
func Write(w io.Writer, articles ...*Article) error {
	t, err := template.New("page").Funcs(template.FuncMap{"next": func(n int) int { return n + 1 }}).Parse(layout)
	if err != nil {
		return err
	}
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	for i, a := range articles {
		a.ID = fmt.Sprint("result-", i)
		for _, run := range a.Runs {
			run.ID = fmt.Sprint(a.ID, "-run-", run.place+1)
		}
	}
	script := script + zoomScript + exploreScript
	title := articles[0].Title
	var overview []*table
	if len(articles) > 1 {
		title = report.Counted(len(articles), "result")
		overview = overviewOf(articles)
	}
	return t.Execute(w, map[string]any{
		"Title": title, "Overview": overview, "Articles": articles, "Style": template.CSS(style), "Script": template.JS(script),
		// The browser itself then refuses to fetch anything, or to run any script but ours.
		"Policy": "default-src 'none'; img-src data:; style-src " + hash(style) + "; script-src " + hash(script),
	})
}

func leadTitle(lead report.NamedFigure) string {
	if lead.Name == report.Total {
		return "Total energy"
	}
	return "Energy " + lead.Name
}

// overviewOf has a table for each set of results whose leading figures may be compared.
func overviewOf(articles []*Article) (all []*table) {
	for _, a := range articles {
		title := "Results with no single energy figure"
		basis := ""
		single := a.lead.Name != "" && a.group != noSensor
		if single {
			title = leadTitle(a.lead)
			basis = a.group
		}
		at := slices.IndexFunc(all, func(t *table) bool { return t.Title == title && t.Basis == basis })
		if at < 0 {
			t := &table{Title: title, Basis: basis, Sortable: true, Columns: []column{words("Result"), words("Folder"), words("Status")}}
			if single {
				t.Columns = append(t.Columns, figureColumn("Energy", a.lead.Unit))
			}
			at = len(all)
			all = append(all, t)
		}
		link := textCell(a.Title)
		link.Link = a
		row := []cell{link, textCell(a.Folder), textCell(a.status)}
		if single {
			row = append(row, figureCell(a.lead.Figure))
		}
		all[at].add(row...)
	}
	return all
}
