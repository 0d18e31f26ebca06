package protocol

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("the server sent a message that is not Triton's; check the URL and the endpoint type")

func appendBytes(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

func appendString(message []byte, field protowire.Number, value string) []byte {
	return protowire.AppendString(protowire.AppendTag(message, field, protowire.BytesType), value)
}

func appendVarint(message []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
}

// A decoder reads protobuf messages, and remembers whether any was malformed.
type decoder struct{ err error }

// fields yields each field of a message. A number is left as its encoded bytes, so
// that varints reads a repeated one alike whether or not it was packed.
func (d *decoder) fields(message []byte) func(yield func(protowire.Number, []byte) bool) {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			field, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				d.err = errMalformed
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			value := rest[tag:length]
			rest = rest[length:]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !yield(field, value) {
				return
			}
		}
	}
}

// field returns a field that is not repeated, or nil.
func (d *decoder) field(message []byte, want protowire.Number) (found []byte) {
	for field, value := range d.fields(message) {
		if field == want {
			found = value
		}
	}
	return found
}

func (d *decoder) varints(data []byte) (numbers []int64) {
	for len(data) > 0 {
		n, length := protowire.ConsumeVarint(data)
		if length < 0 {
			d.err = errMalformed
			break
		}
		numbers = append(numbers, int64(n))
		data = data[length:]
	}
	return numbers
}

func isTrue(value []byte) bool { return len(value) > 0 && value[0] != 0 }
