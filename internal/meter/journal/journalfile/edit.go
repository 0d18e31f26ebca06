package journalfile

import (
	"fmt"
	"hash/crc32"
)

// EditLine gives a segment's line with its record's JSON edited, under a new checksum. whole is
// false for a line that is torn, damaged or no record.
func EditLine(line []byte, edit func(body []byte) []byte) (edited []byte, whole bool) {
	body, ok := bodyOf(line)
	if !ok || line[len(line)-1] != '\n' {
		return nil, false
	}
	body = edit(body)
	return fmt.Appendf(nil, "%0*x %s\n", sumDigits, crc32.ChecksumIEEE(body), body), true
}
