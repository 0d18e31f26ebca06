package page

import (
	"html/template"
	"strings"

	"github.com/wattmark/wattmark/internal/view/chart"
	"github.com/wattmark/wattmark/internal/view/report"
)

// A drawing is a chart in its place on the page.
type drawing struct {
	chart   chart.Chart
	Size    size
	Name    string
	Caption string
	Zoom    *zoom // nil unless it is a timeline
}

// A size is how many charts share a row.
type size int

const (
	wide size = 1 + iota
	half
	third
)

// Widths, in pixels, of which an inch has 96.
const (
	pageWidth, pageGap = 960, 24
	phoneWidth         = 343
	// The text of a paper is about 7 inches wide, and each of two columns about half of that.
	paperWidth, columnWidth = 672, 336
)

func draw(c chart.Chart, s size, caption string) drawing {
	c.Width = float64((pageWidth+pageGap)/s - pageGap)
	return drawing{chart: c, Size: s, Name: c.Title, Caption: caption}
}

// wideChart is a block of one chart across the page.
func wideChart(c chart.Chart, caption string) block {
	return block{Drawings: []drawing{draw(c, wide, caption)}}
}

// Source names the result, for what is saved from the page.
func (a *Article) Source() string {
	return report.Printable(strings.Join(nonEmpty([]string{a.Title, a.Folder}), " · "))
}

func (d drawing) svg(of *Article, width float64) string {
	d.chart.Source = of.Source()
	d.chart.Width = width
	return d.chart.SVG()
}

// Full is the chart as a laptop and a printer show it.
func (d drawing) Full(of *Article) template.HTML {
	return template.HTML(d.svg(of, d.chart.Width)) // chart escapes all its text
}

// Narrow is the chart laid out anew for a phone, since shrinking it would make its text too
// small to read. It is empty if the full one fits.
func (d drawing) Narrow(of *Article) template.HTML {
	if d.chart.Width <= phoneWidth {
		return ""
	}
	return template.HTML(d.svg(of, phoneWidth))
}

// A Chart is an SVG file that stands alone.
type Chart struct{ Name, SVG string }

// Charts gives the article's own charts, each as wide as a paper's text or one of its columns.
func (a *Article) Charts() (charts []Chart) {
	for _, s := range a.Sections {
		for _, b := range s.Blocks {
			for _, d := range b.Drawings {
				width := float64(columnWidth)
				if d.Size == wide {
					width = paperWidth
				}
				charts = append(charts, Chart{d.Name, d.svg(a, width-2*chart.Border)})
			}
		}
	}
	return charts
}
