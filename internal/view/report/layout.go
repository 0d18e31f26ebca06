package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// wrap breaks text into lines of about width, the first after lead and the others
// indented as far.
func wrap(lead, text string, width int) string {
	indent := utf8.RuneCountInString(lead)
	var b strings.Builder
	b.WriteString(lead)
	column := indent
	for word := range strings.FieldsSeq(Printable(text)) {
		n := utf8.RuneCountInString(word)
		switch {
		case column == indent:
		case column+1+n > width:
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += n
	}
	return b.String()
}

// columns lines up rows: the first cell to the left, the others to the right.
func columns(rows [][]string) []string {
	widths := []int{24}
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		cells := []string{fmt.Sprintf("%-*s", widths[0], row[0])}
		for i, cell := range row[1:] {
			cells = append(cells, fmt.Sprintf("%*s", widths[i+1], cell))
		}
		lines[r] = strings.TrimRight(strings.Join(cells, "   "), " ")
	}
	return lines
}
