package spec

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

// This file is what an entry of the table of settings holds, and how it checks a value.

// A Kind is a type of value, by its name in JSON Schema.
type Kind string

// The kinds.
const (
	String  Kind = "string"
	Boolean Kind = "boolean"
	Integer Kind = "integer"
	Real    Kind = "number"
	List    Kind = "array"
	Object  Kind = "object"
)

// A key is the entry of one setting. Its checks, defaults, flags and schema all follow from it.
type key struct {
	path string
	kind Kind
	// help may name another setting as {its.path}, and a flag's value in backquotes.
	help     string
	fallback any
	low      float64
	high     float64
	choices  []string
	// explain, if set, says why a word is not among the choices.
	explain func(word string) error
	// item is the kind of a list's items, if they are numbers.
	item Kind
	// nullable says that null is a value of its own, and not just the lack of one.
	nullable bool
	// profile is the entry as the command profile has it, if its default or range differs there.
	profile *key
	flags   []Flag
	// field, if set, points to where the value goes. Any other value is read by a rule.
	field func(*draft) any
}

func word(path, help string, fallback any) key {
	return key{path: path, kind: String, help: help, fallback: fallback}
}

// choice defaults to the first.
func choice(path, help string, choices ...string) key {
	return key{path: path, kind: String, help: help, fallback: choices[0], choices: choices}
}

func toggle(path, help string, fallback bool) key {
	return key{path: path, kind: Boolean, help: help, fallback: fallback}
}

func count(path, help string, fallback any, low, high float64) key {
	return key{path: path, kind: Integer, help: help, fallback: fallback, low: low, high: high}
}

func amount(path, help string, fallback any, low, high float64) key {
	return key{path: path, kind: Real, help: help, fallback: fallback, low: low, high: high}
}

func wait(path, help string, fallback any) key { return amount(path, help, fallback, 0, maxSeconds) }

func words(path, help string) key { return key{path: path, kind: List, help: help} }

// numbers is a list that has one number by default.
func numbers(path, help string, item Kind, fallback, low, high float64) key {
	return key{path: path, kind: List, help: help, item: item, fallback: []float64{fallback}, low: low, high: high}
}

func mapping(path, help string) key { return key{path: path, kind: Object, help: help} }

func (k key) orNull() key {
	k.nullable = true
	return k
}

func (k key) unset() key {
	k.fallback = nil
	return k
}

func (k key) explainedBy(explain func(word string) error) key {
	k.explain = explain
	return k
}

func (k key) fills(field func(*draft) any) key {
	k.field = field
	return k
}

// inProfile gives the setting another default in the command profile.
func (k key) inProfile(fallback any) key { return k.inProfileWithin(fallback, k.low, k.high) }

// inProfileWithin gives it another range there too.
func (k key) inProfileWithin(fallback any, low, high float64) key {
	k.profile = &key{fallback: fallback, low: low, high: high}
	return k
}

// of is the entry with the default and the range of a dialect.
func (k key) of(dialect Dialect) key {
	if dialect == Profile && k.profile != nil {
		k.fallback = k.profile.fallback
		k.low = k.profile.low
		k.high = k.profile.high
	}
	return k
}

// keys is built once, since a study looks into it for each setting of each cell.
var keys = sync.OnceValue(func() []key {
	return slices.Concat(serverKeys(), loadKeys(), promptKeys(), fileKeys(), loadShapeKeys(), sessionKeys(), mediaKeys(), experimentKeys(), equalWorkKeys(), qualityKeys(), engineKeys(), clusterKeys())
})

var keysByPath = sync.OnceValue(func() map[string]key {
	byPath := map[string]key{}
	for _, k := range keys() {
		byPath[k.path] = k
	}
	return byPath
})

func lookup(path string) (key, bool) {
	k, ok := keysByPath()[path]
	return k, ok
}

// A Key is what the reader of a file must know of a setting.
type Key struct {
	Path string
	Kind Kind
}

