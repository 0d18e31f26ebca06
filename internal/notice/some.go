package notice

import (
	"fmt"
	"strings"
)

// SomeOf lists the first few names, and counts the rest.
func SomeOf(names []string) string {
	const listed = 8
	more := len(names) - listed
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), more)
	}
	return strings.Join(names, ", ")
}
