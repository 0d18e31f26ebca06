package protocol

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// This file turns values into Triton's raw tensors and back: elements in row order,
// little-endian, each string after its length.

// encode gives a value, or a list of them, the input's type and shape.
func (s tensorSpec) encode(value any) (shape []int64, raw []byte, ok bool) {
	elements := flatten(value)
	for _, e := range elements {
		raw, ok = s.appendElement(raw, e)
		if !ok {
			return nil, nil, false
		}
	}
	// The innermost free size takes what the fixed ones leave, and the batch is of one.
	shape = slices.Clone(s.shape)
	left := int64(len(elements))
	if len(shape) > 1 && shape[0] < 0 {
		shape[0] = 1
	}
	for _, size := range shape {
		if size > 0 {
			if left%size != 0 {
				return nil, nil, false
			}
			left /= size
		}
	}
	for i, size := range slices.Backward(shape) {
		if size < 0 {
			shape[i], left = left, 1
		}
	}
	return shape, raw, left == 1
}

func flatten(value any) (elements []any) {
	list, ok := value.([]any)
	if !ok {
		return []any{value}
	}
	for _, v := range list {
		elements = append(elements, flatten(v)...)
	}
	return elements
}

func (s tensorSpec) appendElement(raw []byte, value any) ([]byte, bool) {
	text, isText := value.(string)
	if !isText {
		text = string(encode(value))
	}
	var (
		word uint64
		err  error
	)
	kind, bits := elementOf(s.datatype)
	switch {
	case kind == "BYTES":
		return append(binary.LittleEndian.AppendUint32(raw, uint32(len(text))), text...), true
	case kind == "BOOL":
		yes, err := strconv.ParseBool(text)
		if yes {
			return append(raw, 1), true
		}
		return append(raw, 0), err == nil
	case kind == "UINT" && bits > 0:
		word, err = strconv.ParseUint(text, 10, bits)
	case kind == "INT" && bits > 0:
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		word = uint64(n)
	case kind == "FP" && bits >= 32:
		var x float64
		x, err = strconv.ParseFloat(text, bits)
		word = math.Float64bits(x)
		if bits == 32 {
			word = uint64(math.Float32bits(float32(x)))
		}
	default:
		return nil, false
	}
	return binary.LittleEndian.AppendUint64(raw, word)[:len(raw)+bits/8], err == nil
}

// elementOf splits a datatype such as INT32. bits is 0 if it has no usual width.
func elementOf(datatype string) (kind string, bits int) {
	kind = strings.TrimRight(datatype, "0123456789")
	width := datatype[len(kind):]
	switch width {
	case "8", "16", "32", "64":
		bits, _ = strconv.Atoi(width)
	}
	return kind, bits
}

func (s tensorSpec) String() string { return fmt.Sprint(s.datatype, " of shape ", s.shape) }

// eachElement visits the strings or whole numbers of a raw tensor.
func eachElement(datatype string, raw []byte, visit func(gjson.Result) error) error {
	const lengthBytes = 4
	kind, bits := elementOf(datatype)
	for len(raw) > 0 {
		var element gjson.Result
		switch {
		case kind == "BYTES" && len(raw) >= lengthBytes && uint64(binary.LittleEndian.Uint32(raw)) <= uint64(len(raw)-lengthBytes):
			end := lengthBytes + int(binary.LittleEndian.Uint32(raw))
			element = gjson.Result{Type: gjson.String, Str: string(raw[lengthBytes:end])}
			raw = raw[end:]
		case (kind == "INT" || kind == "UINT") && bits > 0 && len(raw) >= bits/8:
			var word [8]byte
			raw = raw[copy(word[:bits/8], raw):]
			element = number(float64(binary.LittleEndian.Uint64(word[:])))
		default:
			return errMalformed
		}
		if err := visit(element); err != nil {
			return err
		}
	}
	return nil
}
