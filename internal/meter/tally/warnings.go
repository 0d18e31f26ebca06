package tally

import (
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
)

// Likewise is draw.Likewise.
const Likewise = draw.Likewise

// SomeOf is notice.SomeOf.
func SomeOf(names []string) string { return notice.SomeOf(names) }
