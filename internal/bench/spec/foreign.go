package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ReadKeys reads another program's YAML file under the same limits. It calls visit, in
// the file's order, for each of the known dotted paths that is there, and refuses any
// other key. An empty file has no keys.
func ReadKeys(path string, known []string, visit func(key string, s Setting) error) error {
	root, err := parse(path)
	if errors.Is(err, errEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	paths := withSections(known)
	r := &walker{path: path}
	var walk func(prefix string, n *yaml.Node, depth int) error
	walk = func(prefix string, n *yaml.Node, depth int) error {
		if target(n).Tag == "!!null" {
			return nil
		}
		entries, err := r.pairs(n, depth)
		for i := 0; i < len(entries) && err == nil; i++ {
			key, place := prefix+entries[i].key.Value, r.place(entries[i].key)
			switch {
			case slices.Contains(known, key):
				var v any
				v, err = r.value(entries[i].value, depth+1)
				if err == nil {
					err = visit(key, Setting{Value: v, Place: place})
				}
			case slices.Contains(paths, key):
				err = walk(key+".", entries[i].value, depth+1)
			default:
				key, _, _ = strings.Cut(key[:min(len(key), 100)], ":") // a header out of place has its value there
				nearest, _ := nearestOf(paths, strings.ToLower(key))
				err = fmt.Errorf("%s: %q is not a key; the nearest is %s", place, key, nearest)
			}
		}
		return err
	}
	return walk("", root, 0)
}
