package report

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
)

// A Sheet is a table to export. Its rows are read as they are written, so it may be of any length.
type Sheet struct {
	Columns []string
	// Rows hold nil, text, numbers and booleans. Each is good only until the next.
	Rows journal.Table[[]any]
	// UnequalWork says that the rows' energy for a token may not be set against each other's.
	UnequalWork bool
}

// SheetOf is a table that is in memory.
func SheetOf(t store.Tidy) Sheet {
	s := Sheet{Rows: journal.Rows(t.Rows)}
	for _, c := range t.Columns {
		s.Columns = append(s.Columns, c.Name)
	}
	return s
}

// SheetOfRows takes its columns from the JSON names of Row's fields.
func SheetOfRows[Row any](rows journal.Table[Row]) Sheet {
	var s Sheet
	for field := range reflect.TypeFor[Row]().Fields() {
		s.Columns = append(s.Columns, field.Tag.Get("json"))
	}
	cells := make([]any, len(s.Columns))
	s.Rows = func(each func([]any) error) error {
		return rows.Each(func(row Row) error {
			value := reflect.ValueOf(row)
			for i := range cells {
				cells[i] = nil
				field := reflect.Indirect(value.Field(i))
				if field.IsValid() {
					cells[i] = field.Interface()
				}
			}
			return each(cells)
		})
	}
	return s
}

// The ends of a figure's interval are in columns of its name with these.
const lowSuffix, highSuffix = "_low", "_high"

// Select keeps the columns that match the patterns, in their order, and the ends of their intervals.
func (s Sheet) Select(patterns []string) (Sheet, error) {
	for _, pattern := range patterns {
		if s.matching([]string{pattern}) == nil {
			named := slices.DeleteFunc(slices.Clone(s.Columns), s.isEnd)
			return s, notice.Errorf("the table has no column %.60q", pattern).Fix("choose among %s", strings.Join(named, ", "))
		}
	}
	places := s.matching(patterns)
	var chosen Sheet
	for _, at := range places {
		chosen.Columns = append(chosen.Columns, s.Columns[at])
	}
	cells := make([]any, len(places))
	chosen.Rows = func(each func([]any) error) error {
		return s.Rows.Each(func(row []any) error {
			for i, at := range places {
				cells[i] = row[at]
			}
			return each(cells)
		})
	}
	return chosen, nil
}

// matching gives the place of each column once.
func (s Sheet) matching(patterns []string) (places []int) {
	for _, pattern := range patterns {
		for _, name := range s.Columns {
			matches, _ := path.Match(strings.TrimSpace(pattern), name) // a malformed one matches nothing
			if !matches {
				continue
			}
			for _, part := range []string{name, name + lowSuffix, name + highSuffix} {
				at := slices.Index(s.Columns, part)
				if at >= 0 && !slices.Contains(places, at) {
					places = append(places, at)
				}
			}
		}
	}
	return places
}

// isEnd reports whether a column holds one end of another's interval.
func (s Sheet) isEnd(name string) bool {
	return slices.ContainsFunc(s.Columns, func(figure string) bool { return name == figure+lowSuffix || name == figure+highSuffix })
}
