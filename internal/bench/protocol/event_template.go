package protocol

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
)

// An eventTemplate is the last event of a stream, with a gap where its text was. Nearly every
// event differs from the one before only in its text, and comparing bytes with the template
// reads such an event at a twentieth of the cost of parsing it.
type eventTemplate struct {
	event []byte
	// The text, with its quotes, is event[from:to].
	from, to int
	// texts counts the event's outputs. Only an event with exactly one makes a template.
	texts int
	// forbidden is set for an event whose text would mean something else a second time.
	forbidden bool
	text      []byte // room for a text that had escapes
}

// markText notes where the event that is being parsed has a text that is output as it stands.
func (t *eventTemplate) markText(text gjson.Result) {
	if text.Str != "" {
		t.from = text.Index
		t.to = text.Index + len(text.Raw)
	}
}

// learn takes the event that has just been parsed.
func (t *eventTemplate) learn(event []byte) {
	const longest = 4 << 10 // each open stream holds one
	t.event = t.event[:0]
	if t.forbidden || t.texts != 1 || t.from <= 0 || t.to > len(event) || len(event) > longest {
		return
	}
	// An event of several lines is not on the wire as it is here.
	if event[t.from] == '"' && event[t.to-1] == '"' && lineBreak(event) < 0 {
		t.event = append(t.event, event...)
	}
}

// match returns the event's text, if that is all that is new in it, and is not empty.
func (t *eventTemplate) match(event []byte) (text []byte, ok bool) {
	text, rest, ok := t.cut(event)
	return text, ok && len(rest) == 0
}

// cut is match for data that goes on after the event. text is valid until the next call.
func (t *eventTemplate) cut(data []byte) (text, rest []byte, ok bool) {
	if len(t.event) == 0 {
		return nil, nil, false
	}
	rest, ok = bytes.CutPrefix(data, t.event[:t.from])
	if !ok {
		return nil, nil, false
	}
	text, rest = t.cutString(rest)
	if len(text) == 0 {
		return nil, nil, false
	}
	rest, ok = bytes.CutPrefix(rest, t.event[t.to:])
	return text, rest, ok
}

// cutString reads the JSON string that data begins with. text is empty if there is none.
func (t *eventTemplate) cutString(data []byte) (text, rest []byte) {
	if len(data) == 0 || data[0] != '"' {
		return nil, nil
	}
	escaped := false
	for i := 1; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"' && escaped:
			return t.unescape(data[:i+1]), data[i+1:]
		case c == '"':
			return data[1:i], data[i+1:]
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			return nil, nil
		}
	}
	return nil, nil
}

// unescape gives a quoted string's text, or nil if it is not valid. The escapes that prose and
// code are full of cost no allocation.
func (t *eventTemplate) unescape(quoted []byte) []byte {
	const letters, meanings = `nt"\`, "\n\t\"\\"
	t.text = t.text[:0]
	for i := 1; i < len(quoted)-1; i++ {
		c := quoted[i]
		if c == '\\' {
			i++
			known := strings.IndexByte(letters, quoted[i])
			if known < 0 {
				return parseString(quoted)
			}
			c = meanings[known]
		}
		t.text = append(t.text, c)
	}
	return t.text
}

func parseString(quoted []byte) []byte {
	if !validJSON(quoted) {
		return nil
	}
	return []byte(gjson.ParseBytes(quoted).Str)
}
