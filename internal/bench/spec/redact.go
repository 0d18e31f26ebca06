package spec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/secret/scrub"
)

// This file keeps secrets out of the settings that are stored or shown.

// HoldsPrompt reports whether a stored document of the settings would lack a text for the model.
func (s Settings) HoldsPrompt() bool {
	whole := s.document(ofCell)
	return !reflect.DeepEqual(whole, whole.WithoutPrompts())
}

// Secret names a setting that seems to hold a credential, or is "".
func (s Settings) Secret() string {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		if _, hid := redact(path, s[path].Value); hid {
			return s[path].Place + ": " + path
		}
	}
	return ""
}

func redact(path string, value any) (safe any, hid bool) {
	_, masked := value.(maskedHeaders)
	if path == endpointHeaders && !masked {
		return redactHeaders(value)
	}
	switch v := value.(type) {
	case maskedHeaders:
		return map[string]any(v), true
	case map[string]any:
		safe = scrub.Fields(v)
		return safe, Text(safe) != Text(v)
	case []string:
		return redactList(path, v)
	case []any:
		return redactList(path, v)
	case string:
		safe = secret.Text(v)
		if strings.HasSuffix(path, "_urls") || path == endpointURL || path == endpointURLs {
			safe = redactAddress(path, v)
		}
		if path == "endpoint.path" {
			safe = redactRoute(v)
		}
		return safe, safe != v
	}
	return value, false
}

func redactList[Item any](path string, items []Item) (safe any, hid bool) {
	masked := make([]any, len(items))
	for i, item := range items {
		masked[i], _ = redact(path, item)
	}
	if len(items) == 0 || Text(masked) == Text(items) {
		return items, false
	}
	return masked, true
}

// redactAddress leaves one that holds no secret as it was written.
func redactAddress(path, address string) string {
	url, err := httpurl.Complete(path, address, "")
	switch {
	case err != nil && strings.ContainsAny(address, "@?"):
		return secret.Mask
	case err != nil:
		return secret.Text(address)
	case secret.URL(url) != url:
		return secret.URL(url)
	}
	return address
}

// redactRoute leaves one that holds no secret as it was written.
func redactRoute(route string) string {
	if hasHost.MatchString(route) {
		return secret.Mask
	}
	return secret.Text(secret.URL(route))
}

// redactHeaders keeps only their names, since any header may carry a credential.
func redactHeaders(value any) (safe any, hid bool) {
	headers, isMap := value.(map[string]any)
	switch {
	case value == nil:
		return nil, false
	case !isMap:
		return secret.Mask, true
	}
	masked := headerMasks{}.mask(headers)
	return map[string]any(masked), len(masked) > 0
}

// maskedHeaders has a mask in place of each value.
type maskedHeaders map[string]any

// headerMasks numbers the values that a study gives each header, so that its cells can be told
// apart by something that does not follow from a secret.
type headerMasks map[string]map[string]int

func (seen headerMasks) mask(headers map[string]any) maskedHeaders {
	masked := maskedHeaders{}
	for name, value := range headers {
		switch {
		case !httpguts.ValidHeaderFieldName(name): // a header that lacks its space has its value there
			masked[secret.Mask] = secret.Mask
		case value != nil:
			masked[name] = seen.maskOf(name, Text(value))
		}
	}
	return masked
}

func (seen headerMasks) maskOf(name, value string) string {
	if seen[name] == nil {
		seen[name] = map[string]int{}
	}
	numbers := seen[name]
	if numbers[value] == 0 {
		numbers[value] = len(numbers) + 1
	}
	if numbers[value] == 1 {
		return secret.Mask
	}
	return fmt.Sprint(secret.Mask, "-", numbers[value])
}
