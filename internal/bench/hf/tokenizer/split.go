package tokenizer

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// A pattern gives the finder for one text.
type pattern func(text string) finder

// A finder is given its whole text, and then each time what follows the last match. It gives
// the bounds of the next match, which is never empty, or len(rest) twice.
type finder func(rest string) (start, end int)

type patternSpec struct{ String, Regex string }

func (p patternSpec) build() (pattern, error) {
	switch {
	case p.Regex != "":
		re, err := compileRegex(p.Regex)
		if err != nil {
			return nil, err
		}
		return re.finder, nil
	case p.String != "":
		return findString(p.String), nil
	}
	return nil, errors.New("it has an empty pattern")
}

func findString(s string) pattern {
	find := func(text string) (int, int) {
		at := strings.Index(text, s)
		if at >= 0 {
			return at, at + len(s)
		}
		return len(text), len(text)
	}
	return func(string) finder { return find }
}

func findRune(is func(rune) bool) pattern {
	find := func(text string) (int, int) {
		for at, r := range text {
			if is(r) {
				return at, at + utf8.RuneLen(r)
			}
		}
		return len(text), len(text)
	}
	return func(string) finder { return find }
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
func split(at pattern, b behavior, invert bool, next counter) counter {
	return func(text string) int { return countPieces(text, at(text), b, invert, next) }
}

func countPieces(text string, find finder, b behavior, invert bool, next counter) (n int) {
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
		end += length
		wasMatch = isMatch
	}
	for end < len(text) {
		from, to := find(text[end:])
		extend(from, invert)
		extend(to-from, !invert)
	}
	flush()
	return n
}
