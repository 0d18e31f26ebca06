package tokenizer

import (
	"fmt"
	"regexp/syntax"
	"strings"
)

// Lookaheads pass through Go's parser as groups of these names.
const (
	followedBy    = "followedBy"
	notFollowedBy = "notFollowedBy"
)

// whiteSpace is \s in Oniguruma, the library's engine. Go's holds only ASCII.
const whiteSpace = `\t-\r\x{85}\p{Z}`

// sharedEscapes mean the same after a backslash in both engines.
const sharedEscapes = `tnrfv !"#$%&'()*+,-./:;<=>?@[\]^_{|}~` + "`"

// parseRegex reads the part of Oniguruma's syntax that Go's shares, and refuses what
// the two would read differently.
func parseRegex(pattern string) (*syntax.Regexp, error) {
	var out strings.Builder
	depth := 0 // of character classes
	for rest := pattern; rest != ""; {
		has := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }
		taken, text := 1, rest[:1]
		switch {
		case has(`\s`) && depth > 0:
			taken, text = 2, whiteSpace
		case has(`\s`):
			taken, text = 2, "["+whiteSpace+"]"
		case has(`\S`) && depth == 0:
			taken, text = 2, "[^"+whiteSpace+"]"
		case has(`\d`):
			taken, text = 2, `\p{Nd}`
		case has(`\p{`), has(`\P{`), has(`\x{`):
			taken, text = 3, rest[:3]
		case has(`\`):
			if len(rest) < 2 || !strings.Contains(sharedEscapes, rest[1:2]) {
				return nil, fmt.Errorf("it has %.2s", rest)
			}
			taken, text = 2, rest[:2]
		case has("[]"), has("[^]"), depth > 0 && (has("&&") || has("[^") || has("[:")):
			return nil, fmt.Errorf("it has %.2s in a character class", rest)
		case has("["):
			depth++
			if depth > 1 { // a class within a class adds to it
				text = ""
			}
		case has("]") && depth > 0:
			depth--
			if depth > 0 {
				text = ""
			}
		case depth > 0:
		case has("(?="):
			taken = 3
			text = "(?P<" + followedBy + ">"
		case has("(?!"):
			taken = 3
			text = "(?P<" + notFollowedBy + ">"
		case has("(?") && !has("(?:") && !has("(?i:"), has("{,"):
			return nil, fmt.Errorf("it has %.3s", rest)
		}
		out.WriteString(text)
		rest = rest[taken:]
	}
	return syntax.Parse(out.String(), syntax.Perl)
}
