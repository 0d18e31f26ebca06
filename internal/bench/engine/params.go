package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file turns engine_params and sampling_params into flags and fields, for several engines.

// flags writes settings as a command line, in order of name: a_b: 1 is --a-b 1, true
// is the flag alone, a list is a value after it for each item, and a map is JSON. off
// gives the words for false, or refuses it.
func flags(settings map[string]any, off func(flag string) ([]string, error)) (args []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		flag := "--" + strings.ReplaceAll(name, "_", "-")
		switch v := settings[name].(type) {
		case nil:
		case bool:
			words := []string{flag}
			if !v {
				words, err = off(flag)
				if err != nil {
					return nil, err
				}
			}
			args = append(args, words...)
		case []any:
			args = append(args, flag)
			for _, item := range v {
				args = append(args, word(item))
			}
		default:
			args = append(args, flag, word(v))
		}
	}
	return args, nil
}

func word(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	encoded, err := json.Marshal(v)
	if err != nil {
		return fmt.Sprint(v)
	}
	return string(encoded)
}

// product multiplies the whole numbers under those names, of which any may be absent.
func product(params map[string]any, names ...string) int {
	n := 1
	for _, name := range names {
		v, err := strconv.Atoi(word(params[name]))
		if err == nil && v > 0 { // 2.0 and "2" reach the engine as 2
			n *= v
		}
	}
	return n
}

// reservedParams gives the fix for each of the engine_params that no server is given.
func reservedParams() map[string]string {
	const address, model, key = "wattmark chooses the address; remove it", "the model is served under its own name; set task.model instead", "wattmark sends its own server no key; remove it"
	return map[string]string{
		"host": address, "port": address,
		"model": model, "model_path": model, "served_model_name": model,
		"api_key": key, "admin_api_key": key,
		"config":       "the result would not record that file's settings; put them in engine_params",
		"log_requests": "it would write prompts to the log; remove it",
	}
}

// checkParams refuses the engine_params in refused, unless they are off. It also refuses
// the other spellings that argparse would take for them or for the parallel sizes,
// which would start a server on more cards than are measured.
func checkParams(engine string, params map[string]any, refused map[string]string, sizes []string) error {
	guarded := slices.Concat(sizes, slices.Sorted(maps.Keys(refused)))
	for _, name := range slices.Sorted(maps.Keys(params)) {
		fix := refused[name]
		value := params[name]
		switch {
		case strings.ContainsAny(name, "-= "):
			fix = "write the setting's name alone, with underscores"
		case value == nil || value == false:
			continue
		case !slices.Contains(guarded, name):
			i := slices.IndexFunc(guarded, func(full string) bool { return strings.HasPrefix(full, name) })
			if i >= 0 {
				fix = "write the name in full, such as " + guarded[i]
			}
		}
		if fix != "" {
			return fmt.Errorf("%s.engine_params.%s cannot be used: %s", engine, name, fix)
		}
	}
	return nil
}

// overDefaults lays params over defaults, in which it returns them. A null sets nothing.
func overDefaults(params, defaults map[string]any) map[string]any {
	for name, value := range params {
		if value != nil {
			defaults[name] = value
		}
	}
	return defaults
}

// completionFields turns sampling_params into a request's fields. kept lists, between
// spaces, the names that stay as they are.
func completionFields(engine string, sampling map[string]any, renamed map[string]string, kept string) (map[string]any, error) {
	known := slices.AppendSeq(strings.Fields(kept), maps.Keys(renamed))
	slices.Sort(known)
	fields := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(sampling)) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s.sampling_params.%s would not reach the engine through its server; remove it, or use serving_mode: offline (the server takes %s)", engine, name, strings.Join(known, ", "))
		}
		field, ok := renamed[name]
		if !ok {
			field = name
		}
		fields[field] = sampling[name]
	}
	return fields, nil
}

func asTheyAre(sampling map[string]any) (map[string]any, error) { return sampling, nil }

// inLlamaTerms renames the one sampling preset's key that llama.cpp spells otherwise.
func inLlamaTerms(sampling map[string]any) (map[string]any, error) {
	fields := map[string]any{}
	for name, v := range sampling {
		if (name == "n" || name == "n_cmpl") && word(v) != "1" {
			return nil, errors.New("sampling_params cannot ask for several replies, as the engine would count the tokens of only one; remove n")
		}
		if name == "repetition_penalty" {
			name = "repeat_penalty"
		}
		fields[name] = v
	}
	return fields, nil
}

// notAmong lists the names that are not among known, which has spaces between them.
func notAmong(settings map[string]any, known string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(settings)), func(name string) bool { return slices.Contains(strings.Fields(known), name) })
}
