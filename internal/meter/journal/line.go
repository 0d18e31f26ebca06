package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"math"
	"strconv"
	"time"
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
	statePrefix   = `{"state":`
)

// appendLine encodes a record. Readings are nearly all of a journal, and are written
// and read by hand at a tenth of encoding/json's cost.
func appendLine(out []byte, r Record) ([]byte, error) {
	start := len(out)
	out = append(out, "00000000 "...)
	if r.Reading != nil && finite(r.Reading.Joules) && finite(r.Reading.Watts) {
		out = appendReading(out, r.Reading)
	} else if r.Request != nil && r.Request.usual() {
		out = appendRequest(out, r.Request)
	} else if body, err := json.Marshal(r); err == nil {
		out = append(out, body...)
	} else {
		return out[:start], err
	}
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(out[start+sumDigits+1:]))
	hex.Encode(out[start:], sum[:])
	return append(out, '\n'), nil
}

func finite(v *float64) bool { return v == nil || !math.IsNaN(*v) && !math.IsInf(*v, 0) }

func appendReading(out []byte, r *Reading) []byte {
	out = strconv.AppendInt(append(out, readingPrefix+`{"device":`...), int64(r.Device), 10)
	out = strconv.AppendInt(append(out, `,"since":`...), int64(r.Since), 10)
	out = strconv.AppendInt(append(out, `,"at":`...), int64(r.At), 10)
	if r.Joules != nil {
		out = strconv.AppendFloat(append(out, `,"j":`...), *r.Joules, 'g', -1, 64)
	}
	if r.Watts != nil {
		out = strconv.AppendFloat(append(out, `,"w":`...), *r.Watts, 'g', -1, 64)
	}
	return append(out, "}}"...)
}

// bodyOf returns a line's JSON, if its checksum holds.
func bodyOf(line []byte) (body []byte, ok bool) {
	if len(line) <= sumDigits+1 {
		return nil, false
	}
	var sum [4]byte
	body = bytes.TrimRight(line[sumDigits+1:], "\r\n")
	_, err := hex.Decode(sum[:], line[:sumDigits])
	return body, err == nil && binary.BigEndian.Uint32(sum[:]) == crc32.ChecksumIEEE(body)
}

func hasPrefix(body []byte, prefix string) bool {
	return len(body) >= len(prefix) && string(body[:len(prefix)]) == prefix
}

// A cursor reads a line's values in the order in which they were written.
type cursor struct {
	rest []byte
	lost bool // the line is not as expected
}

// value is what follows the key, or nil if another comes next.
func (c *cursor) value(key string) (text []byte) {
	if hasPrefix(c.rest, key) {
		end := len(key)
		for end < len(c.rest) && c.rest[end] != ',' && c.rest[end] != '}' {
			end++
		}
		text = c.rest[len(key):end]
		c.rest = c.rest[end:]
	}
	return text
}

func (c *cursor) integer(key string) int64 {
	n, err := strconv.ParseInt(string(c.value(key)), 10, 64)
	c.lost = c.lost || err != nil
	return n
}

func (c *cursor) optionalNumber(key string) *float64 {
	text := c.value(key)
	if text == nil {
		return nil
	}
	v, err := strconv.ParseFloat(string(text), 64)
	c.lost = c.lost || err != nil
	return &v
}

func (c *cursor) text(key string) string {
	quoted := c.value(key)
	if n := len(quoted); n >= 2 && quoted[0] == '"' && quoted[n-1] == '"' && plain(quoted[1:n-1]) {
		return string(quoted[1 : n-1])
	}
	c.lost = true
	return ""
}

func (c *cursor) whole() bool { return !c.lost && string(c.rest) == "}}" }

func decodeReading(body []byte) (r Reading, ok bool) {
	c := cursor{rest: body}
	r.Device = int(c.integer(readingPrefix + `{"device":`))
	r.Since = time.Duration(c.integer(`,"since":`))
	r.At = time.Duration(c.integer(`,"at":`))
	r.Joules = c.optionalNumber(`,"j":`)
	r.Watts = c.optionalNumber(`,"w":`)
	if c.whole() {
		return r, true
	}
	var record Record // a later version may have added a key
	if json.Unmarshal(body, &record) != nil || record.Reading == nil {
		return r, false
	}
	return *record.Reading, true
}
