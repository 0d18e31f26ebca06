package genaiperf

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An object is a JSON object that keeps its order.
type object []member

type member struct {
	key   string
	value any
}

// with sets a dotted path.
func (o object) with(path string, value any) object {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		return append(o, member{key, value})
	}
	i := slices.IndexFunc(o, func(m member) bool { return m.key == key })
	if i < 0 {
		return append(o, member{key, object{}.with(rest, value)})
	}
	o[i].value = o[i].value.(object).with(rest, value)
	return o
}

func (o object) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	for i, m := range o {
		if err := m.write(out, i, 0); err != nil {
			return nil, err
		}
	}
	return append(out.Bytes(), '}'), nil
}

// write adds the member at a position of an object that is depth deep, laid out as Python does.
func (m member) write(w io.Writer, position, depth int) error {
	indent := strings.Repeat("  ", depth)
	key, _ := json.Marshal(m.key) // any text can be encoded
	value, err := json.MarshalIndent(m.value, indent, "  ")
	if err == nil {
		_, err = io.WriteString(w, ","[:min(position, 1)]+"\n"+indent+string(key)+": "+string(value))
	}
	return err
}

// A float is written as Python writes one, so that it is read back as a float even when whole.
type float float64

func (f float) String() string {
	size := math.Abs(float64(f))
	if size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(float64(f), 'e', -1, 64)
	}
	written := plain(float64(f))
	if !strings.Contains(written, ".") {
		written += ".0"
	}
	return written
}

func (f float) MarshalJSON() ([]byte, error) {
	if !observed(float64(f)) {
		return []byte("null"), nil
	}
	return []byte(f.String()), nil
}

// observed tells a value from the NaN that stands for none, which arithmetic carries along.
func observed(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func orNaN[N int | float64](v *N) float64 {
	if v == nil {
		return math.NaN()
	}
	return float64(*v)
}

func plain(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
