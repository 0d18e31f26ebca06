package protocol

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// A likeness is the last event of a stream, less its text. Nearly every event differs from
// the one before only there, and so says nothing new but for that text: comparing bytes
// reads it at a twentieth of the cost of parsing.
type likeness struct {
	event []byte
	// The text, with its quotes, is event[from:to].
	from, to int
	// texts counts the event's outputs. Only an event with one has a likeness.
	texts int
	// forbidden is set for an event whose text would mean something else a second time.
	forbidden bool
}

// saw notes where the event that is being parsed has a text that is output as it stands.
func (l *likeness) saw(text gjson.Result) {
	if text.Str != "" {
		l.from = text.Index
		l.to = text.Index + len(text.Raw)
	}
}

// learn takes the event that has just been parsed.
func (l *likeness) learn(event []byte) {
	const longest = 4 << 10 // each open stream holds one
	l.event = l.event[:0]
	if !l.forbidden && l.texts == 1 && l.from > 0 && l.to <= len(event) && len(event) <= longest && event[l.from] == '"' && event[l.to-1] == '"' {
		l.event = append(l.event, event...)
	}
}

// match returns the event's text, if that is all that is new in it, and is not empty.
func (l *likeness) match(event []byte) (text []byte, ok bool) {
	if len(l.event) == 0 {
		return nil, false
	}
	before := l.event[:l.from+1]
	after := l.event[l.to-1:]
	if len(event) <= len(before)+len(after) || !bytes.HasPrefix(event, before) || !bytes.HasSuffix(event, after) {
		return nil, false
	}
	quoted := event[l.from : len(event)-len(after)+1]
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
