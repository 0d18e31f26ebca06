package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A TracePart is the requests whose timestamps lie between two, both included. A nil end is open.
type TracePart struct {
	FromMS *float64 `json:"from_ms,omitempty"`
	ToMS   *float64 `json:"to_ms,omitempty"`
}

// Keep drops the requests outside a part. An error reads on from the file's name.
func (t *Trace) Keep(part TracePart) error {
	if part == (TracePart{}) {
		return nil
	}
	if !t.Timed() {
		return errors.New("has requests with no timestamp, so no part of it can be chosen; drop the offsets")
	}
	inMS := func(e entry) float64 { return float64(e.at) / float64(time.Millisecond) }
	first := inMS(t.entries[0])
	last := inMS(t.entries[len(t.entries)-1])
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool {
		return part.FromMS != nil && inMS(e) < *part.FromMS || part.ToMS != nil && inMS(e) > *part.ToMS
	})
	if len(t.entries) == 0 {
		return fmt.Errorf("has no request between the offsets; its timestamps run from %.0f to %.0f ms", first, last)
	}
	return nil
}
