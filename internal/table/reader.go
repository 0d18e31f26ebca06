// Package table reads tables as programs and spreadsheets save them: any usual
// encoding, separator and line ending, with title rows or none, or as JSON lines. It
// streams, and refuses to guess where a file can be read two ways.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	// headBytes is how much of a file its layout is worked out from.
	headBytes = 1 << 20
	// maxHeadCells binds only where short rows lie under many columns, each of which is looked at.
	maxHeadCells = 2 << 20
	// maxBytes is about a month of nvidia-smi's widest log of eight cards.
	maxBytes = 64 << 30
)

// Row is one row that is not empty. Its cells have no space around them.
type Row struct {
	Line  int
	Cells []string
	// Last marks the file's last row, and Unended that no line end follows it.
	Last, Unended bool

	// LateKeys is those of a JSON line that the first lines lacked, and so are no columns.
	LateKeys []string
}

// Cell is the cell in a column, which is empty if the row is short or column is -1.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// A Reader is an open table of times and numbers.
type Reader struct {
	Path string
	Size int64 // on disk; 0 for a pipe
	// Header has the columns' names, and is nil if there are none.
	Header []string
	// Head is the first rows below the header, and Whole says that they are all.
	Head  []Row
	Whole bool

	dialect dialect
	heading heading
	file    io.Closer
	rows    *rowReader
	sought  []string // the titles that Find did not find
}

// Open reads the start of the file, which may be gzipped.
func Open(path string) (*Reader, error) {
	text, err := fileio.OpenText(path, maxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; check the path", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, unreadable(err))
	}
	s, err := New(path, text)
	if err != nil {
		text.Close()
		return nil, err
	}
	s.Size, s.file = text.Size, text
	return s, nil
}

// New is Open for text that is already UTF-8. path names it in errors.
func New(path string, text io.Reader) (*Reader, error) {
	s := &Reader{Path: path, file: io.NopCloser(text)}
	if err := s.sniff(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Close releases the file.
func (s *Reader) Close() { s.file.Close() }

// At is an error in a row.
func (s *Reader) At(line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %w", s.Path, line, fmt.Errorf(format, args...))
}

// Column is a column's cells in Head that are not empty.
func (s *Reader) Column(column int) (cells []string) {
	for _, row := range s.Head {
		cell := row.Cell(column)
		if cell != "" {
			cells = append(cells, cell)
		}
	}
	return cells
}

// Each calls each for every row below the header, once. It skips repeats of the
// header, as in a log that was appended to, and refuses any other header.
func (s *Reader) Each(each func(Row) error) error {
	for {
		row, err := s.rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", s.Path, err)
		case row.Line < s.Head[0].Line || s.heading.repeats(row):
			continue
		}
		if err := s.checkUnchanged(row); err != nil {
			return fmt.Errorf("%s: %w", s.Path, err)
		}
		if err := each(row); err != nil {
			return err
		}
	}
}

func (s *Reader) checkUnchanged(row Row) error {
	if s.dialect.keys != nil {
		return nil
	}
	return s.heading.checkUnchanged(row, len(s.Head[0].Cells))
}

// Misaligned reports whether spaces part the cells, and leave it open which title is whose.
func (s *Reader) Misaligned() bool {
	first := s.Head[0]
	titles := len(s.Header)
	if !s.dialect.spaced() || titles == 0 || len(first.Cells) == titles {
		return false
	}
	// The last column may be a name of several words.
	return len(first.Cells) < titles || isValue(first.Cell(titles-1))
}

// Regular reports whether every row should have all its cells, as no spreadsheet can have
// dropped the empty ones at its end, or no header says which those are.
func (s *Reader) Regular() bool { return s.dialect.spaced() || s.Header == nil }

func (s *Reader) sniff(text io.Reader) error {
	head, whole, err := readHead(text)
	if err != nil {
		return unreadable(err)
	}
	if bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0 {
		return errors.New("it is not text; save it as CSV")
	}
	s.Whole = whole
	if endsLinesWithCR(head) {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = carriageReturns{text}
	}
	var rows []Row
	s.dialect, rows, err = findDialect(head, func(d dialect) ([]Row, error) { return s.sample(d, head) })
	if err != nil {
		return err
	}
	if len(rows) == 0 && !s.Whole {
		return numberLimits.errLongRow(1)
	}
	s.Header = s.dialect.keys
	s.Head = rows
	if s.Header == nil {
		s.heading, s.Head = findHeader(rows)
		s.Header = s.heading.titles
	}
	if len(s.Head) == 0 {
		return fmt.Errorf("it has no rows of times and numbers (it begins %s); give a table, such as a CSV file, with a row for each record and a cell for each value",
			notice.Quote(string(bytes.TrimSpace(head))))
	}
	for _, row := range s.Head {
		if err := s.checkUnchanged(row); err != nil {
			return err
		}
	}
	most := maxHeadCells / max(len(s.Header), len(s.Head[0].Cells))
	if len(s.Head) > most {
		s.Head = s.Head[:most]
		s.Whole = false
	}
	s.rows = s.dialect.rows(io.MultiReader(bytes.NewReader(head), text))
	return nil
}

// sample reads the head's rows in a dialect.
func (s *Reader) sample(d dialect, head []byte) (rows []Row, err error) {
	reader := d.rows(bytes.NewReader(head))
	cells := 0
	for {
		row, err := reader.next()
		cells += len(row.Cells)
		if cells > maxHeadCells {
			s.Whole = false
			return rows, nil
		}
		// The head may end anywhere, even inside quotes.
		cutShort := !s.Whole && (row.Last || errors.Is(err, errOpenQuote) && len(rows) > 1)
		if cutShort || errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

// readHead reads headBytes, or as many times that as it takes to get a few lines, so that long
// rows and runs of empty ones meet their own limits. whole says that there is no more.
func readHead(text io.Reader) (head []byte, whole bool, err error) {
	const enoughLines, mostParts = 8, 16
	lines := 0
	for range mostParts {
		part, err := io.ReadAll(io.LimitReader(text, headBytes))
		head = append(head, part...)
		if err != nil || len(part) < headBytes {
			return head, true, err
		}
		for range bytes.FieldsFuncSeq(bytes.TrimLeft(part, "\r\n"), isLineEnd) {
			lines++
			if lines == enoughLines {
				return head, false, nil
			}
		}
	}
	return head, false, nil
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// endsLinesWithCR goes by the first line, as a quoted cell may hold line feeds all the same.
func endsLinesWithCR(head []byte) bool {
	first, _, _ := bytes.Cut(head, []byte("\n"))
	return len(first) == len(head) || bytes.Contains(bytes.TrimRight(first, "\r"), []byte("\r"))
}

func unreadable(err error) error {
	switch {
	case errors.Is(err, fileio.ErrTooLarge):
		return fmt.Errorf("it is over the limit of %d GiB; split it", maxBytes>>30)
	case errors.Is(err, fileio.ErrOverpacked):
		return fmt.Errorf("%w; if that is right, unpack it first", err)
	}
	return fmt.Errorf("it cannot be read (%w); give a whole CSV file", err)
}
