package table

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// Missing reports whether a cell says that it has no value. nvidia-smi writes its
// reason in brackets.
func Missing(cell string) bool {
	if startsWithDigit(cell) {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "-", "--", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "unavailable", "err!", "n/a (secondary die)":
		return true
	}
	return cell[0] == '[' && cell[len(cell)-1] == ']'
}

func isGrouping(r rune) bool {
	return r == ' ' || r == '\'' || r == '’' || r == '\u00a0' || r == '\u202f'
}

// splitNumber parts a cell such as "1 234,5 W" into its number and its unit. digits
// is empty if it is not of that form.
func splitNumber(cell string) (digits, unit string) {
	end := 0
	for end < len(cell) {
		r, size := utf8.DecodeRuneInString(cell[end:])
		rest := cell[end+size:]
		sign := (r == '-' || r == '+') && (end == 0 || cell[end-1] == 'e' || cell[end-1] == 'E')
		exponent := (r == 'e' || r == 'E') && end > 0 && startsWithDigit(strings.TrimLeft(rest, "+-"))
		if !sign && !exponent && (r < '0' || r > '9') && r != '.' && r != ',' && (!isGrouping(r) || !startsWithDigit(rest)) {
			break
		}
		end += size
	}
	digits = cell[:end]
	unit = strings.TrimSpace(cell[end:])
	if !strings.ContainsAny(digits, "0123456789") || len(unit) > len("milliseconds") ||
		strings.ContainsFunc(unit, func(r rune) bool { return !unicode.IsLetter(r) && r != '%' && r != '°' }) {
		return "", ""
	}
	return digits, unit
}

// Mark is a decimal mark: '.' or ','. The other one, a space or an apostrophe may
// group thousands.
type Mark byte

// Number reads a cell, and gives its unit as written.
func (m Mark) Number(cell string) (v float64, unit string, ok bool) {
	digits, unit := splitNumber(cell)
	whole, fraction, hasMark := strings.Cut(digits, string(rune(m)))
	switch {
	case strings.ContainsFunc(whole, isSeparator):
		groups := strings.FieldsFunc(whole, isSeparator)
		if !areThousands(groups) {
			return 0, "", false
		}
		digits = strings.Join(groups, "") + "." + fraction
	case hasMark && m == ',':
		digits = whole + "." + fraction
	}
	v, err := strconv.ParseFloat(digits, 64)
	return v, unit, err == nil && !math.IsInf(v, 0)
}

func isSeparator(r rune) bool { return r == '.' || r == ',' || isGrouping(r) }

func areThousands(groups []string) bool {
	if len(groups) < 2 {
		return false
	}
	first := strings.TrimLeft(groups[0], "+-")
	if len(first) > 3 || strings.HasPrefix(first, "0") {
		return false
	}
	return !slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 })
}

// Count reads a whole number from 0 to most, which has no unit.
func (m Mark) Count(cell string, most int) (n int, ok bool) {
	v, unit, ok := m.Number(cell)
	if !ok || unit != "" || v != math.Trunc(v) || v < 0 || v > float64(most) {
		return 0, false
	}
	return int(v), true
}

// Decimals is the number of digits that a cell has after the mark.
func (m Mark) Decimals(cell string) int {
	digits, _ := splitNumber(cell)
	_, fraction, _ := strings.Cut(digits, string(rune(m)))
	if !strings.ContainsAny(fraction, "eE") {
		return len(fraction)
	}
	return len("0.0000000000") // written to the digits that it needs
}

// evidence is the mark that some cell can only be read with, or 0. doubt is then a
// cell, such as 1,234, that reads either way.
func evidence(cells []string) (mark Mark, doubt string) {
	for _, cell := range cells {
		digits, _ := splitNumber(cell)
		if !strings.ContainsAny(digits, ".,") {
			continue
		}
		_, _, byPoint := Mark('.').Number(cell)
		_, _, byComma := Mark(',').Number(cell)
		switch {
		case byPoint && byComma:
			doubt = cmp.Or(doubt, cell)
		case byPoint:
			return '.', ""
		case byComma:
			return ',', ""
		}
	}
	return 0, doubt
}

// Mark finds a column's decimal mark: by its own cells, else the other columns', else
// the separator. given, if it is not 0, settles the matter.
func (s *Reader) Mark(column int, given Mark) (Mark, error) {
	if given != 0 {
		return given, nil
	}
	mark, doubt := evidence(s.Column(column))
	bySemicolons := s.dialect.separator == ';'
	switch {
	case mark != 0:
		return mark, nil
	case doubt == "" && bySemicolons:
		return ',', nil
	case doubt == "":
		return '.', nil
	}
	for other := range len(s.Head[0].Cells) {
		mark, _ = evidence(s.Column(other))
		if mark != 0 {
			return mark, nil
		}
	}
	if strings.Contains(doubt, ".") && !bySemicolons {
		return '.', nil
	}
	line := s.Head[slices.IndexFunc(s.Head, func(r Row) bool { return r.Cell(column) == doubt })].Line
	err := notice.Errorf("%s may hold thousands or a fraction", notice.Quote(doubt)).
		Fix("say which mark is the decimal one with %s or %s", runsetting.Decimal.To("point"), runsetting.Decimal.To("comma")).
		Fix("save it with commas between cells, a decimal point, and no marks for thousands")
	return 0, s.At(line, "%w", err)
}

// CountMark is Mark for a column of whole numbers. Where nothing in the file shows a
// fraction, a lone mark groups thousands.
func (s *Reader) CountMark(column int, given Mark) Mark {
	mark, err := s.Mark(column, given)
	if err == nil {
		return mark
	}
	if slices.ContainsFunc(s.Column(column), func(cell string) bool { return strings.Contains(cell, ".") }) {
		return ','
	}
	return '.'
}
