package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/wattmark/wattmark/internal/energy"
)

// Printable replaces the characters that a terminal would obey, so that a model's
// name or a server's message stays text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

// CSVText keeps a spreadsheet from running text that begins like a formula.
func CSVText(text string) string {
	text = Printable(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// decimalsFor is how many decimals show v to the given significant digits.
func decimalsFor(v float64, digits int) int {
	if v == 0 {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(math.Abs(v)))))
}

// FormatFixed writes v with thousands separators.
func FormatFixed(v float64, decimals int) string {
	whole, fraction, found := strings.Cut(strconv.FormatFloat(v, 'f', decimals, 64), ".")
	for i := len(whole) - 3; i > 0 && whole[i-1] != '-'; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	if found {
		return whole + "." + fraction
	}
	return whole
}

// FormatNumber writes three digits, or all those of the whole part.
func FormatNumber(v float64) string { return FormatFixed(v, decimalsFor(v, 3)) }

// FormatCount writes a whole number.
func FormatCount(n int) string { return FormatFixed(float64(n), 0) }

func requests(n int) string { return Counted(n, "request") }

// Span writes a length of time as roughly as a forecast deserves.
func Span(seconds float64) string {
	minutes := int(math.Round(seconds / 60))
	switch {
	case seconds < 100:
		return fmt.Sprintf("%.0f s", seconds)
	case minutes < 100:
		return fmt.Sprintf("%d min", minutes)
	case minutes < 48*60:
		return fmt.Sprintf("%.1f h", seconds/3600)
	}
	return FormatFixed(seconds/86400, 1) + " days"
}

// Counted writes a number of things.
func Counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return FormatCount(n) + " " + thing
}

// FormatEstimate writes a value and its interval to the digits that the interval
// warrants. The ends are rounded outwards, so it never looks tighter than it is.
func FormatEstimate(e energy.Estimate) (value, interval string) {
	decimals := min(max(decimalsFor(e.Value, 3), decimalsFor(e.High-e.Low, 1)), decimalsFor(e.Value, 5))
	if e.Value == 0 { // it has no digits of its own to go by
		decimals = decimalsFor(e.High-e.Low, 2)
	}
	scale := math.Pow10(decimals)
	low := FormatFixed(math.Floor(e.Low*scale)/scale, decimals)
	high := FormatFixed(math.Ceil(e.High*scale)/scale, decimals)
	return FormatFixed(e.Value, decimals), low + " to " + high
}

// occurrences gives the different keys in the order in which they first come, and how often each does.
func occurrences[T any](items []T, key func(T) string) (keys []string, counts map[string]int) {
	counts = map[string]int{}
	for _, item := range items {
		k := key(item)
		counts[k]++
		if counts[k] == 1 {
			keys = append(keys, k)
		}
	}
	return keys, counts
}
