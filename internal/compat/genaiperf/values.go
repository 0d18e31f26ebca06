package genaiperf

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// read turns a value of a config file into a flag's values.
func (k kind) read(v any) ([]string, error) {
	if k == texts || k == decimals {
		return k.readList(v)
	}
	written, isText := v.(string)
	switch v.(type) {
	case map[string]any, []any, nil:
		return nil, errors.New("must be one value")
	}
	switch k {
	case boolean:
		// Python's YAML takes on and off for booleans too.
		if value, ok := map[string]string{"true": "true", "on": "true", "false": "false", "off": "false"}[strings.ToLower(fmt.Sprint(v))]; ok {
			return []string{value}, nil
		}
		return nil, errors.New("must be true or false")
	case whole, decimal:
		return k.readNumber(fmt.Sprint(v))
	case word:
		written = strings.ToLower(written)
	}
	if !isText { // as a number, a revision such as 1.10 has already lost its spelling
		return nil, errors.New("must be text; put quotes around it")
	}
	return []string{written}, nil
}

func (k kind) readNumber(written string) ([]string, error) {
	if _, err := strconv.ParseUint(written, 10, 64); err == nil { // a seed may not fit a float
		return []string{written}, nil
	}
	switch n, err := strconv.ParseFloat(written, 64); {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0) || n < 0:
		return nil, errors.New("must be a number that is not negative")
	case k == whole && n != math.Trunc(n):
		return nil, errors.New("must be a whole number")
	default:
		return []string{plain(n)}, nil
	}
}

func (k kind) readList(v any) (values []string, err error) {
	list, isList := v.([]any)
	if written, ok := v.(string); ok {
		for item := range strings.SplitSeq(written, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				list = append(list, item)
			}
		}
	} else if !isList {
		list = []any{v}
	}
	each := text
	if k == decimals {
		each = decimal
	}
	for _, item := range list {
		value, err := each.read(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value...)
	}
	return values, nil
}

func loadFlag(v any) ([]string, error) {
	load, _ := v.(map[string]any)
	if name, ok := v.(string); ok {
		load = map[string]any{name: nil}
	}
	if len(load) != 1 {
		return nil, errors.New("must name one load, such as {concurrency: 4}")
	}
	name := slices.Collect(maps.Keys(load))[0]
	level := whole
	switch name {
	case "fixed_schedule":
		if on, _ := boolean.read(load[name]); slices.Equal(on, []string{"false"}) {
			return nil, errors.New("cannot turn fixed_schedule off; name the load that you want, such as {concurrency: 4}")
		}
		return flags("fixed-schedule", "true"), nil
	case "session_request_rate":
		return nil, errors.New("cannot be session_request_rate; use session_concurrency")
	case "request_rate":
		level = decimal
	case "concurrency", "session_concurrency":
	default:
		return nil, fmt.Errorf("has no load %.40q; use concurrency, request_rate, session_concurrency or fixed_schedule", name)
	}
	values, err := level.read(load[name])
	if err != nil {
		return nil, fmt.Errorf("needs a number for its %s, such as {%[1]s: 4}", name)
	}
	return flags(strings.ReplaceAll(name, "_", "-"), values...), nil
}

// extraInputs gives a map as one JSON object, which keeps its types and its nesting.
func extraInputs(v any) ([]string, error) {
	return textsOrMaps(v, func(fields map[string]any) ([]string, error) {
		encoded, err := json.Marshal(fields)
		return []string{string(encoded)}, err
	})
}

func headers(v any) ([]string, error) {
	return textsOrMaps(v, func(fields map[string]any) ([]string, error) { return pairs(fields, text) })
}

func goodputLimits(v any) ([]string, error) {
	return textsOrMaps(v, func(fields map[string]any) ([]string, error) { return pairs(fields, decimal) })
}

// textsOrMaps takes name:value as a flag has it, or a map, or a list of either.
func textsOrMaps(v any, fromMap func(map[string]any) ([]string, error)) (values []string, err error) {
	list, ok := v.([]any)
	if !ok {
		list = []any{v}
	}
	for _, item := range list {
		switch item := item.(type) {
		case string:
			values = append(values, item)
		case map[string]any:
			more, err := fromMap(item)
			if err != nil {
				return nil, err
			}
			values = append(values, more...)
		default:
			return nil, errors.New("must be names with values, as in {name: value}")
		}
	}
	return values, nil
}

func pairs(fields map[string]any, k kind) (values []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, err := k.read(fields[name])
		if err != nil {
			return nil, fmt.Errorf("has a value that %w", err)
		}
		values = append(values, name+":"+value[0])
	}
	return values, nil
}
