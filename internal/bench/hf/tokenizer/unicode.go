package tokenizer

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// The library normalizes and strips accents by Unicode 9, and has BERT's categories
// from Unicode 8. The characters named in this file have changed category since.
func inUnicode8(r rune) bool { return unicode.Is(rangetable.Assigned("8.0.0"), r) }
func inUnicode9(r rune) bool { return unicode.Is(rangetable.Assigned("9.0.0"), r) }

func isPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return r == 0x166D || r == 0x111C9 || unicode.IsPunct(r) && inUnicode8(r)
}

func isMark(r rune) bool {
	return r == 0x1CF2 || r == 0x1CF3 || r != 0x111C9 && unicode.IsMark(r) && inUnicode9(r)
}

func isNonspacingMark(r rune) bool {
	switch r {
	case 0x1734, 0x1171E:
		return true
	case 0x1885, 0x1886, 0xA9BD, 0x111C9:
		return false
	}
	return unicode.Is(unicode.Mn, r) && inUnicode8(r)
}

// isWord is \w as Unicode's report 18 defines it.
func isWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nd, unicode.M, unicode.Pc, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}
