package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// No error in this file quotes a value, since any of them may hold a credential.

// ParseHeaders reads headers written as "Name: value". setting names them in errors.
func ParseHeaders(setting string, lines []string) (http.Header, error) {
	headers := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s number %d is not valid; write it on one line, as 'Name: value'", setting, i+1)
		}
		headers.Add(name, value)
	}
	return headers, nil
}

// Authorize sends an API key, if there is one, as a bearer token, unless a header already says
// who is asking.
func Authorize(headers http.Header, apiKey string) error {
	apiKey = strings.TrimSpace(apiKey)
	if apiKey == "" || headers.Get("Authorization") != "" {
		return nil
	}
	if !httpguts.ValidHeaderFieldValue(apiKey) {
		return errors.New("WATTMARK_API_KEY holds a line break or a control character; set it to the key alone")
	}
	headers.Set("Authorization", "Bearer "+apiKey)
	return nil
}

// ParseExtraInputs reads request fields, each written as name:value or as a JSON
// object. A value that is valid JSON keeps its type; any other is text.
func ParseExtraInputs(setting string, entries []string) (map[string]any, error) {
	fields := map[string]any{}
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		if strings.HasPrefix(entry, "{") {
			object, ok := decodeJSON(entry).(map[string]any)
			if !ok {
				return nil, fmt.Errorf(`%s number %d is not valid JSON; quote it for the shell, like '{"temperature": 0}'`, setting, i+1)
			}
			maps.Copy(fields, object)
			continue
		}
		name, value, _ := strings.Cut(entry, ":")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		if name == "" || value == "" {
			return nil, fmt.Errorf("%s number %d is not valid; write it as name:value, or as a JSON object", setting, i+1)
		}
		// GenAI-Perf's users write Python's True and False.
		lower := strings.ToLower(value)
		if lower == "true" || lower == "false" {
			value = lower
		}
		fields[name] = decodeJSON(value)
	}
	return fields, nil
}

// decodeJSON keeps numbers as written, and returns text that is not JSON as it is.
func decodeJSON(text string) any {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	return value
}

// parseGoodput reads limits that are each NAME:NUMBER, for one of the known names.
func parseGoodput(setting string, pairs, known []string) (limits map[string]float64, err error) {
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, ":")
		limit, err := strconv.ParseFloat(text, 64)
		name = strings.ToLower(name)
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s has no metric %.60q; give any of %s, as in request_latency:300", setting, name, strings.Join(known, ", "))
		}
		if err != nil || check(bound{"", limit, 0, 1e12}) != nil {
			return nil, fmt.Errorf("%s %s needs a number that is not negative, in milliseconds or a second, as in %[2]s:300", setting, name)
		}
		if limits == nil {
			limits = map[string]float64{}
		}
		limits[name] = limit
	}
	return limits, nil
}
