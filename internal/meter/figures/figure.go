// Package figures has the shapes in which energy is stated: a value with its interval, and what
// devices drew and showed. A run's result is made of them, and the library needs no more of one.
package figures

import (
	"cmp"
	"encoding/json"

	"github.com/wattmark/wattmark/internal/energy"
)

// Figure is a value with its 95 % interval, or the reason that there is none.
// The zero Figure is null, so a figure that nobody filled in cannot read as 0.
type Figure struct {
	Estimate *energy.Estimate
	Reason   string
}

// Known returns the figure for an estimate.
func Known(e energy.Estimate) Figure { return Figure{Estimate: &e} }

// Null returns a missing figure.
func Null(reason string) Figure { return Figure{Reason: reason} }

// Plus adds two figures. A sum with a missing part is missing.
func (f Figure) Plus(o Figure) Figure {
	switch {
	case f.Estimate == nil:
		return f
	case o.Estimate == nil:
		return o
	}
	return Known(f.Estimate.Plus(*o.Estimate))
}

// Times scales a figure by an exact factor that is not negative.
func (f Figure) Times(k float64) Figure {
	if f.Estimate == nil {
		return f
	}
	return Known(f.Estimate.Times(k))
}

// Per divides a figure by a positive quantity.
func (f Figure) Per(n float64) Figure { return f.Times(1 / n) }

type figureJSON struct {
	Value  *float64 `json:"value"`
	Low    *float64 `json:"low,omitempty"`
	High   *float64 `json:"high,omitempty"`
	Reason string   `json:"reason,omitempty"`
}

// MarshalJSON writes {"value", "low", "high"} or {"value": null, "reason"}.
func (f Figure) MarshalJSON() ([]byte, error) {
	e := f.Estimate
	if e != nil {
		return json.Marshal(figureJSON{Value: &e.Value, Low: &e.Low, High: &e.High})
	}
	return json.Marshal(figureJSON{Reason: cmp.Or(f.Reason, "this result does not have it")})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (f *Figure) UnmarshalJSON(data []byte) error {
	var j figureJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*f = Null(j.Reason)
	if j.Value != nil && j.Low != nil && j.High != nil {
		*f = Known(energy.Estimate{Value: *j.Value, Low: *j.Low, High: *j.High})
	}
	return nil
}
