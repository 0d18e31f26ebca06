// Package scrub makes other programs' words fit to keep. It masks the credentials that a run was
// given, in whatever form they come back, and the prompts that were sent.
package scrub

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/secret"
)

// minLength keeps values such as "1" from masking half of every message.
const minLength = 4

// Set is the secrets that a run was given. The zero value holds none.
type Set struct {
	values []string
	// random has the letters of those values that look random. Parts of any other are ordinary words.
	random []string
}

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
		if len(spelling) < minLength || slices.Contains(s.values, spelling) {
			continue
		}
		s.values = append(s.values, spelling)
		if secret.HasRandomRun(spelling) {
			s.random = append(s.random, lettersOf(spelling))
		}
	}
}

// AddURL records what secret.URL hides.
func (s *Set) AddURL(u *url.URL) { secret.FindInURL(u, s.Add) }

// AddText records what secret.Text hides.
func (s *Set) AddText(text string) { secret.TextFinding(text, s.Add) }

// AddFields records what Fields hides.
func (s *Set) AddFields(fields map[string]any) { maskValue(fields, false, s.Add) }

// AddEnvironment records the credentials among variables, each written NAME=VALUE.
func (s *Set) AddEnvironment(variables []string) { findInEnvironment(variables, s.Add) }

// Scrub makes another program's words fit to keep. It masks each recorded secret, whole or
// cut short, whatever has the form of a credential, and whatever is labelled as a prompt
// or a reply. It undoes escapes, since a server may echo a key with its "=" or "/" written as one.
//
// It runs on every reply, so each step first looks for something that it cannot match without.
func (s *Set) Scrub(text string) string {
	text = maskContent(text)
	text = s.mask(text)
	text = unescape(text)
	text = s.mask(text)
	text = secret.Text(text)
	return s.maskParts(text)
}

// maskParts masks what is left of a random secret that was cut short or broken up.
func (s *Set) maskParts(text string) string {
	if !sharesPassage(text, s.random) {
		return text
	}
	f := newFinder(text)
	for _, letters := range s.random {
		f.findPassages(letters)
	}
	return f.masked()
}

func (s *Set) mask(text string) string {
	for _, v := range s.values {
		text = strings.ReplaceAll(text, v, secret.Mask)
	}
	return text
}

// escape is one of JSON's, or a byte as Python writes it.
var escape = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[/"\\])`)

func unescape(text string) string {
	if strings.Contains(text, `\`) {
		text = escape.ReplaceAllStringFunc(text, unescapeOne)
	}
	return strings.ToValidUTF8(html.UnescapeString(text), "\uFFFD")
}

func unescapeOne(escaped string) string {
	if len(escaped) == len(`\/`) {
		return escaped[1:]
	}
	plain, _ := strconv.Unquote(`"` + escaped + `"`) // half of a surrogate pair is dropped
	return plain
}
