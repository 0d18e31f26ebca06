package protocol

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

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

// overlay lays one set of extra fields over another, and changes neither. Unlike
// merge it keeps a nil, which has yet to remove its field.
func overlay(under, over map[string]any) map[string]any {
	if len(over) == 0 {
		return under
	}
	out := make(map[string]any, len(under)+len(over))
	maps.Copy(out, under)
	for name, value := range over {
		inner, isObject := value.(map[string]any)
		existing, wasObject := out[name].(map[string]any)
		if isObject && wasObject {
			value = overlay(existing, inner)
		}
		out[name] = value
	}
	return out
}

// asObject takes an object, or one written as JSON text.
func asObject(value any) (object map[string]any, ok bool) {
	if text, isText := value.(string); isText {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		err := decoder.Decode(&object)
		return object, err == nil
	}
	object, ok = value.(map[string]any)
	return object, ok
}

// forOneToken copies extra, with each field that sets the length of a reply at 1.
func forOneToken(extra map[string]any) map[string]any {
	lengths := []string{"max_tokens", "max_completion_tokens", responsesLimit, "min_tokens", "n_predict", "num_predict", "max_new_tokens", "min_length", llmapiLength, llmapiPrefix + "min_tokens"}
	groups := []string{"options", "parameters", "sampling_parameters"}
	out := map[string]any{}
	for name, value := range extra {
		group, ok := asObject(value)
		if ok && slices.Contains(groups, name) {
			value = forOneToken(group)
		} else if value != nil && slices.Contains(lengths, name) {
			value = 1
		}
		out[name] = value
	}
	return out
}
