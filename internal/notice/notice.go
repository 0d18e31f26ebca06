// Package notice is the one form of what wattmark has to say beside a figure.
//
// Every code is a constant, in a codes_*.go file or in package runcode. Its comment is the manual's
// entry for it: the constant's name and a colon, then what the code means and what to do.
package notice

import (
	"fmt"
	"slices"
)

// A Code says what kind a notice is. Codes are stored and scripts act on them, so a released one
// keeps its spelling.
type Code string

// A Notice is a warning. Programs act on its Code. Its Message is for people, and may be
// reworded in any release, so no code reads it.
type Notice struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// New makes a notice, with its message formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) Notice {
	return Notice{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A List holds notices in the order in which they arose.
type List []Notice

// Add appends a new notice.
func (l *List) Add(code Code, format string, args ...any) {
	*l = append(*l, New(code, format, args...))
}

// AddOnce appends a new notice, unless the list has one with that code.
func (l *List) AddOnce(code Code, format string, args ...any) {
	l.Merge(New(code, format, args...))
}

// Merge appends the notices whose codes the list lacks, so that the first of each kind stands.
func (l *List) Merge(more ...Notice) {
	for _, n := range more {
		if !l.Has(n.Code) {
			*l = append(*l, n)
		}
	}
}

// Has reports whether the list has a notice with one of the codes.
func (l List) Has(codes ...Code) bool {
	return slices.ContainsFunc(l, func(n Notice) bool { return slices.Contains(codes, n.Code) })
}
