package scrub

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/secret"
)

// Fields returns a copy of a JSON object without the text under any name that suggests a
// credential, and with all other text as secret.Text leaves it.
func Fields(fields map[string]any) map[string]any {
	masked, _ := Value(fields).(map[string]any)
	return masked
}

// Value is Fields for a JSON value of any type.
func Value(value any) any { return maskValue(value, false, func(string) {}) }

func maskValue(value any, hide bool, found func(string)) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for name, inner := range v {
			n, isWhole := inner.(int)
			if isWhole && secret.IsCertainName(name) {
				inner = strconv.Itoa(n) // a password of digits, as YAML reads it
			}
			out[name] = maskValue(inner, hide || secret.SuggestsCredential(name), found)
		}
		return out
	case []any:
		return maskList(v, hide, found)
	case string:
		if hide {
			found(v)
			return secret.Mask
		}
		return maskString(v, found)
	case json.Number:
		if hide {
			found(v.String())
			return secret.Mask
		}
	}
	return value
}

// maskList takes an item for a credential if it follows a flag such as --api-key.
func maskList(items []any, hide bool, found func(string)) []any {
	out := make([]any, len(items))
	afterFlag := false
	for i, item := range items {
		out[i] = maskValue(item, hide || afterFlag, found)
		word, _ := item.(string)
		afterFlag = strings.HasPrefix(word, "--") && secret.IsCertainName(word)
	}
	return out
}

// maskString looks into text that is itself JSON, as engines take their nested settings.
// Text that holds no credential keeps its spelling.
func maskString(text string, found func(string)) string {
	if !json.Valid([]byte(text)) {
		return secret.TextFinding(text, found)
	}
	var inner map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&inner)
	if err != nil || inner == nil { // it is not an object
		return secret.TextFinding(text, found)
	}
	masked := maskValue(inner, false, found)
	if reflect.DeepEqual(masked, any(inner)) {
		return text
	}
	encoded, _ := json.Marshal(masked) // it was just decoded
	return string(encoded)
}

// findInEnvironment calls found with each credential among variables, each written NAME=VALUE.
func findInEnvironment(variables []string, found func(string)) {
	const shortest = len("false") + 1 // a switch, such as HF_HUB_DISABLE_IMPLICIT_TOKEN, is none
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		secret.TextFinding(value, found)
		named := secret.SuggestsCredential(name) && len(value) >= shortest
		random := !strings.ContainsAny(value, "/ .") && secret.HasRandomRun(value)
		if named || random {
			found(value)
		}
	}
}
