package requestlog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/table"
)

// This file is for the user's word on what a table's columns hold.

// The meanings. Each is the first of the titles by which such a column is found, with - for _.
const (
	timeMeanings  = "start end first-token last-token latency ttft"
	otherMeanings = "input-tokens output-tokens cached-tokens model tenant ok failed error status ignore"
)

// Meanings lists what a column can be said to hold.
func Meanings() string { return strings.ReplaceAll(timeMeanings+" "+otherMeanings, " ", ", ") }

// A Column is one that the user named, by its title or its number.
type Column struct{ which, meaning, unit string }

// ParseColumns reads settings of the form TITLE=MEANING[UNIT].
func ParseColumns(settings []string) (all []Column, err error) {
	for _, given := range settings {
		cut := strings.LastIndex(given, "=")
		meaning, unit, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(given[cut+1:]), "]"), "[")
		meaning = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(meaning)), "_", "-")
		isTime := slices.Contains(strings.Fields(timeMeanings), meaning)
		known := isTime || slices.Contains(strings.Fields(otherMeanings), meaning)
		quantity, _ := table.Unit(unit)
		unitFits := unit == "" || isTime && quantity == table.Time
		if cut < 1 || !known || !unitFits {
			return nil, notice.Errorf("%s is not understood", runsetting.RequestColumn.To(notice.Quote(given))).
				Fix("write a column's title or number, =, and one of %s, with a time's unit in brackets, as in %s", Meanings(), runsetting.RequestColumn.To("'took=latency[ms]'"))
		}
		column := Column{which: strings.TrimSpace(given[:cut]), meaning: strings.ReplaceAll(meaning, "-", "_"), unit: unit}
		if meaning != "ignore" && slices.ContainsFunc(all, func(c Column) bool { return c.meaning == column.meaning }) {
			return nil, notice.Errorf("%s names two columns as %s", runsetting.RequestColumn, meaning).Fix("name one")
		}
		all = append(all, column)
	}
	return all, nil
}

// nameColumns finds the user's columns, and hides their titles so that none is found for something else.
func (r *tableReader) nameColumns(named []Column) error {
	width := max(len(r.Header), len(r.Head[0].Cells))
	r.titles = make([]string, width)
	copy(r.titles, r.Header)
	if len(named) > 0 {
		r.Header = slices.Clone(r.titles)
	}
	for _, c := range named {
		at := slices.IndexFunc(r.titles, func(title string) bool { return strings.EqualFold(title, c.which) })
		number, err := strconv.Atoi(c.which)
		if at < 0 && err == nil && number >= 1 && number <= width {
			at = number - 1
		}
		if at < 0 {
			return notice.Errorf("%s: %s names %s, but it has %s", r.Path, runsetting.RequestColumn, notice.Quote(c.which), r.someColumns()).Fix("give one of those titles, or its number")
		}
		_, unit := table.Name(r.titles[at])
		r.named[c.meaning] = table.Field{At: at, Unit: cmp.Or(c.unit, unit)}
		r.Header[at] = ""
	}
	return nil
}

func (r *tableReader) column(at int) string {
	if r.titles[at] == "" {
		return fmt.Sprint("column ", at+1)
	}
	return fmt.Sprintf("column %d (%s)", at+1, notice.Quote(r.titles[at]))
}

func (r *tableReader) someColumns() string {
	var names []string
	for at := range min(len(r.titles), 12) {
		names = append(names, r.column(at))
	}
	return strings.Join(names, ", ")
}
