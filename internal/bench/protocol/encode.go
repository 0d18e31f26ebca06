package protocol

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// appendJSON writes what json.Marshal would. It takes the few types of the usual request itself,
// at a third of the cost, which a closed loop pays between one reply and the next request.
func appendJSON(out []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return appendQuoted(out, v)
	case bool:
		return strconv.AppendBool(out, v)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case map[string]any:
		if len(v) > 0 {
			return appendObject(out, v)
		}
	case []any:
		if len(v) > 0 {
			return appendList(out, v)
		}
	case chatMessage:
		if len(v.Images) == 0 {
			out = appendJSON(append(out, `{"content":`...), v.Content)
			out = appendQuoted(append(out, `,"role":`...), v.Role)
			return append(out, '}')
		}
	}
	return appendMarshalled(out, value)
}

func appendMarshalled(out []byte, value any) []byte {
	data, _ := json.Marshal(value) // it holds only what JSON was decoded into
	return append(out, data...)
}

func appendObject(out []byte, object map[string]any) []byte {
	names := make([]string, 0, 16)
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	before := byte('{')
	for _, name := range names {
		out = appendQuoted(append(out, before), name)
		out = appendJSON(append(out, ':'), object[name])
		before = ','
	}
	return append(out, '}')
}

func appendList(out []byte, list []any) []byte {
	before := byte('[')
	for _, value := range list {
		out = appendJSON(append(out, before), value)
		before = ','
	}
	return append(out, ']')
}

// fieldBytes is room for a request's fields other than its text.
const fieldBytes = 256

func appendQuoted(out []byte, text string) []byte {
	if !isPlain(text) {
		return appendMarshalled(out, text)
	}
	if len(text) > fieldBytes { // so that what follows does not move it
		out = slices.Grow(out, len(text)+fieldBytes)
	}
	out = append(out, '"')
	out = append(out, text...)
	return append(out, '"')
}

// isPlain reports whether json.Marshal would leave every byte of a text as it is.
func isPlain(text string) bool {
	const spaces, highBits = 0x2020202020202020, 0x8080808080808080
	// A byte has its high bit set if it is not ASCII, or once a space is taken from a control character.
	var marks uint64
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		eight := binary.LittleEndian.Uint64([]byte(rest[:8]))
		marks |= eight | (eight - spaces)
	}
	for _, c := range []byte(rest) {
		marks |= uint64(c | (c - ' '))
	}
	for _, escaped := range []byte(`"\<>&`) {
		if strings.IndexByte(text, escaped) >= 0 {
			return false
		}
	}
	return marks&highBits == 0
}
