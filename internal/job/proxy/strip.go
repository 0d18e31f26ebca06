package proxy

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// maxHeldBytes is far above any event of usage. A longer one passes as it comes.
const maxHeldBytes = 64 << 10

// A stripper takes out of a stream of server-sent events those that it drops. It
// holds back nothing but an event that is not yet whole, which no client could use.
type stripper struct {
	drops   func(event []byte) bool
	held    []byte
	midLine bool // the line so far is not empty
	afterCR bool
	long    bool // the present event is passing as it comes
	// ended is set from the CR that ended an event, whose fate any LF after it shares.
	ended, dropped bool
}

// filter appends to out what may pass now.
func (s *stripper) filter(out, data []byte) []byte {
	start := 0
	for i, c := range data {
		if c != '\r' && c != '\n' {
			s.midLine = true
			s.afterCR = false
			s.ended = false
			continue
		}
		pairs := c == '\n' && s.afterCR
		s.afterCR = c == '\r'
		switch {
		case pairs && s.ended:
			start = i + 1
			if !s.dropped {
				out = append(out, c)
			}
			s.ended = false
		case pairs:
		case s.midLine:
			s.midLine = false
		default:
			event := data[start : i+1]
			if len(s.held) > 0 {
				event = append(s.held, event...)
			}
			s.dropped = !s.long && s.drops(event)
			if !s.dropped {
				out = append(out, event...)
			}
			start = i + 1
			s.held = s.held[:0]
			s.long = false
			s.ended = true
		}
	}
	s.held = append(s.held, data[start:]...)
	if s.long || len(s.held) > maxHeldBytes {
		out, s.long = s.flush(out), true
	}
	return out
}

// flush appends what is held, as at the end of the stream.
func (s *stripper) flush(out []byte) []byte {
	out = append(out, s.held...)
	s.held = s.held[:0]
	return out
}

func onlyUsage(event []byte) bool {
	if !bytes.Contains(event, []byte(`"usage"`)) {
		return false
	}
	var data []byte
	for _, line := range bytes.FieldsFunc(event, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		}
	}
	doc := gjson.ParseBytes(data)
	return doc.Get("usage").IsObject() && !doc.Get("choices.0").Exists() && !doc.Get("error").Exists()
}
