package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An object is a line of JSON, whose keys are found in any letter case. names is sorted.
type object struct {
	fields map[string]json.RawMessage
	names  []string
}

// get takes a null for no value.
func (o object) get(key string) gjson.Result {
	i := columnOf(o.names, key)
	if i < 0 || string(o.fields[o.names[i]]) == "null" {
		return gjson.Result{}
	}
	return gjson.ParseBytes(o.fields[o.names[i]])
}

// take is get, and leaves the key out of the rest.
func (o object) take(key string) gjson.Result {
	value := o.get(key)
	i := columnOf(o.names, key)
	if i >= 0 {
		delete(o.fields, o.names[i])
	}
	return value
}

// rest is the names that have not been taken.
func (o object) rest() (names []string) {
	for _, name := range o.names {
		if o.fields[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

// objectOf takes one that lies within a line.
func objectOf(value gjson.Result) object {
	fields := map[string]json.RawMessage{}
	for key, field := range value.ForEach {
		fields[key.Str] = json.RawMessage(field.Raw)
	}
	return object{fields, slices.Sorted(maps.Keys(fields))}
}

// hasText reports whether it has a prompt as plain text.
func (o object) hasText() bool {
	return slices.ContainsFunc(promptKeys(), func(key string) bool { return strings.TrimSpace(o.get(key).Str) != "" })
}

// eachObject gives the lines of JSONL, or the items of a file that is one JSON array.
func eachObject(data []byte, each func(text []byte) error) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		return eachLine(data, each)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	place := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	_, err := decoder.Token()
	var item json.RawMessage
	number := 1
	for ; err == nil && decoder.More(); number++ {
		err = decoder.Decode(&item)
		if err != nil {
			break
		}
		if err := each(item); err != nil {
			return fmt.Errorf("line %d, item %d: %w", place(decoder.InputOffset()-int64(len(item))), number, err)
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("line %d, item %d: the array is not valid JSON from here (%w); mend it, or download the file again", place(decoder.InputOffset()), number, err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return fmt.Errorf("line %d: more follows the end of the array; give one array, or one object on each line, such as {\"messages\": […]}", place(decoder.InputOffset()))
	}
	return nil
}
