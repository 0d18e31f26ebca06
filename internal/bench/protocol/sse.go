package protocol

import (
	"bytes"

	"github.com/wattmark/wattmark/internal/fileio"
)

// sseReader reads server-sent events as the HTML standard defines them.
type sseReader struct {
	lines   *lineReader
	data    []byte
	started bool
}

func (s *sseReader) next() (event, error) {
	s.data = s.data[:0]
	isError := false
	isPing := false
	for {
		line, err := s.lines.next()
		if err != nil {
			return event{}, err // an event without its blank line is dropped
		}
		if !s.started {
			s.started = true
			line = fileio.TrimMark(line)
		}
		if len(line) == 0 {
			if len(s.data) > 0 && !isPing {
				return event{s.data[:len(s.data)-1], isError}, nil
			}
			s.data = s.data[:0]
			isError = false
			isPing = false
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			isError, isPing = string(value) == "error", string(value) == "ping" // whose data need not be JSON
		case "error": // not in the standard; some llama.cpp versions fail a stream so
			isError = true
			isPing = false
			fallthrough
		case "data":
			s.data = append(append(s.data, value...), '\n')
			if len(s.data) > maxEventBytes {
				return event{}, errEventTooLong
			}
		}
	}
}

// appendRepeats takes the events that have already come, for as long as they fit the template and
// have the usual framing, and appends their texts. That spares splitting them into lines and fields.
func (s *sseReader) appendRepeats(texts []byte, template *eventTemplate) (_ []byte, events int) {
	const opening, closing = "data: ", "\n\n"
	for unread := s.lines.unread(); hasPrefix(unread, opening); unread = s.lines.unread() {
		text, rest, fits := template.cut(unread[len(opening):])
		if !fits || !hasPrefix(rest, closing) {
			break
		}
		texts = append(texts, text...)
		events++
		s.lines.skip(len(unread) - len(rest) + len(closing))
	}
	return texts, events
}

// hasPrefix compiles to a few instructions for a short constant.
func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}
