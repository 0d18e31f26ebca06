package runner

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote writes a word so that a shell reads it back as it is.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Show writes a command as a shell would take it, less the values of what is secret.
func (c Command) Show(secret map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if _, hidden := secret[strings.TrimPrefix(name, apptainerPrefix)]; !hidden {
			words = append(words, name+"="+Quote(c.Env[name]))
		} else if plain, ok := strings.CutPrefix(name, apptainerPrefix); ok {
			words = append(words, fmt.Sprintf(`%s="$%s"`, name, plain))
		}
	}
	for _, arg := range c.Args {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}
