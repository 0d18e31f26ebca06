package page

import (
	"fmt"
	"slices"
	"strings"
)

func given(parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// when is text, or else empty.
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func spaced(parts ...string) string { return strings.Join(given(parts), " ") }

// listed joins as a sentence does.
func listed(parts ...string) string {
	parts = given(parts)
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// bracketed is empty, or begins with a space.
func bracketed(parts ...string) string {
	parts = given(parts)
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// A paragraph says nothing twice.
type paragraph []string

func (p *paragraph) say(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); sentence != "" && !slices.Contains(*p, sentence) {
		*p = append(*p, sentence)
	}
}

func (p paragraph) String() string { return strings.Join(p, " ") }
