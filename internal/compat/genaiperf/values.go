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

	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file takes the values of a config file as loosely as GenAI-Perf does.

// read gives a value of a config file the type that its setting has.
func (k kind) read(v any) (any, error) {
	if k == texts || k == decimals {
		return k.readList(v)
	}
	switch v.(type) {
	case map[string]any, []any, nil:
		return nil, errors.New("must be one value")
	}
	switch k {
	case boolean:
		return readBoolean(fmt.Sprint(v))
	case whole, decimal:
		return k.readNumber(fmt.Sprint(v))
	}
	written, isText := v.(string)
	if !isText { // as a number, a revision such as 1.10 has already lost its spelling
		return nil, errors.New("must be text; put quotes around it")
	}
	if k == word {
		return strings.ToLower(written), nil
	}
	return written, nil
}

// readBoolean takes on and off too, as Python's YAML does.
func readBoolean(written string) (any, error) {
	switch strings.ToLower(written) {
	case "true", "on":
		return true, nil
	case "false", "off":
		return false, nil
	}
	return nil, errors.New("must be true or false")
}

func (k kind) readNumber(written string) (any, error) {
	exact, err := strconv.Atoi(written)
	if err == nil && exact >= 0 { // a seed may not fit a float
		return exact, nil
	}
	n, err := strconv.ParseFloat(written, 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0) || n < 0:
		return nil, errors.New("must be a number that is not negative")
	case k == whole && n != math.Trunc(n):
		return nil, errors.New("must be a whole number")
	}
	return n, nil
}

func (k kind) readList(v any) (values []any, err error) {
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
		values = append(values, value)
	}
	return values, nil
}

// readStimulus gives the one kind of load that a stimulus names, and its level.
func readStimulus(v any) (load string, level any, err error) {
	loads, _ := v.(map[string]any)
	if name, ok := v.(string); ok {
		loads = map[string]any{name: nil}
	}
	if len(loads) != 1 {
		return "", nil, errors.New("must name one load, such as {concurrency: 4}")
	}
	load = slices.Collect(maps.Keys(loads))[0]
	levelKind := whole
	switch load {
	case "fixed_schedule":
		on, _ := boolean.read(loads[load])
		if on == false {
			return "", nil, errors.New("cannot turn fixed_schedule off; name the load that you want, such as {concurrency: 4}")
		}
		return load, true, nil
	case "session_request_rate":
		return "", nil, errors.New("cannot be session_request_rate; use session_concurrency")
	case "request_rate":
		levelKind = decimal
	case "concurrency", "session_concurrency":
	default:
		return "", nil, fmt.Errorf("has no load %.40q; use concurrency, request_rate, session_concurrency or fixed_schedule", load)
	}
	level, err = levelKind.read(loads[load])
	if err != nil {
		return "", nil, fmt.Errorf("needs a number for its %s, such as {%[1]s: 4}", load)
	}
	return load, level, nil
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
		values = append(values, name+":"+spec.Text(value))
	}
	return values, nil
}
