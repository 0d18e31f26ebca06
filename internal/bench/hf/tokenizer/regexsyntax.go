package tokenizer

import (
	"fmt"
	"strings"
)

// sharedEscapes mean the same after a backslash in both engines.
const sharedEscapes = `sSdtnrfv !"#$%&'()*+,-./:;<=>?@[\]^{|}~` + "`"

// fromOniguruma rewrites an expression for Oniguruma, the library's engine, in regexp2's
// syntax. It refuses what the two would read differently.
func fromOniguruma(expression string) (string, error) {
	var out strings.Builder
	depth := 0 // of character classes
	for rest := expression; rest != ""; {
		has := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }
		taken := 1
		keep := true
		switch {
		case has(`\p{`), has(`\P{`), has(`\x{`):
			taken = max(strings.Index(rest, "}")+1, len(`\p{`))
		case has(`\_`):
			keep = false
		case has(`\`):
			if len(rest) < 2 || !strings.Contains(sharedEscapes, rest[1:2]) {
				return "", fmt.Errorf("it has %.2s", rest)
			}
			taken = 2
		case has("[]"), has("[^]"), depth > 0 && (has("&&") || has("[^") || has("[:") || has("-[")):
			return "", fmt.Errorf("it has %.2s in a character class", rest)
		case has("["):
			depth++
			keep = depth == 1 // a class within a class adds to it
		case has("]") && depth > 0:
			depth--
			keep = depth == 0
		case depth > 0, has("(?:"), has("(?i:"), has("(?="), has("(?!"):
		case has("(?"), has("{,"), has("}+"), has("}?"):
			return "", fmt.Errorf("it has %.3s", rest)
		}
		if keep {
			out.WriteString(rest[:taken])
		}
		rest = rest[taken:]
	}
	return out.String(), nil
}
