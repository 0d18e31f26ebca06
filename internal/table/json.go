package table

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// This file reads JSON lines as a table, whose columns are the keys of its first lines.

// eachField gives those of an inner object as outer.inner.
func eachField(line string, each func(key string, value gjson.Result)) {
	const longestOuter = 200 // it is repeated for each inner key
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() {
			value.ForEach(func(inner, value gjson.Result) bool {
				each(key.Str[:min(len(key.Str), longestOuter)]+"."+inner.Str, value)
				return true
			})
		}
		each(key.Str, value)
		return true
	})
}

func jsonKeys(head []byte) []string {
	keys := []string{}
	seen := map[string]bool{}
	for line := range bytes.FieldsFuncSeq(head, isLineEnd) {
		eachField(string(line), func(key string, _ gjson.Result) {
			if !seen[key] && len(keys) <= maxColumns {
				keys = append(keys, key)
				seen[key] = true
			}
		})
	}
	return keys
}

func jsonRows(source io.Reader, keys []string) func() (Row, error) {
	lines := bufio.NewReader(source)
	number := 0
	columns := map[string]int{}
	for i, key := range keys {
		columns[key] = i
	}
	return func() (Row, error) {
		line, err := lines.ReadString('\n')
		number++
		row := Row{Line: number}
		// Files that were joined end to end have a mark on later lines too.
		line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
		if line == "" || err != nil && !errors.Is(err, io.EOF) {
			return row, err
		}
		if line[0] != '{' || !ValidJSON([]byte(line)) {
			if err != nil { // the file was cut short, or goes on past the part in hand
				return row, err
			}
			return row, malformedError{fmt.Errorf("line %d is not a JSON object, or is over %d deep; give a whole one on each line", number, MaxJSONDepth)}
		}
		eachField(line, func(key string, value gjson.Result) {
			switch i, known := columns[key]; {
			case value.String() == "":
			case !known:
				row.LateKeys = append(row.LateKeys, key)
			default:
				if row.Cells == nil {
					row.Cells = make([]string, len(keys))
				}
				row.Cells[i] = value.String()
			}
		})
		return row, nil
	}
}

// MaxJSONDepth is encoding/json's limit.
const MaxJSONDepth = 10_000

// ValidJSON is gjson's quick check, except where the data could nest deeply enough for
// that to overflow the stack, which no program can recover from.
func ValidJSON(data []byte) bool {
	if len(data) > MaxJSONDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > MaxJSONDepth {
		return json.Valid(data)
	}
	return gjson.ValidBytes(data)
}
