package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/wattmark/wattmark/internal/fileio"
)

// MaxTitleLines is how far down the header of a table of prose is looked for.
const MaxTitleLines = 50

// noSeparator is no character. In a table of one column a comma is part of the cell.
const noSeparator = '\uFFFF'

// Prose is a table whose cells are text, so that its header is known only by its titles.
type Prose struct {
	Header []string
	// Certain tells a header from a line such as "Question, then answer" in a file that may be no table.
	Certain bool

	dialect dialect
	line    int
	below   []byte
}

// FindProse takes the first line that isHeader accepts, split by the separator that gives it
// most cells. If there is none it returns nil, with an error if a line had too many cells to tell.
// Its errors, and those of Each, begin with the place and do not name the file.
func FindProse(text []byte, isHeader func(titles []string) bool) (_ *Prose, tooWide error) {
	isFirst := true
	for number := 1; number <= MaxTitleLines && len(text) > 0; number++ {
		var line []byte
		line, text = fileio.CutLine(text)
		p := &Prose{line: number, below: text}
		for _, separator := range []rune{noSeparator, ',', ';', '\t', '|'} {
			d := dialect{separator: separator, prose: true}
			row, err := d.rowsBelow(number-1, line).next()
			if tooWide == nil && errors.Is(err, errTooWide) {
				tooWide = err
			}
			if len(row.Cells) > len(p.Header) && isHeader(row.Cells) {
				p.Header = row.Cells
				p.dialect = d
			}
		}
		if p.Header != nil {
			p.Certain = len(p.Header) == 1 && isFirst || len(p.Header) > 1 && p.fitsNextRow(line)
			return p, nil
		}
		isFirst = isFirst && len(bytes.TrimSpace(line)) == 0
	}
	return nil, tooWide
}

func (p *Prose) fitsNextRow(headerLine []byte) bool {
	if bytes.Contains(headerLine, []byte(string(p.dialect.separator)+" ")) { // as in a sentence
		return false
	}
	row, err := p.dialect.rowsBelow(p.line, p.below).next()
	return err == nil && len(row.Cells) >= width(p.Header)
}

// rowsBelow reads the text that lies below so many lines of a file. Every line break becomes LF,
// so that a cell is the same on every system.
func (d dialect) rowsBelow(lines int, text []byte) *rowReader {
	even := append(make([]byte, 0, lines+len(text)+1), bytes.Repeat([]byte("\n"), lines)...)
	for len(text) > 0 {
		var line []byte
		line, text = fileio.CutLine(text)
		even = append(append(even, line...), '\n')
	}
	return d.rows(bytes.NewReader(even))
}

// width leaves out the empty cells at a row's end.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// Each calls each for every row below the header, but for repeats of that. It refuses a row
// whose cells are not the header's.
func (p *Prose) Each(each func(Row) error) error {
	rows := p.dialect.rowsBelow(p.line, p.below)
	titles := width(p.Header)
	for {
		row, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case slices.Equal(row.Cells, p.Header):
		case width(row.Cells) > titles:
			err = fmt.Errorf("it has %d cells, and the header %d; put double quotes around a text that holds %q", width(row.Cells), titles, p.dialect.separator)
		case len(row.Cells) < titles:
			err = fmt.Errorf("it has only %d of the header's %d cells; complete or remove the line, and put double quotes around a text of several lines", len(row.Cells), titles)
		default:
			err = each(row)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
}
