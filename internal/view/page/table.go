package page

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/view/report"
)

const unknown = "unknown"

// A table carries its own exports, a line in each row, so that the page's script has only
// to join them in the order shown.
type table struct {
	Title, Basis, Note string
	Sortable, Folded   bool
	// Spread gives the second column's intervals a column of their own, at the end.
	Spread  bool
	Columns []column
	Rows    [][]cell
	Reasons []string // why cells are unknown, by their marks
}

type column struct {
	Name, Unit        string
	Number, intervals bool
}

func words(name string) column              { return column{Name: name} }
func numbers(name, unit string) column      { return column{Name: name, Unit: unit, Number: true} }
func figureColumn(name, unit string) column { return column{name, unit, true, true} }

func (c column) heading() string {
	if c.Unit == "" {
		return c.Name
	}
	return c.Name + " (" + c.Unit + ")"
}

type cell struct {
	Text, Under      string
	Link             *Article
	Indented         bool
	Mark             int // of its reason, from 1
	reason           string
	value, low, high any // as CSV has them
}

// Key is what a column of numbers is sorted by.
func (c cell) Key() string {
	if v, ok := c.value.(float64); ok {
		return strconv.FormatFloat(v, 'g', 8, 64)
	}
	return ""
}

func textCell(text string) cell { return cell{Text: report.Printable(text), value: text} }

func unknownCell(reason string) cell { return cell{Text: unknown, reason: reason} }

func countCell(n int) cell { return cell{Text: report.FormatCount(n), value: float64(n)} }

func numberCell(v float64) cell { return cell{Text: report.FormatNumber(v), value: v} }

func optionalCell[T int | float64](v *T, reason string) cell {
	if v == nil || math.IsNaN(float64(*v)) {
		return unknownCell(reason)
	}
	if n, whole := any(*v).(int); whole {
		return countCell(n)
	}
	return numberCell(float64(*v))
}

func reasonOf(f figures.Figure) string { return cmp.Or(f.Reason, "this result does not have it") }

func figureCell(f figures.Figure) cell {
	e := f.Estimate
	if e == nil {
		return unknownCell(reasonOf(f))
	}
	c := numberCell(e.Value)
	if e.Low < e.High { // else it is one run's count or time, which has no interval
		c.Text, c.Under = report.FormatEstimate(*e)
		c.low, c.high = e.Low, e.High
	}
	return c
}

func (t *table) add(cells ...cell) {
	for i, c := range cells {
		if c.reason != "" && !slices.Contains(t.Reasons, c.reason) {
			t.Reasons = append(t.Reasons, c.reason)
		}
		cells[i].Mark = slices.Index(t.Reasons, c.reason) + 1
	}
	t.Rows = append(t.Rows, cells)
}

// figureTable has a row for each figure.
func figureTable(title, basis string, all []report.NamedFigure) *table {
	t := &table{Title: title, Basis: basis, Spread: true, Columns: []column{words("Figure"), figureColumn("Value", ""), words("Unit")}}
	var whole string
	for _, f := range all {
		name := textCell(strings.TrimSpace(f.Name))
		name.Indented = name.Text != f.Name
		if name.Indented {
			name.value = whole + ": " + name.Text
		} else {
			whole = f.Name
		}
		t.add(name, figureCell(f.Figure), textCell(f.Unit))
	}
	return t
}

// HasIntervals reports whether any cell shows one.
func (t *table) HasIntervals() bool {
	return slices.ContainsFunc(t.Rows, func(row []cell) bool {
		return slices.ContainsFunc(row, func(c cell) bool { return c.low != nil })
	})
}
