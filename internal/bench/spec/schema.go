package spec

import "strings"

// Schema is the JSON Schema of an experiment or study file, in today's spellings, for editors.
func Schema() map[string]any {
	root := schemaSection()
	root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	root["title"] = "wattmark experiment"
	root["patternProperties"] = map[string]any{"^(x-|_)": true}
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
	one := top["engine"]
	top["engine"] = map[string]any{"description": "What serves the model; a list makes a study", "anyOf": []any{one, map[string]any{"type": List, "items": one}}}
	top["base"] = map[string]any{"type": String.orNull(), "description": "An experiment file whose settings this one goes over"}
	top["sweep"] = map[string]any{"type": Object.orNull(), "description": "Dotted keys, each with a list of values or a range; or names, each with a list of alternatives"}
	top["experiments"] = map[string]any{"type": List.orNull(), "description": "Experiments to run besides the sweep's", "items": map[string]any{"$ref": "#"}}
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
