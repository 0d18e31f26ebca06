package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file finds the rows that name a table's columns, and knows them when they come again.

// A heading is what stands above a table's records.
type heading struct {
	titles []string // with their units; nil if there are none
	// above has every row above the first record, by its fingerprint.
	above map[string]bool
	// stamped says that whatever put the time before each record did so before the titles too.
	stamped bool
}

// asTitles is a row's cells with a word in place of any time that stands before them.
func asTitles(row Row) []string {
	cells := slices.Clone(row.Cells)
	for i, cell := range cells {
		switch {
		case isInstant(cell):
			cells[i] = "time"
		case IsDate(cell):
			cells[i] = "date"
		default:
			return cells
		}
	}
	return cells
}

func fingerprint(row Row) string {
	return strings.TrimRight(strings.Join(asTitles(row), "\x00"), "\x00")
}

// isText reports whether a row has no value, apart from any time before it.
func isText(row Row) bool {
	if len(row.Cells) == 0 || isValue(row.Cells[len(row.Cells)-1]) {
		return false
	}
	const timeCells = 2 // a date, and a time of day
	if slices.ContainsFunc(row.Cells[min(timeCells, len(row.Cells)):], isValue) {
		return false
	}
	for _, cell := range row.Cells[:min(timeCells, len(row.Cells))] {
		if isValue(cell) && !isInstant(cell) && !IsDate(cell) {
			return false
		}
	}
	return true
}

// withoutRepeatedText keeps only the first of the headers that a logger prints with every reading.
func withoutRepeatedText(rows []Row) []Row {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
		if !isWords(row) {
			return false
		}
		key := fingerprint(row)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// isWords reports whether a row is text, and not a record whose values are all missing.
func isWords(row Row) bool {
	if !isText(row) {
		return false
	}
	return !slices.ContainsFunc(row.Cells, func(cell string) bool { return Missing(cell) && !isUnitCell(cell) })
}

// isUnitCell reports whether a cell could be in a row of units.
func isUnitCell(cell string) bool {
	return cell == "" || cell == "-" || isUnit(strings.Trim(cell, "[]()"))
}

// isUnitsRow reports whether a row gives the units of the one above it.
func isUnitsRow(row, above Row) bool {
	if len(filled(above)) < len(filled(row)) {
		return false
	}
	cells := slices.DeleteFunc(asTitles(row), func(cell string) bool { return cell == "time" || cell == "date" })
	// nvidia-smi dmon and dcgmi dmon have these under the title of the device's number.
	if slices.ContainsFunc(cells, isIndexUnit) || len(cells) > 0 && cells[0] == "ID" && slices.Contains(above.Cells, "#Entity") {
		return slices.ContainsFunc(above.Cells, func(cell string) bool { return slices.Contains([]string{"gpu", "Entity"}, strings.Trim(cell, "# ")) })
	}
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isUnitCell(cell) })
}

func isIndexUnit(cell string) bool { return strings.Trim(cell, "# ") == "Idx" }

// findHeader takes the row above the first two records for the header. A row of
// units between them becomes part of it.
func findHeader(all []Row) (h heading, records []Row) {
	rows := withoutRepeatedText(all)
	first := firstRecord(rows)
	var units Row
	for above := first - 1; above >= 0 && h.titles == nil; above-- {
		row := rows[above]
		switch {
		case units.Cells == nil && above > 0 && isUnitsRow(row, rows[above-1]):
			units = row
		case len(filled(row)) < 2:
		case !isWords(row) && holdsValues(row) && startsAlike(row, rows[min(first, len(rows)-1)]):
			first = above
		default:
			h.titles = withUnits(asTitles(row), units)
			h.stamped = !slices.Equal(asTitles(row), row.Cells)
		}
	}
	h.above = map[string]bool{}
	for _, row := range rows[:first] {
		h.above[fingerprint(row)] = isWords(row) || !holdsValues(row)
	}
	if first == len(rows) {
		return h, nil
	}
	return h, slices.DeleteFunc(slices.Clone(all), func(row Row) bool { return row.Line < rows[first].Line || h.repeats(row) })
}

func firstRecord(rows []Row) int {
	isRecord := func(i int) bool { return holdsValues(rows[i]) && !isWords(rows[i]) }
	first := 0
	for first < len(rows) && (!isRecord(first) || first+1 < len(rows) && !isRecord(first+1) && !mayBeCut(rows, first+1)) {
		first++
	}
	// A record with gaps, or before a stray line, is still below the header.
	for first > 0 && first < len(rows) && !isWords(rows[first-1]) && (startsAlike(rows[first-1], rows[first]) || first > 1 && isSpoiled(rows[first-1], rows[first-2])) {
		first--
	}
	return first
}

func withUnits(titles []string, units Row) []string {
	// dcgmi leaves a blank under a column with no unit, which shifts those after it.
	if len(units.Cells) < len(titles) && slices.Contains(units.Cells, "ID") {
		return titles
	}
	for i := range titles {
		_, own := Name(titles[i])
		unit := strings.Trim(units.Cell(i), "[]()-")
		if isUnit(unit) && !strings.EqualFold(unit, own) {
			titles[i] += " [" + unit + "]"
		}
	}
	return titles
}

// mayHold is a quick check, as every row of a long log gets it.
func (h heading) mayHold(row Row) bool {
	return !startsWithDigit(row.Cell(0)) || h.stamped && !startsWithDigit(row.Cell(len(row.Cells)-1))
}

// repeats reports whether a row is one of the heading's over again, as in a log that was appended to.
func (h heading) repeats(row Row) bool { return h.mayHold(row) && h.above[fingerprint(row)] }

// checkUnchanged refuses a row that begins a table of other columns than the first's, of so many cells.
func (h heading) checkUnchanged(row Row, cells int) error {
	if !h.mayHold(row) || len(filled(row)) < 2 || !isWords(row) {
		return nil
	}
	names := map[string]bool{}
	for _, title := range h.titles {
		name, _ := Name(title)
		names[name] = true
	}
	titleLike := 0
	for _, cell := range filled(Row{Cells: asTitles(row)}) {
		name, unit := Name(cell)
		if names[name] || isUnit(unit) {
			titleLike++
		}
	}
	if len(row.Cells) != cells && titleLike < min(2, len(filled(row))-1) { // it is a message from the logger
		return nil
	}
	return fmt.Errorf("line %d is another header, %s, so the columns below it are not those above; split the file there, or remove the line if they are",
		row.Line, notice.Quote(strings.Join(filled(row), " ")))
}

func filled(row Row) []string {
	return slices.DeleteFunc(slices.Clone(row.Cells), func(cell string) bool { return cell == "" })
}

// isSpoiled reports whether a row is a first record with a bad cell, below its header.
func isSpoiled(row, above Row) bool {
	return slices.ContainsFunc(row.Cells, isValue) && len(filled(above)) >= max(2, len(filled(row))) && !slices.ContainsFunc(above.Cells, isValue)
}

func mayBeCut(rows []Row, i int) bool { return rows[i].Last && startsWithDigit(rows[i].Cell(0)) }

func startsAlike(a, b Row) bool {
	return startsWithDigit(a.Cell(0)) && startsWithDigit(b.Cell(0)) && IsStamp(a.Cell(0)) == IsStamp(b.Cell(0)) && len(a.Cells) == len(b.Cells)
}

func startsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }
