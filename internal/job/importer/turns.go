package importer

import (
	"strings"

	"github.com/wattmark/wattmark/internal/table"
)

// This file keeps the rows of several devices from being read as those of one.

// takesTurns finds a column that is not used, and that goes round a few values as the
// devices' names or numbers would.
func (l *powerLog) takesTurns(own []entry) (column, bool) {
	for _, c := range l.columns.with("", isModel) {
		var words, numbers []string
		for _, e := range own {
			cell := e.row.Cell(c.at)
			_, _, isNumber := l.mark.Number(cell)
			switch {
			case table.Missing(cell):
			case !isNumber:
				words = append(words, cell)
			case c.unit == "" && !l.logger.known() && !strings.ContainsAny(cell, ".,"):
				numbers = append(numbers, cell)
			}
		}
		if alternate(words, len(own)) || alternate(numbers, len(own)) && goRound(numbers) {
			return c, true
		}
	}
	return column{}, false
}

// alternate reports whether the cells have few values, and change on most of so many rows.
func alternate(cells []string, rows int) bool {
	seen := map[string]bool{}
	changes := 0
	for i, cell := range cells {
		seen[cell] = true
		if i > 0 && cell != cells[i-1] {
			changes++
		}
	}
	return len(seen) <= rows/2 && 5*changes >= 4*(rows-1) && changes > 0
}

// goRound reports whether most values come again only after all the others have, in whatever
// order within a round. The noise of a gauge does not.
func goRound(cells []string) bool {
	values := map[string]bool{}
	for _, cell := range cells {
		values[cell] = true
	}
	round := map[string]bool{}
	whole := 0
	for _, cell := range cells {
		if round[cell] {
			clear(round)
		}
		round[cell] = true
		if len(round) == len(values) {
			whole += len(values)
			clear(round)
		}
	}
	return 5*whole >= 4*(len(cells)-len(values)+1) && whole >= 2*len(values)
}
