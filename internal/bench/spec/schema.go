package spec

import "strings"

// Schema is the JSON Schema of an experiment or study file, in today's spellings, for editors.
func Schema() map[string]any {
	section := func() map[string]any {
		return map[string]any{"type": []string{object, "null"}, "additionalProperties": false, "properties": map[string]any{}}
	}
	root := section()
	root["$schema"], root["title"] = "https://json-schema.org/draft/2020-12/schema", "wattmark experiment"
	root["patternProperties"] = map[string]any{"^(x-|_)": true}
	for _, k := range keys() {
		names := strings.Split(k.path, ".")
		properties, _ := root["properties"].(map[string]any)
		for _, name := range names[:len(names)-1] {
			if properties[name] == nil {
				properties[name] = section()
			}
			inner, _ := properties[name].(map[string]any)
			properties, _ = inner["properties"].(map[string]any)
		}
		leaf := map[string]any{"type": []string{k.kind, "null"}, "description": k.help}
		if k.fallback != nil {
			leaf["default"] = k.fallback
		}
		if k.kind == integer || k.kind == number {
			leaf["minimum"], leaf["maximum"] = k.low, k.high
		}
		if k.choices != nil {
			allowed := []any{nil}
			for _, c := range k.choices {
				allowed = append(allowed, c)
			}
			leaf["enum"] = allowed
		}
		properties[names[len(names)-1]] = leaf
	}
	properties, _ := root["properties"].(map[string]any)
	one, _ := properties["engine"].(map[string]any)
	properties["engine"] = map[string]any{"description": "What serves the model; a list makes a study", "anyOf": []any{one, map[string]any{"type": list, "items": one}}}
	properties["base"] = map[string]any{"type": []string{text, "null"}, "description": "An experiment file whose settings this one goes over"}
	properties["sweep"] = map[string]any{"type": []string{object, "null"}, "description": "Dotted keys, each with a list of values or a range; or names, each with a list of alternatives"}
	properties["experiments"] = map[string]any{"type": []string{list, "null"}, "description": "Experiments to run besides the sweep's", "items": map[string]any{"$ref": "#"}}
	return root
}
