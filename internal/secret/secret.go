// Package secret keeps credentials and prompts out of text that is stored or shown.
//
// A credential is found in two ways. URL, Text and Fields know one by its form or its
// name. A Set also knows those that a run was given, in whatever text they come back.
package secret

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mask stands where a secret was.
const Mask = "REDACTED"

// minLength keeps values such as "1" from masking half of every message.
const minLength = 4

// Set is the secrets that a run was given. The zero value holds none.
type Set struct{ values []string }

// Add records a secret, and the forms in which a server may echo it. Those include
// the parts of a header's value: each cookie, and the password in basic credentials.
func (s *Set) Add(value string) {
	s.addForm(value)
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,\n", r) })
	for _, part := range parts {
		s.addForm(part)
		s.addForm(strings.TrimRight(part, "="))
		_, assigned, _ := strings.Cut(part, "=")
		s.addForm(strings.Trim(assigned, `"`))
	}
	if len(parts) == 2 && strings.EqualFold(parts[0], "basic") {
		decoded, _ := base64.StdEncoding.DecodeString(parts[1]) // what is not Base64 holds no password
		_, password, _ := strings.Cut(string(decoded), ":")
		s.addForm(password)
	}
	// Longest first, so that no secret is half hidden by a part of itself.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s *Set) addForm(form string) {
	if len(form) < minLength || strings.EqualFold(form, "bearer") || strings.EqualFold(form, "basic") {
		return
	}
	unescaped, _ := url.PathUnescape(form) // empty if it was not escaped
	for _, spelling := range []string{form, url.QueryEscape(form), unescaped} {
		if len(spelling) >= minLength && !slices.Contains(s.values, spelling) {
			s.values = append(s.values, spelling)
		}
	}
}

// AddURL records what URL hides.
func (s *Set) AddURL(u *url.URL) { maskAddress(*u, s.Add) }

// AddText records what Text hides.
func (s *Set) AddText(text string) { maskText(text, s.Add) }

// AddFields records what Fields hides.
func (s *Set) AddFields(fields map[string]any) { maskValue(fields, false, s.Add) }

// AddEnvironment records the credentials among variables, each written NAME=VALUE.
func (s *Set) AddEnvironment(variables []string) {
	const shortest = len("false") + 1 // a switch, such as HF_HUB_DISABLE_IMPLICIT_TOKEN, is none
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		s.AddText(value)
		named := credentialName.MatchString(name) && len(value) >= shortest
		random := !strings.ContainsAny(value, "/ .") && hasRandomRun(value)
		if named || random {
			s.Add(value)
		}
	}
}

// Scrub makes another program's words fit to keep. It masks each recorded secret, whole or
// cut short, whatever has the form of a credential, and whatever is labelled as a prompt
// or a reply. It undoes escapes, since a server may echo a key with its "=" or "/" written as one.
func (s *Set) Scrub(text string) string {
	text = s.mask(unescape(s.mask(maskContent(text))))
	text = Text(text)
	if len(s.values) == 0 {
		return text
	}
	f := newFinder(text)
	for _, value := range s.values {
		if hasRandomRun(value) { // parts of any other are ordinary words
			f.findPassages(lettersOf(value))
		}
	}
	return f.masked()
}

func (s *Set) mask(text string) string {
	for _, v := range s.values {
		text = strings.ReplaceAll(text, v, Mask)
	}
	return text
}

// escape is one of JSON's, or a byte as Python writes it.
var escape = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[/"\\])`)

func unescape(text string) string {
	text = escape.ReplaceAllStringFunc(text, func(escaped string) string {
		if len(escaped) == len(`\/`) {
			return escaped[1:]
		}
		plain, _ := strconv.Unquote(`"` + escaped + `"`) // half of a surrogate pair is dropped
		return plain
	})
	return strings.ToValidUTF8(html.UnescapeString(text), "\uFFFD")
}
