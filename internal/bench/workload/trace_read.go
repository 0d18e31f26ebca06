package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/table"
)

const (
	entryExample = `{"timestamp": 0, "input_length": 100, "output_length": 20}`
	maxLength    = 10_000_000
	// maxMS is in the year 2223, which a duration still holds.
	maxMS = 8e12
)

// timeKeys has the keys of a request's time, each with its unit, or 0 if it names none.
func timeKeys() map[string]time.Duration {
	return map[string]time.Duration{
		"timestamp":   0,
		"timestamp_s": time.Second, "time_s": time.Second,
		"timestamp_ms": time.Millisecond, "time_ms": time.Millisecond,
	}
}

// A traceReader gathers the entries of a file.
type traceReader struct {
	Layout
	path    string
	entries []entry
	// failed counts the rows that were left out, as requests that got no reply.
	failed int

	timeKeys map[string]time.Duration
	// assumed is the timestamps that were taken for milliseconds.
	assumed table.Timestamps
	// chains has the first request of each of Bailian's conversations, by any of its others.
	chains map[string]string
	// lines counts those that have been read.
	lines int
}

func (l Layout) parseTrace(path string, text []byte) (*traceReader, error) {
	r := &traceReader{Layout: l, path: path, timeKeys: timeKeys(), chains: map[string]string{}}
	first, _ := fileio.CutLine(bytes.TrimSpace(text))
	if len(first) > 0 && !looksLikeJSON(first) {
		return r, r.readTable(text)
	}
	err := eachObject(text, func(line []byte) error {
		fields, names, err := parseObject(line)
		if fields == nil {
			return err
		}
		r.lines++
		return r.readLine(object{fields, names})
	})
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	if r.assumed.LookLikeSeconds() {
		return nil, notice.Errorf("%s: its timestamps look like seconds, and this format usually has milliseconds", path).
			Fix("say which with %s or %s", runsetting.TimeUnit.To("s"), runsetting.TimeUnit.To("ms"))
	}
	return r, nil
}

func (r *traceReader) add(e entry) error {
	if len(r.entries) == maxPrompts {
		return fmt.Errorf("the file is over the limit of %d requests; use a part of it", maxPrompts)
	}
	e.number = len(r.entries) + 1
	r.entries = append(r.entries, e)
	return nil
}

func (r *traceReader) readLine(line object) error {
	if line.get("turns").IsArray() || line.isShareGPTs() {
		return r.readConversation(line)
	}
	e, err := r.parseEntry(line)
	if err != nil {
		return err
	}
	return r.add(e)
}

func (o object) isBailians() bool {
	return o.get("chat_id").Exists() && o.get("parent_chat_id").Exists()
}

// parseEntry reads one request. Without a format, any key that is not a trace's goes into it, as in GenAI-Perf.
func (r *traceReader) parseEntry(line object) (e entry, err error) {
	unit := map[string]time.Duration{"s": time.Second, "ms": time.Millisecond}[r.TimeUnit]
	if r.Format == BailianTrace || line.isBailians() {
		unit = cmp.Or(unit, time.Second)
		e.chain = r.takeChain(line)
	}
	if slices.Contains([]string{SingleTurn, MooncakeTrace}, line.get("type").Str) {
		line.take("type")
	}
	if err := r.takeRequest(&e, line); err != nil {
		return e, err
	}
	for _, name := range line.rest() {
		if err := r.set(&e, name, gjson.ParseBytes(line.fields[name]), unit); err != nil {
			return e, err
		}
	}
	e.chain = cmp.Or(e.chain, e.session)
	return e, nil
}

// takeChain names the conversation of one of Bailian's requests, whose length includes its earlier turns.
func (r *traceReader) takeChain(line object) string {
	id := line.take("chat_id").Raw
	first := cmp.Or(r.chains[line.take("parent_chat_id").Raw], id)
	r.chains[id] = first
	line.take("turn")
	line.take("type")
	return first
}

// takeRequest takes what a line has in common with one of a prompt file.
func (r *traceReader) takeRequest(e *entry, line object) (err error) {
	var row promptRow
	isMadeUp := line.get("input_length").Exists() && !line.get("messages").Exists() // so a body or params is only a field
	if !line.hasText() && !isMadeUp {
		row, _, err = parseRequest(line)
	}
	if err == nil {
		err = row.takeAIPerfs(line)
	}
	if err == nil {
		err = row.sendExtra()
	}
	if line.get("image").Str != "" {
		row.image = line.take("image").Str
	}
	if line.get("role").Str == "user" {
		line.take("role")
	}
	if row.more.unsent != "" {
		line.take(row.more.unsent)
	}
	e.take(row, r.path)
	return err
}

func (e *entry) take(row promptRow, path string) {
	e.text = row.prompt
	e.output = row.output
	e.images = row.locateImages(path)
	e.more = row.more
}

// set takes one key of a line. unit is that of its bare times, or 0 if nothing says.
func (r *traceReader) set(e *entry, name string, value gjson.Result, unit time.Duration) (err error) {
	key := strings.ToLower(strings.TrimSpace(name))
	ownUnit, isTime := r.timeKeys[key]
	switch {
	case value.Type == gjson.Null:
	case isTime:
		unit = cmp.Or(ownUnit, unit)
		e.at, err = parseTime(name, value, cmp.Or(unit, time.Millisecond))
		e.timed = true
		if unit == 0 {
			r.assumed.Add(value.Float())
		}
	case key == "delay":
		e.pause, err = parseTime(name, value, cmp.Or(unit, time.Millisecond))
	case key == "input_length":
		e.input, err = parseLength(name, value)
	case key == "output_length":
		e.output, err = parseLength(name, value)
	case key == "session_id":
		e.session = value.Raw
	case key == "hash_ids":
		e.hashes, err = parseHashes(value)
	case key == "model" || key == "text" || key == "text_input" || key == "prompt":
		into := &e.text
		if key == "model" {
			into = &e.model
		}
		if *into != "" || value.Type != gjson.String {
			return fmt.Errorf("%q must be text in quotes, and a line may have only one of text, text_input, prompt and messages", name)
		}
		*into = value.Str
	case key == "messages":
		return errors.New("a line may have only one of text, text_input, prompt and messages; remove the others")
	case key == "stream":
		return notice.Errorf("a line cannot set %q", name).Fix("use %s", setting.Streaming)
	case r.Format != "": // AIPerf has a request's fields under extra
		e.otherKeys = append(e.otherKeys, name)
	default:
		e.more.setField(name, value)
		e.otherKeys = append(e.otherKeys, name)
	}
	return err
}

// parseNumber also takes one in quotes.
func parseNumber(name string, value gjson.Result, most float64) (float64, error) {
	var written json.Number
	_ = json.Unmarshal([]byte(value.Raw), &written) // anything else leaves it empty
	number, err := written.Float64()
	if err != nil || number < 0 || number > most {
		return 0, fmt.Errorf("%q must be a number from 0 to %.0f; correct it", name, most)
	}
	return number, nil
}

func parseLength(name string, value gjson.Result) (int, error) {
	tokens, err := parseNumber(name, value, maxLength)
	if tokens != math.Trunc(tokens) {
		return 0, fmt.Errorf("%q must be a whole number; round it", name)
	}
	return int(tokens), err
}

func parseTime(name string, value gjson.Result, unit time.Duration) (time.Duration, error) {
	number, err := parseNumber(name, value, maxMS/float64(unit.Milliseconds()))
	whole, part := math.Modf(number)
	return time.Duration(whole)*unit + time.Duration(math.Round(part*float64(unit))), err
}
