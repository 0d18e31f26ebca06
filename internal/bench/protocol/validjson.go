package protocol

import (
	"bytes"
	"encoding/json"
	"unsafe"

	"github.com/tidwall/gjson"
)

// maxJSONDepth is encoding/json's limit.
const maxJSONDepth = 10_000

// ValidJSON reports whether a body is JSON, without copying it.
func ValidJSON(body string) bool {
	return validJSON(unsafe.Slice(unsafe.StringData(body), len(body))) // which only reads
}

// validJSON is gjson's quick check, except where the data could nest deeply enough for
// that to overflow the stack, which no program can recover from.
func validJSON(data []byte) bool {
	if len(data) > maxJSONDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxJSONDepth {
		return json.Valid(data)
	}
	return gjson.ValidBytes(data)
}
