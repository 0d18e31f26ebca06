package spec

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/secret/scrub"
)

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
		case slices.Contains([]string{"sampling_params", "extra_inputs", "extra-inputs"}, name):
			out[name] = scrub.WithoutPrompts(section)
		default:
			out[name] = map[string]any(Document(section).WithoutPrompts())
		}
	}
	return out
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

// YAML is the document as a file.
func (d Document) YAML() string {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(map[string]any(d)) // it holds only what YAML was decoded into
	return text.String()
}
