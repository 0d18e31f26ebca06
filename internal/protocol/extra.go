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

// withoutLengths copies extra, less the fields that set the length of a reply.
func withoutLengths(extra map[string]any) map[string]any {
	lengths := []string{"max_tokens", "max_completion_tokens", "min_tokens", "n_predict", "num_predict"}
	out := map[string]any{}
	for name, value := range extra {
		if options, ok := value.(map[string]any); ok && name == "options" {
			value = withoutLengths(options)
		}
		if !slices.Contains(lengths, name) {
			out[name] = value
		}
	}
	return out
}
