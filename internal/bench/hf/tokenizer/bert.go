package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func (s *normalizerSpec) bert() normalizer {
	var steps []normalizer
	if s.CleanText {
		steps = append(steps, func(text string) string { return strings.Map(clean, text) })
	}
	if s.Chinese {
		steps = append(steps, spaceIdeographs)
	}
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		steps = append(steps, normalForm(norm.NFD), without(isNonspacingMark))
	}
	if s.Lowercase {
		steps = append(steps, lowercase)
	}
	return inTurn(steps...)
}

func clean(r rune) rune {
	switch {
	case ' ' <= r && r <= '~':
		return r
	case r == '\t', r == '\n', r == '\r':
		return ' '
	case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && inUnicode8(r):
		return -1
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

func spaceIdeographs(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if isIdeograph(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isIdeograph has the library's ranges, which begin extension E 256 characters late.
func isIdeograph(r rune) bool {
	in := func(first, last rune) bool { return first <= r && r <= last }
	return in(0x3400, 0x4DBF) || in(0x4E00, 0x9FFF) || in(0xF900, 0xFAFF) || in(0x20000, 0x2A6DF) ||
		in(0x2A700, 0x2B81F) || in(0x2B920, 0x2CEAF) || in(0x2F800, 0x2FA1F)
}
