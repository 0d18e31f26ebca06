package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/secret"
)

// A Setting is a value and where it was given, such as "a.yaml, line 3" or "-n".
type Setting struct {
	Value any
	Place string
}

// Settings is what the user gave, by dotted key. No value is ever changed in place, so
// that cells can share them.
type Settings map[string]Setting

// With lays others over s, in order. An engine's arguments are merged, at every depth.
func (s Settings) With(others ...Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	for _, other := range others {
		for path, setting := range other {
			merged.set(path, setting)
		}
	}
	return merged
}

func (s Settings) set(path string, setting Setting) {
	s[path] = Setting{merge(s[path].Value, setting.Value), setting.Place}
}

func merge(under, over any) any {
	below, isMap := under.(map[string]any)
	above, alsoMap := over.(map[string]any)
	if !isMap || !alsoMap {
		return over
	}
	merged := maps.Clone(below)
	for name, v := range above {
		merged[name] = merge(below[name], v)
	}
	return merged
}

// nest puts a value in maps, by the names of a dotted path, which may be empty.
func nest(path string, value any) any {
	if path == "" {
		return value
	}
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{name: value}
	}
	return value
}

// MarshalJSON gives the values alone, secrets and all.
func (s Settings) MarshalJSON() ([]byte, error) {
	values := map[string]any{}
	for path, setting := range s {
		values[path] = setting.Value
	}
	return json.Marshal(values)
}

// UnmarshalJSON gives numbers the types that they had in the file.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&values)
	*s = Settings{}
	for path, v := range values {
		(*s)[path] = Setting{typeNumbers(v), "the study's file"}
	}
	return err
}

func typeNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := strconv.Atoi(v.String()); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(v.String(), 10, 64); err == nil {
			return n
		}
		n, _ := v.Float64() // it was written from one
		return n
	case []any:
		for i, item := range v {
			v[i] = typeNumbers(item)
		}
	case map[string]any:
		for name, item := range v {
			v[name] = typeNumbers(item)
		}
	}
	return value
}

// Document is settings as a file holds them, without secrets.
type Document map[string]any

func (s Settings) document(keep func(path string) bool) Document {
	d := Document{}
	for path, setting := range s {
		if !keep(path) {
			continue
		}
		section := map[string]any(d)
		names := strings.Split(path, ".")
		for _, name := range names[:len(names)-1] {
			if section[name] == nil {
				section[name] = map[string]any{}
			}
			section = as[map[string]any](section[name])
		}
		section[names[len(names)-1]], _ = redact(path, setting.Value)
	}
	return d
}

// WithoutPrompts is d as it may be stored. An id is made before this, from the texts themselves.
func (d Document) WithoutPrompts() Document {
	out := maps.Clone(d)
	for name, value := range d {
		section, isSection := value.(map[string]any)
		switch {
		case !isSection:
		case slices.Contains([]string{"sampling_params", "extra-inputs"}, name):
			out[name] = secret.WithoutPrompts(section)
		default:
			out[name] = map[string]any(Document(section).WithoutPrompts())
		}
	}
	return out
}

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
	switch v := value.(type) {
	case map[string]any:
		safe = secret.Fields(v)
		return safe, Text(safe) != Text(v)
	case []string:
		return redactList(path, v)
	case []any:
		return redactList(path, v)
	case string:
		safe = secret.Text(v)
		if strings.HasSuffix(path, "_urls") || path == "endpoint.url" {
			safe = redactAddress(path, v)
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

// Flat gives each value under its dotted path.
func (d Document) Flat() map[string]any {
	flat := map[string]any{}
	var walk func(prefix string, section map[string]any)
	walk = func(prefix string, section map[string]any) {
		for name, v := range section {
			if inner, ok := v.(map[string]any); ok {
				walk(prefix+name+".", inner)
			} else {
				flat[prefix+name] = v
			}
		}
	}
	walk("", d)
	return flat
}

// Text writes a setting's value, the same before and after it has been stored.
func Text(value any) string {
	if n, ok := Number(value); ok {
		return plain(n)
	}
	if text, ok := value.(string); ok {
		return text
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}

// Number is a setting's value, if that is a number.
func Number(v any) (float64, bool) {
	switch n := v.(type) {
	case int:
		return float64(n), true
	case uint64:
		return float64(n), true
	case int64:
		return float64(n), true
	case float64:
		return n, true
	}
	return 0, false
}
