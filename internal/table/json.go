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

	"github.com/wattmark/wattmark/internal/fileio"
)

// This file reads JSON lines as a table, whose columns are the keys of its first lines.

// eachField gives those of an inner object as outer.inner, to the depth of metrics.latency.value.
func eachField(line string, each func(key string, value gjson.Result)) {
	const levels = 3
	eachFieldOf(gjson.Parse(line), "", levels, each)
}

func eachFieldOf(object gjson.Result, prefix string, levels int, each func(key string, value gjson.Result)) {
	const longestOuter = 200 // it is repeated for each inner key
	object.ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() && levels > 1 {
			eachFieldOf(value, prefix+key.Str[:min(len(key.Str), longestOuter)]+".", levels-1, each)
		}
		each(prefix+key.Str, value)
		return true
	})
}

func jsonKeys(head []byte) []string {
	keys := []string{}
	seen := map[string]bool{}
	for line := range bytes.FieldsFuncSeq(head, isLineEnd) {
		eachField(string(line), func(key string, _ gjson.Result) {
			if !seen[key] && len(keys) <= numberLimits.columns {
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
		line = strings.TrimSpace(fileio.TrimMark(line))
		if line == "" || err != nil && !errors.Is(err, io.EOF) {
			return row, err
		}
		if line[0] != '{' || !json.Valid([]byte(line)) {
			if err != nil { // the file was cut short, or goes on past the part in hand
				return row, err
			}
			return row, malformedError{fmt.Errorf("line %d is not a JSON object, or is over 10000 deep; give a whole one on each line", number)}
		}
		eachField(line, func(key string, value gjson.Result) {
			i, known := columns[key]
			switch {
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
