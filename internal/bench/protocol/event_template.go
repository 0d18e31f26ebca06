package protocol

import (
	"bytes"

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
	if !t.forbidden && t.texts == 1 && t.from > 0 && t.to <= len(event) && len(event) <= longest && event[t.from] == '"' && event[t.to-1] == '"' {
		t.event = append(t.event, event...)
	}
}

// match returns the event's text, if that is all that is new in it, and is not empty.
func (t *eventTemplate) match(event []byte) (text []byte, ok bool) {
	if len(t.event) == 0 {
		return nil, false
	}
	before := t.event[:t.from+1]
	after := t.event[t.to-1:]
	if len(event) <= len(before)+len(after) || !bytes.HasPrefix(event, before) || !bytes.HasSuffix(event, after) {
		return nil, false
	}
	quoted := event[t.from : len(event)-len(after)+1]
	text = quoted[1 : len(quoted)-1]
	for _, c := range text {
		if c == '"' || c == '\\' || c < ' ' {
			if !validJSON(quoted) {
				return nil, false
			}
			text = []byte(gjson.ParseBytes(quoted).Str)
			return text, len(text) > 0
		}
	}
	return text, true
}
