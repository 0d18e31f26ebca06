package page

import (
	"fmt"
	"slices"
	"strings"
)

func nonEmpty(parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// when is text if the condition holds, and else empty.
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func spaced(parts ...string) string { return strings.Join(nonEmpty(parts), " ") }

// listed joins the parts that are not empty, as in "a, b and c".
func listed(parts ...string) string {
	parts = nonEmpty(parts)
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// bracketed puts the parts that are not empty in brackets, after a space. It is empty if all are.
func bracketed(parts ...string) string {
	parts = nonEmpty(parts)
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// A paragraph is a list of sentences. It leaves out those that are empty, or that it already has.
type paragraph []string

func (p *paragraph) say(format string, args ...any) {
	sentence := fmt.Sprintf(format, args...)
	if sentence != "" && !slices.Contains(*p, sentence) {
		*p = append(*p, sentence)
	}
}

func (p paragraph) String() string { return strings.Join(p, " ") }
