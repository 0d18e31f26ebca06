package tally

import (
	"github.com/wattmark/wattmark/internal/notice"
)

// SomeOf is notice.SomeOf.
func SomeOf(names []string) string { return notice.SomeOf(names) }
