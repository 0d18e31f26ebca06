// Package secret keeps credentials out of text that is stored or shown. It knows one by its form
// or its name. Package scrub also knows those in JSON, those that a run was given, and prompts.
package secret

import (
	"net/url"
	"regexp"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

// FindInURL calls found with each credential that URL hides.
func FindInURL(u *url.URL, found func(string)) { maskAddress(*u, found) }

var credentialName = regexp.MustCompile(`(?i)key$|api.?keys|key.?id$|secret|passw|passphrase|[_-]pwd$|(^|[_-])(pass|sig)$|signature|credential|auth|token$|bearer|cookie|headers$`)

// SuggestsCredential reports whether what has that name may be a credential.
func SuggestsCredential(name string) bool { return credentialName.MatchString(name) }
