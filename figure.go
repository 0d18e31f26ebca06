package wattmark

import (
	"errors"
	"fmt"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Basis says what a figure rests on.
type Basis string

// The bases.
const (
	Measured  Basis = Basis(sensor.Measured)   // a hardware sensor
	Modelled  Basis = Basis(sensor.Modelled)   // a model, such as a profile's fit
	Simulated Basis = Basis(sensor.Simulated)  // a simulator; it describes no real hardware
	Unstated  Basis = Basis(estimate.Unstated) // a table whose joules were taken as given
)

// Figure is a value with its 95 % interval. The interval leaves out the sensor's own
// calibration error.
type Figure struct {
	Value, Low, High float64
	Basis            Basis
}

// Warning is something to know before quoting a figure. Code is stable, and Message is not.
type Warning struct{ Code, Message string }

// ErrNoFigure is wrapped, with the reason, by the error of a figure that the readings or
// the recorded rows do not support.
var ErrNoFigure = errors.New("there is no figure")

// NoFigureError is the error that wraps [ErrNoFigure]. The [Measurement] or [Estimate] that comes
// with it has all but its figures, so its warnings can still be read.
type NoFigureError struct{ Reason string }

func (e *NoFigureError) Error() string { return fmt.Sprintf("%v: %s", ErrNoFigure, e.Reason) }

// Unwrap returns [ErrNoFigure].
func (e *NoFigureError) Unwrap() error { return ErrNoFigure }

func figure(f figures.Figure, basis sensor.Basis) (Figure, error) {
	if f.Estimate == nil {
		return Figure{}, &NoFigureError{Reason: f.Reason}
	}
	return Figure{f.Estimate.Value, f.Estimate.Low, f.Estimate.High, Basis(basis)}, nil
}

func warnings(from notice.List) (to []Warning) {
	for _, w := range from {
		to = append(to, Warning{Code: string(w.Code), Message: w.Message})
	}
	return to
}
