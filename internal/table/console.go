package table

import (
	"regexp"
	"slices"
	"strings"
)

// This file reads what a tool printed for a terminal, as a shell's loop saved it.

var (
	sinceEpoch = regexp.MustCompile(`^[12]\d{9}(\d{3}|\d{9}|\.\d+)?$`)
	// shownUnit has those that the GPU makers' tools print after a number.
	shownUnit = regexp.MustCompile(`^(%|°?C|[mk]?[WJV]|[MG]Hz|[KMG]i?[Bb](/s)?|GT/s)$`)
)

// splitPhrases splits at spaces, but not inside "250 W", "GPU 0", "Power (W)" or a date with its time.
func splitPhrases(line string) (cells []string) {
	for word := range strings.FieldsSeq(line) {
		last := len(cells) - 1
		if last >= 0 && continues(cells[last], word) {
			cells[last] += " " + word
		} else {
			cells = append(cells, word)
		}
	}
	return cells
}

func continues(phrase, word string) bool {
	switch {
	case startsWithDigit(phrase) || phrase == "N/A":
		return shownUnit.MatchString(word) || strings.HasSuffix(phrase, "/") || IsDate(phrase) && IsStamp(word)
	case phrase == "GPU":
		return startsWithDigit(word)
	}
	return strings.ContainsAny(word[:1], "([") && isUnit(strings.Trim(word, "[]()"))
}

// isInstant reports whether a cell is a reading of a clock, and no mere number.
func isInstant(cell string) bool { return IsStamp(cell) || sinceEpoch.MatchString(cell) }

// timeLine is the time that a row holds if it holds nothing else, as date prints it, or "".
func timeLine(row Row) string {
	const mostWords = 6 // Wed Dec 30 02:48:27 UTC 2026
	words := filled(row)
	if len(words) > mostWords {
		return ""
	}
	text := strings.TrimSpace(strings.Join(words, " "))
	if len(words) > 1 && startsWithDigit(text) && !IsDate(words[0]) || !isInstant(text) {
		return ""
	}
	return text
}

// hasTimeLines reports whether the rows' only times are on lines of their own.
func hasTimeLines(rows []Row) bool {
	lines := 0
	for _, row := range rows[:min(len(rows), judgedRows)] {
		if timeLine(row) != "" {
			lines++
		} else if slices.ContainsFunc(row.Cells, isInstant) {
			return false
		}
	}
	return lines >= 2
}

// underTimeLines puts the time of the last such line before the cells of each row.
func underTimeLines(read func() (Row, error)) func() (Row, error) {
	now := ""
	return func() (Row, error) {
		row, err := read()
		at := timeLine(row)
		if at != "" {
			now = at
			return Row{}, err
		}
		if len(filled(row)) >= 2 {
			row.Cells = slices.Insert(row.Cells, 0, now)
		}
		return row, err
	}
}
