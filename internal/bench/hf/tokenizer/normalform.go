package tokenizer

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func normalForm(form norm.Form) normalizer {
	return func(text string) string {
		if form.QuickSpanString(text) == len(text) {
			return text
		}
		var out strings.Builder
		start := 0
		for at, r := range text {
			if r >= utf8.RuneSelf && !inUnicode9(r) {
				out.WriteString(applyForm(form, text[start:at]))
				out.WriteRune(r)
				start = at + utf8.RuneLen(r)
			}
		}
		out.WriteString(applyForm(form, text[start:]))
		return out.String()
	}
}

// applyForm works around norm, which breaks a run of over 30 marks with a joiner of its own.
func applyForm(form norm.Form, text string) string {
	out := form.String(text)
	if !strings.Contains(out, norm.GraphemeJoiner) {
		return out
	}
	decomposition := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposition = norm.NFKD
	}
	var runes []rune
	for _, r := range text {
		runes = append(runes, []rune(decomposition.String(string(r)))...)
	}
	for start, end := 0, 0; start < len(runes); start = end + 1 {
		for end = start; end < len(runes) && combiningClass(runes[end]) != 0; {
			end++
		}
		slices.SortStableFunc(runes[start:end], func(a, b rune) int { return cmp.Compare(combiningClass(a), combiningClass(b)) })
	}
	if form != decomposition {
		runes = compose(runes)
	}
	return string(runes)
}

func combiningClass(r rune) uint8 { return norm.NFD.PropertiesString(string(r)).CCC() }

// compose is the canonical composition of Unicode's annex 15.
func compose(runes []rune) (out []rune) {
	starter := -1
	for _, r := range runes {
		last := len(out) - 1
		if starter >= 0 && (starter == last || combiningClass(out[last]) < combiningClass(r)) {
			pair := []rune(norm.NFC.String(string([]rune{out[starter], r})))
			if len(pair) == 1 {
				out[starter] = pair[0]
				continue
			}
		}
		if combiningClass(r) == 0 {
			starter = len(out)
		}
		out = append(out, r)
	}
	return out
}
