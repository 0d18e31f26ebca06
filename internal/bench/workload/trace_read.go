package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

const (
	entryExample = `{"timestamp": 0, "input_length": 100, "output_length": 20}`
	maxLength    = 10_000_000
	// maxMS is in the year 2223, which a duration still holds.
	maxMS = 8e12
)

func parseEntries(path string, text []byte) (entries []entry, err error) {
	first, _ := fileio.CutLine(bytes.TrimSpace(text))
	if len(first) > 0 && !looksLikeJSON(first) {
		return parseTraceTable(path, text)
	}
	err = eachLine(text, func(line []byte) error {
		fields, names, err := parseObject(line)
		if fields == nil {
			return err
		}
		var e entry
		for _, name := range names {
			if err := e.set(name, fields[name]); err != nil {
				return err
			}
		}
		entries, err = addEntry(entries, e)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return entries, nil
}

// set takes one key of a line. Any that is not a trace's goes into the request, as in GenAI-Perf.
func (e *entry) set(name string, raw json.RawMessage) (err error) {
	number := func(most float64) float64 {
		var n json.Number // which may be in quotes
		_ = json.Unmarshal(raw, &n)
		v, bad := n.Float64()
		if bad != nil || v < 0 || v > most {
			err = fmt.Errorf("%q must be a number from 0 to %.0f; times are in milliseconds", name, most)
		}
		return v
	}
	length := func() int {
		v := number(maxLength)
		if v != math.Trunc(v) {
			err = fmt.Errorf("%q must be a whole number; round it", name)
		}
		return int(v)
	}
	milliseconds := func() time.Duration {
		whole, part := math.Modf(number(maxMS))
		return time.Duration(whole)*time.Millisecond + time.Duration(math.Round(part*1e6))
	}
	key := strings.ToLower(strings.TrimSpace(name))
	switch {
	case string(raw) == "null":
	case key == "timestamp":
		e.at = milliseconds()
		e.timed = true
	case key == "delay":
		e.pause = milliseconds()
	case key == "input_length":
		e.input = length()
	case key == "output_length":
		e.output = length()
	case key == "session_id":
		e.session = string(raw)
	case key == "hash_ids":
		e.hashes, err = parseHashes(raw)
		if err != nil {
			return fmt.Errorf("%q must be a list of whole numbers", name)
		}
	case key == "model" || key == "text" || key == "text_input" || key == "prompt":
		into := &e.text
		if key == "model" {
			into = &e.model
		}
		if *into != "" || json.Unmarshal(raw, into) != nil {
			return fmt.Errorf("%q must be text in quotes, and a line may have only one of text, text_input and prompt", name)
		}
	case key == "stream" || key == "messages":
		return notice.Errorf("a line cannot set %q", name).Fix("use %s, and give turns as lines with one session_id", setting.Streaming)
	default:
		var v any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		err = decoder.Decode(&v)
		if e.extra == nil {
			e.extra = map[string]any{}
		}
		e.extra[name] = v
	}
	return err
}

// parseHashes also takes them in quotes, or with the ".0" that a data frame gives.
func parseHashes(raw json.RawMessage) ([]int, error) {
	var written []json.Number
	err := json.Unmarshal(raw, &written)
	hashes := make([]int, len(written))
	for i := 0; i < len(written) && err == nil; i++ {
		hashes[i], err = strconv.Atoi(strings.TrimSuffix(written[i].String(), ".0"))
	}
	return hashes, err
}
