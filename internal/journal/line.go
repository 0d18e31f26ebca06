package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
)

// A segment is text: the format on its first line, then a record a line, as eight
// hex digits of CRC-32, a space, and JSON. A line stands alone, so damage to one
// costs no other.
const (
	formatName    = "wattmark.journal/"
	format        = formatName + "1"
	segmentSuffix = ".log"
)

func encode(r Record) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(make([]byte, 0, len(body)+10), "%08x %s\n", crc32.ChecksumIEEE(body), body), nil
}

func decode(line []byte) (r Record, ok bool) {
	digits, body, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
	sum, err := strconv.ParseUint(string(digits), 16, 32)
	if err != nil || uint32(sum) != crc32.ChecksumIEEE(body) {
		return r, false
	}
	return r, json.Unmarshal(body, &r) == nil
}
