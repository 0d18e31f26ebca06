// Package secret keeps credentials out of text that is stored or shown. It knows one by its form
// or its name. Package scrub also knows those that a run was given, and prompts.
package secret

import (
	"net/url"
	"strings"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

// FindInURL calls found with each credential that URL hides.
func FindInURL(u *url.URL, found func(string)) { maskAddress(*u, found) }

// FindInText calls found with each credential that Text hides.
func FindInText(text string, found func(string)) { maskText(text, found) }

// FindInFields calls found with each credential that Fields hides.
func FindInFields(fields map[string]any, found func(string)) { maskValue(fields, false, found) }

// FindInEnvironment calls found with each credential among variables, each written NAME=VALUE.
func FindInEnvironment(variables []string, found func(string)) {
	const shortest = len("false") + 1 // a switch, such as HF_HUB_DISABLE_IMPLICIT_TOKEN, is none
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		FindInText(value, found)
		named := credentialName.MatchString(name) && len(value) >= shortest
		random := !strings.ContainsAny(value, "/ .") && HasRandomRun(value)
		if named || random {
			found(value)
		}
	}
}
