package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/view/report"
)

// CSV gives the heading's line and then each row's, with every digit, each interval in
// columns of its own, and the basis.
func (t *table) CSV() ([]string, error) {
	var tidy store.Tidy
	for r, cells := range t.Rows {
		var row []any
		put := func(name string, v any) {
			row = append(row, v)
			if r == 0 {
				tidy.Columns = append(tidy.Columns, store.Column{Name: name})
			}
		}
		var reasons []string
		for i, c := range cells {
			column := t.Columns[i]
			put(column.heading(), c.value)
			if column.intervals {
				put(column.heading()+" low", c.low)
				put(column.heading()+" high", c.high)
			}
			if c.reason != "" && !slices.Contains(reasons, c.reason) {
				reasons = append(reasons, c.reason)
			}
		}
		if t.Basis != "" {
			put("Basis", t.Basis)
		}
		if len(t.Reasons) > 0 {
			put("Why unknown", strings.Join(reasons, "; "))
		}
		tidy.Rows = append(tidy.Rows, row)
	}
	var out strings.Builder
	err := report.TidyCSV(&out, tidy) // which puts no line break in a cell
	return strings.Split(out.String(), "\n"), err
}

// Markdown gives all above the rows, then each row's line, and last all below them.
func (t *table) Markdown() []string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	var names, rules []string
	for _, c := range t.Columns {
		names = append(names, markdown(c.heading()))
		rule := "---"
		if c.Number {
			rule = "--:" // aligned to the right
		}
		rules = append(rules, rule)
	}
	title := "**" + markdown(t.Title) + "**"
	if t.Basis != "" {
		title += " (" + markdown(t.Basis) + ")"
	}
	parts := []string{title + "\n\n" + line(names) + "\n" + line(rules)}
	for _, row := range t.Rows {
		var cells []string
		for _, c := range row {
			text := markdown(c.Text)
			if c.Under != "" {
				text += " (" + markdown(c.Under) + ")"
			} else if c.Mark > 0 {
				text += fmt.Sprintf(" (%d)", c.Mark)
			}
			cells = append(cells, text)
		}
		parts = append(parts, line(cells))
	}
	var notes strings.Builder
	if t.HasIntervals() {
		notes.WriteString("\n95 % intervals are in brackets.\n")
	}
	if t.Note != "" {
		notes.WriteString("\n" + markdown(t.Note) + "\n")
	}
	for i, reason := range t.Reasons {
		fmt.Fprintf(&notes, "\n(%d) Unknown: %s.\n", i+1, markdown(reason))
	}
	return append(parts, notes.String())
}

// markdown keeps text from being read as markup, a link, a formula or the end of a cell.
func markdown(text string) string {
	var out strings.Builder
	for _, r := range report.Printable(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return strings.ReplaceAll(strings.ReplaceAll(out.String(), "://", `\://`), "www.", `www\.`)
}