// Lookup finds the key with a path.
func Lookup(path string) (Key, bool) {
	k, ok := lookup(path)
	return Key{Path: k.path, Kind: k.kind}, ok
}

// Paths lists those of every key.
func Paths() []string {
	var paths []string
	for _, k := range keys() {
		paths = append(paths, k.path)
	}
	return paths
}

// IsSection reports whether any key lies under a path.
func IsSection(path string) bool {
	return slices.ContainsFunc(keys(), func(k key) bool { return strings.HasPrefix(k.path, path+".") })
}

// check returns a value in the form that a resolver reads. name is the setting as the user spelt
// it. No error quotes free text, which may be a secret.
func (k key) check(name string, v any) (any, error) {
	_, isList := v.([]any)
	switch {
	case v == nil:
		return nil, nil
	case k.kind == List:
		return k.checkList(name, v)
	case k.kind == Object:
		return checkObject(name, v)
	case isList:
		return nil, fmt.Errorf("%s takes one value; to try several, move it under sweep", name)
	case k.choices != nil:
		return k.checkChoice(name, v)
	case k.kind == String:
		return checkText(name, v)
	case k.kind == Boolean:
		return checkBoolean(name, v)
	}
	return k.checkNumber(name, k.kind, v)
}

func checkObject(name string, v any) (any, error) {
	switch v.(type) {
	case map[string]any, Pairs:
		return v, nil
	}
	return nil, fmt.Errorf("%s must be keys and values", name)
}

func (k key) checkChoice(name string, v any) (any, error) {
	chosen := strings.ToLower(strings.TrimSpace(as[string](v)))
	switch {
	case slices.Contains(k.choices, chosen):
		return chosen, nil
	case k.explain != nil:
		return nil, k.explain(fmt.Sprintf("%.40v", v))
	}
	return nil, fmt.Errorf("%s is %.40q; give one of %s", name, fmt.Sprint(v), strings.Join(k.choices, ", "))
}

func checkText(name string, v any) (any, error) {
	_, isNumber := Number(v)
	_, isText := v.(string)
	if !isNumber && !isText {
		return nil, fmt.Errorf("%s must be some text", name)
	}
	text := strings.TrimSpace(fmt.Sprint(v))
	if text == "" {
		return nil, fmt.Errorf("%s is empty; give it a value, or leave it out", name)
	}
	return text, nil
}

func checkBoolean(name string, v any) (any, error) {
	if _, isBoolean := v.(bool); isBoolean {
		return v, nil
	}
	word := as[string](v)
	if word != "on" && word != "off" {
		return nil, fmt.Errorf("%s must be true or false", name)
	}
	return word == "on", nil
}

func (k key) checkNumber(name string, kind Kind, v any) (any, error) {
	const exactInAFloat = 1 << 53
	n, isNumber := Number(v)
	switch {
	case kind == Integer && (!isNumber || n != math.Trunc(n)):
		return nil, fmt.Errorf("%s must be a whole number", name)
	case !isNumber:
		return nil, fmt.Errorf("%s must be a number, with a decimal point and no unit", name)
	}
	err := check(bound{name, n, k.low, k.high})
	if math.Abs(n) >= exactInAFloat { // a seed
		return v, err
	}
	return n, err
}

func (k key) checkList(name string, v any) (any, error) {
	items, isList := v.([]any)
	_, isNumber := Number(v)
	_, isText := v.(string)
	switch {
	case isNumber && k.item != "":
		items = []any{v}
	case k.item == "" && (isNumber || isText):
		return strings.Split(strings.ReplaceAll(fmt.Sprint(v), " ", ""), ","), nil
	case !isList:
		return nil, fmt.Errorf("%s must be a list, as in [a, b]", name)
	}
	if k.item == "" {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = strings.TrimSpace(fmt.Sprint(item))
		}
		return texts, nil
	}
	values := make([]float64, len(items))
	for i, item := range items {
		if _, err := k.checkNumber("an item of "+name, k.item, item); err != nil {
			return nil, err
		}
		values[i], _ = Number(item)
	}
	return values, nil
}
