package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/fileio"
)

// This file cuts text into rows, within the limits.

// limits stop a file with no line ends, or a quote that is never closed.
type limits struct{ rowBytes, columns int }

var (
	numberLimits = limits{rowBytes: 1 << 20, columns: 4096}
	proseLimits  = limits{rowBytes: 16 << 20, columns: 16384} // a spreadsheet's columns
)

// maxEmptyRows is twice a spreadsheet's length, since some save every row.
const maxEmptyRows = 2 << 20

// A limiter stands between a file and its parser.
type limiter struct {
	reader io.Reader
	limits
	sinceRow int // the bytes of the row in hand, without line ends
	lineEnds int // in a row; encoding/csv passes over empty lines unseen
	lastByte byte
}

var (
	errTooLong   = errors.New("too long")
	errTooEmpty  = errors.New("too many empty rows")
	errTooWide   = errors.New("give a row for each record")
	errOpenQuote = errors.New(`opens a quote that is not closed at the end of its cell; put the whole cell in quotes, and write a quote inside it as ""`)
)

func (l *limiter) Read(p []byte) (int, error) {
	if l.sinceRow > l.rowBytes {
		return 0, errTooLong
	}
	n, err := l.reader.Read(p)
	read := p[:n]
	l.sinceRow += n - bytes.Count(read, []byte("\n")) - bytes.Count(read, []byte("\r\n"))
	leading := read[:n-len(bytes.TrimLeft(read, "\r\n"))]
	l.lineEnds += bytes.Count(leading, []byte("\n"))
	if l.lineEnds > maxEmptyRows+1 {
		return 0, errTooEmpty
	}
	text := bytes.TrimRight(read, "\r\n")
	if len(text) > 0 {
		l.lineEnds = bytes.Count(read[len(text):], []byte("\n"))
	}
	if n > 0 {
		l.lastByte = p[n-1]
	}
	return n, err
}

// A carriageReturns reads a file whose lines end in CR alone, which encoding/csv does not.
type carriageReturns struct{ io.Reader }

func (c carriageReturns) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

func (l limits) errLongRow(line int) error {
	return fmt.Errorf("the row at line %d is over %d MiB; look for a quote that is never closed", line, l.rowBytes>>20)
}

// A rowReader stays one row ahead, to know the last.
type rowReader struct {
	source *limiter
	read   func() (Row, error)
	ahead  *Row
	err    error
}

func (r *rowReader) advance() {
	line := 0
	if r.ahead != nil {
		line = r.ahead.Line
	}
	r.ahead = nil
	for empty := 0; r.ahead == nil && r.err == nil; empty++ {
		row, err := r.read()
		r.source.sinceRow = 0
		for i, cell := range row.Cells {
			row.Cells[i] = trimCell(cell)
		}
		_, malformed := errors.AsType[malformedError](err)
		switch {
		case errors.Is(err, errTooLong):
			r.err = r.source.errLongRow(line + 1)
		case errors.Is(err, errTooEmpty) || empty > maxEmptyRows:
			r.err = fmt.Errorf("over %d empty rows follow line %d; remove them", maxEmptyRows, line)
		case errors.Is(err, io.EOF) || malformed:
			r.err = err
		case err != nil:
			r.err = unreadable(err)
		case len(row.Cells) > r.source.columns:
			r.err = fmt.Errorf("line %d has over %d columns; %w", row.Line, r.source.columns, errTooWide)
		case strings.HasPrefix(row.Cell(0), "```") && len(row.Cells) == 1: // it was pasted from Markdown
		case slices.ContainsFunc(row.Cells, isFilled) || row.LateKeys != nil:
			r.ahead = &row
		}
	}
}

// trimCell also drops the NULs that a crash leaves in a log, and the end of file that Windows' copy adds.
func trimCell(cell string) string {
	cell = strings.TrimSpace(fileio.TrimMark(cell))
	return strings.TrimFunc(cell, func(r rune) bool { return r == 0 || r == '\x1a' })
}

func isFilled(cell string) bool { return cell != "" }

func (r *rowReader) next() (Row, error) {
	if r.ahead == nil && r.err == nil {
		r.advance()
	}
	if r.ahead == nil {
		return Row{}, r.err
	}
	row := *r.ahead
	r.advance()
	row.Last = errors.Is(r.err, io.EOF)
	row.Unended = row.Last && r.source.lastByte != '\n' && r.source.lastByte != '\r'
	return row, nil
}

// A malformedError already says where and why.
type malformedError struct{ error }

func (e malformedError) Unwrap() error { return e.error }

func newCSVReader(source io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(source)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func csvRows(source io.Reader, d dialect) func() (Row, error) {
	var unread bytes.Buffer // from the start of the next row
	r := newCSVReader(bufio.NewReaderSize(io.TeeReader(source, &unread), 64<<10), d.separator)
	r.LazyQuotes = true // for inches, and quotes in prose
	return func() (Row, error) {
		from := r.InputOffset()
		cells, err := r.Read()
		if err != nil {
			return Row{}, err
		}
		written := unread.Next(int(r.InputOffset() - from))
		line, _ := r.FieldPos(0)
		if d.swallowsText(written) {
			return Row{}, malformedError{fmt.Errorf("line %d %w", line, errOpenQuote)}
		}
		if d.spaced() {
			cells = d.split(cells[0])
		}
		if d.spaced() && len(cells) > 0 && cells[0] == "#" { // it marks a header as a comment
			cells = cells[1:]
		}
		return Row{Line: line, Cells: cells}, nil
	}
}

// swallowsText reports whether lazy quotes have taken into a cell what was written outside it:
// the rows below, or in prose the rest of its line.
func (d dialect) swallowsText(written []byte) bool {
	if !bytes.Contains(written, []byte(`"`)) {
		return false
	}
	spansLines := bytes.Contains(bytes.Trim(written, "\r\n"), []byte("\n"))
	if !spansLines && !d.prose {
		return false
	}
	_, err := newCSVReader(bytes.NewReader(written), d.separator).Read()
	return spansLines && err != nil || errors.Is(err, csv.ErrQuote)
}
