package journalfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"math"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A segment is text: the format on its first line, then a record a line, as eight
// hex digits of CRC-32, a space, and JSON. A line stands alone, so damage to one
// costs no other.
const (
	formatName    = "wattmark.journal/"
	format        = formatName + "1"
	segmentSuffix = ".log"

	sumDigits     = 8
	readingPrefix = `{"reading":`
	requestPrefix = `{"request":`
	statePrefix   = `{"state":`
	servedPrefix  = `{"served":`
)

// appendLine encodes a record, or leaves out as it was.
func appendLine(out []byte, r journal.Record) ([]byte, error) {
	start := len(out)
	line, err := appendRecord(append(out, "00000000 "...), r)
	if err != nil {
		return out, err
	}
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(line[start+sumDigits+1:]))
	hex.Encode(line[start:], sum[:])
	return append(line, '\n'), nil
}

// appendRecord appends a record's JSON. Readings and requests are nearly all of a journal, and
// have generated code that takes a fraction of encoding/json's time.
func appendRecord(out []byte, r journal.Record) ([]byte, error) {
	var line []byte
	var ok bool
	switch {
	case r.Reading != nil:
		line, ok = appendReading(append(out, readingPrefix...), r.Reading)
	case r.Request != nil:
		line, ok = appendRequest(append(out, requestPrefix...), r.Request)
	}
	if ok {
		return append(line, '}'), nil
	}
	body, err := json.Marshal(r)
	return append(out, body...), err
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func appendText[Text ~string](out []byte, text Text) []byte {
	if !isPlain(text) {
		quoted, _ := json.Marshal(text) // any text can be encoded
		return append(out, quoted...)
	}
	out = append(out, '"')
	out = append(out, text...)
	return append(out, '"')
}

// isPlain reports whether JSON holds the text as it is.
func isPlain[Text ~string | []byte](text Text) bool {
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// bodyOf returns a line's JSON, if its checksum holds.
func bodyOf(line []byte) (body []byte, ok bool) {
	if len(line) <= sumDigits+1 {
		return nil, false
	}
	var sum [4]byte
	if _, err := hex.Decode(sum[:], line[:sumDigits]); err != nil {
		return nil, false
	}
	body = bytes.TrimRight(line[sumDigits+1:], "\r\n")
	return body, binary.BigEndian.Uint32(sum[:]) == crc32.ChecksumIEEE(body)
}

func hasPrefix(body []byte, prefix string) bool {
	return len(body) >= len(prefix) && string(body[:len(prefix)]) == prefix
}

func decodeRecord(body []byte) (r journal.Record, ok bool) {
	err := json.Unmarshal(body, &r)
	return r, err == nil
}

// decodeReading reads a body that begins with readingPrefix.
func decodeReading(body []byte) (journal.Reading, bool) {
	c := cursor{rest: body[len(readingPrefix):]}
	reading := scanReading(&c)
	if c.readAll() {
		return reading, true
	}
	record, ok := decodeRecord(body)
	if !ok || record.Reading == nil {
		return journal.Reading{}, false
	}
	return *record.Reading, true
}

// decodeRequest reads a body that begins with requestPrefix.
func decodeRequest(body []byte) (journal.Request, bool) {
	c := cursor{rest: body[len(requestPrefix):]}
	request := scanRequest(&c)
	if c.readAll() {
		return request, true
	}
	record, ok := decodeRecord(body)
	if !ok || record.Request == nil {
		return journal.Request{}, false
	}
	return *record.Request, true
}
