package importer

import (
	"fmt"
	"strings"
	"time"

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
	round, whole := map[string]bool{}, 0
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

// A census watches the size of a log's rounds, which changes if its logger is started
// again on other devices.
type census struct {
	devices int
	pause   time.Duration // the least between two rounds

	last       time.Duration
	size, line int // of the round in hand, and where it began
	// So many rounds in a row, from oddLine on, have had the wrong size oddSize.
	oddRounds, oddSize, oddLine int
}

// count takes the next row, and fails once the change has lasted.
func (c *census) count(e entry) error {
	const lasting = 5
	endsRound := c.size > 0 && e.at-c.last > c.pause
	c.last = e.at
	if endsRound {
		switch {
		case c.size == c.devices:
			c.oddRounds = 0
		case c.size == c.oddSize && c.oddRounds > 0:
			c.oddRounds++
		default:
			c.oddRounds = 1
			c.oddSize = c.size
			c.oddLine = c.line
		}
		c.size = 0
	}
	if c.size == 0 {
		c.line = e.row.Line
	}
	c.size++
	if c.oddRounds < lasting {
		return nil
	}
	return fmt.Errorf("line %d: from here its rows come in rounds of %d, and elsewhere of %d, so the devices change and no column says whose a row is; "+
		"split the file there", c.oddLine, c.oddSize, c.devices)
}
