package protocol

import "slices"

// merge lays extra over body, object by object. A nil value removes the field.
func merge(body, extra map[string]any) map[string]any {
	for name, value := range extra {
		inner, isObject := value.(map[string]any)
		existing, wasObject := body[name].(map[string]any)
		switch {
		case value == nil:
			delete(body, name)
		case isObject && wasObject:
			body[name] = merge(merge(map[string]any{}, existing), inner)
		default:
			body[name] = value
		}
	}
	return body
}

// forOneToken copies extra, with each field that sets the length of a reply at 1.
func forOneToken(extra map[string]any) map[string]any {
	lengths := []string{"max_tokens", "max_completion_tokens", "min_tokens", "n_predict", "num_predict"}
	out := map[string]any{}
	for name, value := range extra {
		if options, ok := value.(map[string]any); ok && name == "options" {
			value = forOneToken(options)
		} else if value != nil && slices.Contains(lengths, name) {
			value = 1
		}
		out[name] = value
	}
	return out
}
