// Package yamlfile reads a YAML file of settings within limits, and gives the line of each value. It
// knows no keys.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/wattmark/wattmark/internal/fileio"
)

// The limits on a file. Aliases count each time that they are used.
const (
	maxFileBytes = 1 << 20
	maxNodes     = 100_000
	maxDepth     = 32
	maxTextBytes = 4 << 20
)

// The errors for which the caller knows the fix.
var (
	ErrEmpty  = errors.New("is empty")
	ErrAbsent = errors.New("does not exist")
)

// Parse returns the root of a file's one document.
func Parse(path string) (*yaml.Node, error) {
	text, err := fileio.ReadText(path, maxFileBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s %w", path, ErrAbsent)
	case errors.Is(err, fileio.ErrTooLarge):
		return nil, fmt.Errorf("%s is over %d MiB, which no file of settings is; give another", path, maxFileBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read (%w); give a YAML file", path, err)
	}
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s %w", path, ErrEmpty)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, invalid(path, text, strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("%s, line %d: a second document begins; keep one in a file", path, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// invalid adds the likeliest fix to the parser's own words.
func invalid(path string, text []byte, cause string) error {
	fix := "indent with spaces, and put quotes around text that has a colon"
	switch {
	case strings.Contains(cause, "unknown anchor"): // its name may be a password that begins with a star
		return fmt.Errorf("%s uses an alias that has no anchor; put quotes around text that begins with *", path)
	case strings.Contains(cause, "max depth"):
		return fmt.Errorf("%s is over %d deep; flatten it", path, maxDepth)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		fix = "save it as UTF-8"
	case bytes.Contains(text, []byte("```")):
		fix = "remove the lines of ``` that Markdown puts around it"
	case bytes.Contains(text, []byte("\u00a0")):
		fix = "it holds no-break spaces, as text from a web page does, so replace them with plain ones"
	}
	return fmt.Errorf("%s is not valid YAML (%.200s); %s", path, cause, fix)
}

// A Walker goes through one file's nodes, and counts them.
type Walker struct {
	Path         string
	nodes, bytes int
}

// Target follows an alias.
func Target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Place is the file and line of a node.
func (r *Walker) Place(n *yaml.Node) string { return fmt.Sprintf("%s, line %d", r.Path, n.Line) }

// Enter follows an alias, and keeps to the limits.
func (r *Walker) Enter(n *yaml.Node, depth int) (*yaml.Node, error) {
	r.nodes++
	r.bytes += len(Target(n).Value)
	if r.nodes > maxNodes || r.bytes > maxTextBytes || depth > maxDepth {
		return nil, fmt.Errorf("%s: with its aliases the file holds over %d values or %d MiB, or is over %d deep; use fewer aliases", r.Place(n), maxNodes, maxTextBytes>>20, maxDepth)
	}
	return Target(n), nil
}

var (
	allDigits = regexp.MustCompile(`^\d+$`)
	// YAML takes 010 for eight, where people mean ten.
	mayBeOctal = regexp.MustCompile(`^[-+]?0+[1-7][0-7]+$`)
)

// A Pair is an entry of a map.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists a map's entries, then those that it merges in and does not have itself.
func (r *Walker) Pairs(n *yaml.Node, depth int) (all []Pair, err error) {
	n, err = r.Enter(n, depth)
	if err != nil {
		return nil, err
	}
	if n.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s: keys and values are expected here, as in key: value", r.Place(n))
	}
	lines := map[string]int{}
	var merged []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key := Target(n.Content[i])
		value := n.Content[i+1]
		r.bytes += len(key.Value)
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("%s: a list or a map stands where a key should; fill in any {{ template }}, or put quotes around the text", r.Place(key))
		case depth+strings.Count(key.Value, ".") > maxDepth:
			return nil, fmt.Errorf("%s: with the dots in its key, this is over %d deep; flatten it", r.Place(key), maxDepth)
		case n.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "" && key.Style == 0 && allDigits.MatchString(key.Value):
			return nil, fmt.Errorf("%s: a comma splits a value in two; write a number with a decimal point and no separators, and put quotes around text", r.Place(key))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case lines[key.Value] != 0:
			return nil, fmt.Errorf("%s: %.60q is already on line %d; keep one", r.Place(key), key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			all = append(all, Pair{key, value})
		}
	}
	for _, m := range merged {
		inherited, err := r.Pairs(m, depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			r.nodes++
			if lines[p.Key.Value] == 0 {
				lines[p.Key.Value] = p.Key.Line
				all = append(all, p)
			}
		}
	}
	return all, nil
}

// Value decodes a node into maps, lists and scalars.
func (r *Walker) Value(n *yaml.Node, depth int) (v any, err error) {
	n, err = r.Enter(n, depth)
	if err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.MappingNode:
		entries, err := r.Pairs(n, depth)
		values := map[string]any{}
		for i := 0; i < len(entries) && err == nil; i++ {
			values[entries[i].Key.Value], err = r.Value(entries[i].Value, depth+1)
		}
		return values, err
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = r.Value(n.Content[i], depth+1)
		}
		return items, err
	default:
		// Python's YAML takes these two for booleans. llama.cpp wants on and off as words.
		word := strings.ToLower(n.Value)
		if n.Style == 0 && (word == "yes" || word == "no") {
			return word == "yes", nil
		}
		if n.Tag == "!!timestamp" || n.Tag == "!!binary" {
			return n.Value, nil
		}
		if n.Tag == "!!int" && mayBeOctal.MatchString(n.Value) {
			return nil, fmt.Errorf("%s: a number that begins with 0 may be octal; drop the 0, or put quotes around text", r.Place(n))
		}
		err = n.Decode(&v)
		f, ok := v.(float64)
		if err != nil || ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
			return nil, fmt.Errorf("%s: this value cannot be read; write a plain number, word or boolean", r.Place(n))
		}
		return v, nil
	}
}
