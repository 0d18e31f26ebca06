package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file is for tables in which every row counts, such as a log of requests.

// Field is a column that was looked for by its title. At is -1 if there is none.
type Field struct {
	At          int
	Title, Unit string
}

func bare(title string) (name, unit string) {
	name, unit = Name(title)
	return strings.ReplaceAll(name, "_", ""), unit
}

// Find gives the column of the first of the titles that the header has, in any letter
// case and with anything or nothing between its words. Spaces part the titles.
func (s *Reader) Find(titles string) (Field, error) {
	names := make([]string, len(s.Header))
	units := make([]string, len(s.Header))
	for i, title := range s.Header {
		names[i], units[i] = bare(title)
	}
	wanted := strings.Fields(strings.ReplaceAll(titles, "_", ""))
	for _, name := range wanted {
		at := slices.Index(names, name)
		if at < 0 {
			continue
		}
		again := slices.Index(names[at+1:], name)
		if again >= 0 {
			return Field{At: -1}, fmt.Errorf("%s: columns %d and %d could each be %s; remove or rename one", s.Path, at+1, at+again+2, notice.Quote(s.Header[at]))
		}
		return Field{at, s.Header[at], units[at]}, nil
	}
	s.sought = append(s.sought, wanted...)
	return Field{At: -1}, nil
}

// EachRecord is Each, but refuses a row that would be read wrongly.
func (s *Reader) EachRecord(each func(Row) error) error {
	harmless := map[string]bool{}
	return s.Each(func(row Row) error {
		for _, key := range row.LateKeys {
			if harmless[key] {
				continue
			}
			name, _ := bare(key)
			if slices.Contains(s.sought, name) {
				return s.At(row.Line, "the key %s is on none of the first lines, which give the columns; add it to line %d, as null", notice.Quote(key), s.Head[0].Line)
			}
			if len(harmless) < numberLimits.columns {
				harmless[strings.Clone(key)] = true
			}
		}
		titles := len(s.Header)
		switch {
		case width(row.Cells) > titles:
			// A decimal comma that is not in quotes shifts every cell after it.
			return s.At(row.Line, "it has %d cells, and the header %d; put quotes around a value that holds the separator", len(row.Cells), titles)
		case row.Unended && len(row.Cells) < min(titles, len(s.Head[0].Cells)):
			return s.At(row.Line, "it is cut short, with %d of the header's %d cells; complete or remove the line", len(row.Cells), titles)
		case row.Last && s.isTotal(row):
			return s.At(row.Line, "%s seems to sum up the rows above it; remove the line, or if it is a record, give it another label", notice.Quote(row.Cell(0)))
		}
		return each(row)
	})
}

func (s *Reader) isTotal(row Row) bool {
	switch strings.TrimSuffix(strings.ToLower(row.Cell(0)), ":") {
	case "total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt":
		return !slices.ContainsFunc(s.Head, func(r Row) bool { return r.Line != row.Line && r.Cell(0) == row.Cell(0) })
	}
	return false
}

// Truth reads a cell that says yes or no, as programs and spreadsheets write them.
func Truth(cell string) (yes, ok bool) {
	switch strings.ToLower(cell) {
	case "true", "yes", "1", "1.0":
		return true, true
	case "false", "no", "0", "0.0":
		return false, true
	}
	return false, false
}
