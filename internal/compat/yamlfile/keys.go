package yamlfile

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Visit is told of one key's value, and of its file and line.
type Visit func(key string, value any, place string) error

// ReadKeys calls visit, in the file's order, for each of the known dotted paths that is there,
// and refuses any other key. An empty file has no keys.
func ReadKeys(path string, known []string, visit Visit) error {
	root, err := Parse(path)
	if errors.Is(err, ErrEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	r := keyReader{Walker: Walker{Path: path}, known: known, visit: visit}
	return r.section("", root, 0)
}

type keyReader struct {
	Walker
	known []string
	visit Visit
}

func (r *keyReader) section(prefix string, n *yaml.Node, depth int) error {
	if Target(n).Tag == "!!null" {
		return nil
	}
	entries, err := r.Pairs(n, depth)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := r.entry(prefix+e.Key.Value, e, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *keyReader) entry(key string, e Pair, depth int) error {
	switch {
	case slices.Contains(r.known, key):
		value, err := r.Value(e.Value, depth)
		if err != nil {
			return err
		}
		return r.visit(key, value, r.Place(e.Key))
	case slices.Contains(withSections(r.known), key):
		return r.section(key+".", e.Value, depth)
	}
	key, _, _ = strings.Cut(key[:min(len(key), 100)], ":") // a header out of place has its value there
	nearest, _ := Nearest(r.known, strings.ToLower(key))
	return fmt.Errorf("%s: %q is not a key; the nearest is %s", r.Place(e.Key), key, nearest)
}

// withSections lists each dotted key, and then the sections that it lies in.
func withSections(known []string) (paths []string) {
	for _, path := range known {
		for end := len(path); end > 0; end = strings.LastIndex(path[:end], ".") {
			paths = append(paths, path[:end])
		}
	}
	return paths
}

// Nearest is the known key or section that a path may have been meant for, and how far it is. A key
// of the same name in another section is as near as a slip.
func Nearest(known []string, path string) (nearest string, least int) {
	last := func(path string) string { return path[strings.LastIndex(path, ".")+1:] }
	path = path[:min(len(path), 200)]
	least = math.MaxInt
	for _, candidate := range withSections(known) {
		distance := min(edits(path, candidate), 4+2*edits(last(path), last(candidate)))
		if distance < least {
			nearest = candidate
			least = distance
		}
	}
	return nearest, least
}

// edits is the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j+1]+1, row[j]+1)
		}
	}
	return row[len(b)]
}
