package tokenizer

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// finder gives the bounds of the first match in text, which is never empty,
// or len(text) twice.
type finder func(text string) (start, end int)

type patternSpec struct{ String, Regex string }

func (p patternSpec) build() (finder, error) {
	switch {
	case p.Regex != "":
		return compileRegex(p.Regex)
	case p.String != "":
		return findString(p.String), nil
	}
	return nil, errors.New("it has an empty pattern")
}

func findString(s string) finder {
	return func(text string) (int, int) {
		if at := strings.Index(text, s); at >= 0 {
			return at, at + len(s)
		}
		return len(text), len(text)
	}
}

func findRune(is func(rune) bool) finder {
	return func(text string) (int, int) {
		for at, r := range text {
			if is(r) {
				return at, at + utf8.RuneLen(r)
			}
		}
		return len(text), len(text)
	}
}

// behavior says what becomes of the matches at which a text is split.
type behavior int

const (
	isolated behavior = iota
	removed
	mergedWithPrevious
	mergedWithNext
	contiguous
)

func parseBehavior(name string) (behavior, error) {
	b, known := map[string]behavior{
		"Isolated": isolated, "Removed": removed, "Contiguous": contiguous,
		"MergedWithPrevious": mergedWithPrevious, "MergedWithNext": mergedWithNext,
	}[name]
	if !known {
		return 0, unsupported("split behavior", name)
	}
	return b, nil
}

// joins reports whether two neighbours stay together, given which of them are matches.
func (b behavior) joins(left, right bool) bool {
	return b == mergedWithPrevious && !left && right || b == mergedWithNext && left && !right || b == contiguous && left == right
}

// split passes each piece to next. invert swaps the matches with what lies between them.
func split(find finder, b behavior, invert bool, next counter) counter {
	return func(text string) (n int) {
		// text[start:end] is the piece that may still grow.
		start := 0
		end := 0
		wasMatch := false
		flush := func() {
			if start < end && (b != removed || !wasMatch) {
				n += next(text[start:end])
			}
			start = end
		}
		extend := func(length int, isMatch bool) {
			if length == 0 {
				return
			}
			if !b.joins(wasMatch, isMatch) {
				flush()
			}
			end, wasMatch = end+length, isMatch
		}
		for end < len(text) {
			from, to := find(text[end:])
			extend(from, invert)
			extend(to-from, !invert)
		}
		flush()
		return n
	}
}
