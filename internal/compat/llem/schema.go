package llem

import "github.com/wattmark/wattmark/internal/bench/spec"

// Schema is the JSON Schema of an experiment or study file, in today's spellings, for editors.
func Schema() map[string]any {
	root := spec.Schema()
	root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	root["title"] = "wattmark experiment"
	root["patternProperties"] = map[string]any{"^(x-|_)": true}
	top, _ := root["properties"].(map[string]any)
	one := top["engine"]
	top["engine"] = map[string]any{"description": "What serves the model; a list makes a study", "anyOf": []any{one, map[string]any{"type": "array", "items": one}}}
	top["base"] = map[string]any{"type": []string{"string", "null"}, "description": "An experiment file whose settings this one goes over"}
	top["sweep"] = map[string]any{"type": []string{"object", "null"}, "description": "Dotted keys, each with a list of values or a range; or names, each with a list of alternatives"}
	top["experiments"] = map[string]any{"type": []string{"array", "null"}, "description": "Experiments to run besides the sweep's", "items": map[string]any{"$ref": "#"}}
	return root
}
