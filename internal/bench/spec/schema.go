package spec

import "strings"

// Schema is the JSON Schema of the settings, as sections of a document.
func Schema() map[string]any {
	root := schemaSection()
	top := propertiesOf(root)
	for _, k := range keys() {
		names := strings.Split(k.path, ".")
		properties := top
		for _, name := range names[:len(names)-1] {
			if properties[name] == nil {
				properties[name] = schemaSection()
			}
			properties = propertiesOf(properties[name])
		}
		properties[names[len(names)-1]] = k.schema()
	}
	return root
}

func (k Kind) orNull() []Kind { return []Kind{k, "null"} }

func schemaSection() map[string]any {
	return map[string]any{"type": Object.orNull(), "additionalProperties": false, "properties": map[string]any{}}
}

func propertiesOf(section any) map[string]any {
	return as[map[string]any](as[map[string]any](section)["properties"])
}

func (k key) schema() map[string]any {
	help := origin{inFile: true}.spell(strings.ReplaceAll(k.help, "`", ""))
	if f, hasFlag := k.flagIn(Profile); hasFlag {
		help += ". In profile, --" + f.Name
	}
	leaf := map[string]any{"type": k.kind.orNull(), "description": help}
	if k.fallback != nil {
		leaf["default"] = k.fallback
	}
	if k.kind == Integer || k.kind == Real {
		leaf["minimum"] = k.low
		leaf["maximum"] = k.high
	}
	if k.item != "" {
		leaf["items"] = map[string]any{"type": k.item, "minimum": k.low, "maximum": k.high}
	}
	if k.choices != nil {
		allowed := []any{nil}
		for _, c := range k.choices {
			allowed = append(allowed, c)
		}
		leaf["enum"] = allowed
	}
	return leaf
}
