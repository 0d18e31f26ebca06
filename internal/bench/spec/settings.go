package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// A Setting is a value and where it was given.
type Setting struct {
	Value any
	// Place is a line of a file, such as "a.yaml, line 3", or a flag or a variable.
	Place string
	// Name is how the user spelt the setting, if not by its key.
	Name string
	// Places has those of a map's own keys, where they are not Place.
	Places map[string]string
}

func (s Setting) placeOf(name string) string { return cmp.Or(s.Places[name], s.Place) }

// ByFlag is a value that a flag gave.
func ByFlag(flag string, value any) Setting {
	return Setting{Value: value, Place: "--" + flag, Name: "--" + flag}
}

// IsFlag reports whether the setting's name is its place too.
func (s Setting) IsFlag() bool { return s.Name != "" && s.Name == s.Place }

// Errorf makes an error about the setting, which the message must name. It begins with the
// setting's place, unless that is the name.
func (s Setting) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if s.Place == "" || s.IsFlag() {
		return err
	}
	return fmt.Errorf("%s: %w", s.Place, err)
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
			merged.Set(path, setting)
		}
	}
	return merged
}

// Set lays one setting over what s has.
func (s Settings) Set(path string, setting Setting) {
	under := s[path]
	below, isMap := under.Value.(map[string]any)
	above, alsoMap := setting.Value.(map[string]any)
	if isMap && alsoMap {
		places := make(map[string]string, len(below)+len(above))
		for name := range below {
			places[name] = under.placeOf(name)
		}
		for name := range above {
			places[name] = setting.placeOf(name)
		}
		setting.Places = places
	}
	setting.Value = merge(under.Value, setting.Value)
	s[path] = setting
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
		(*s)[path] = Setting{Value: typeNumbers(v), Place: "the study's file"}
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

// MovePaths changes each setting that may be a path to what move makes of that.
func (s Settings) MovePaths(move func(path string) string) {
	paths := []string{"task.model", datasetSource, inputFile, tokenizerName}
	for _, name := range engineNames() {
		paths = append(paths, name+".model")
	}
	for _, key := range paths {
		setting := s[key]
		prefix, path := splitPath(setting.Value)
		if path != "" {
			setting.Value = prefix + move(path)
			s[key] = setting
		}
	}
}

// splitPath parts the path in a setting's value from the prefix that marks a trace.
func splitPath(value any) (prefix, path string) {
	path, isTrace := strings.CutPrefix(as[string](value), tracePrefix)
	if isTrace {
		return tracePrefix, path
	}
	return "", path
}
