package bridge

import (
	"errors"

	"github.com/wattmark/wattmark"
)

// This file has the library's values as they are sent.

// A figure has a value and an interval, or else a reason.
type figure struct {
	Value  *float64 `json:"value"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	Reason string   `json:"reason,omitempty"`
}

func known(f wattmark.Figure) figure { return figure{Value: &f.Value, Low: &f.Low, High: &f.High} }

// figureOf takes the lack of a figure for an answer, as what comes with it is still of use. It
// passes on any other error.
func figureOf(f wattmark.Figure, err error) (figure, error) {
	if none, ok := errors.AsType[*wattmark.NoFigureError](err); ok {
		return figure{Reason: none.Reason}, nil
	}
	return known(f), err
}

type warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func warningsOf(from []wattmark.Warning) []warning {
	to := []warning{}
	for _, w := range from {
		to = append(to, warning(w))
	}
	return to
}

// size is a task's, in tokens or as a magnitude.
type size struct {
	Magnitude *float64 `json:"magnitude"`
	Input     int      `json:"input_tokens"`
	Output    int      `json:"output_tokens"`
}

func (s size) value() wattmark.Size {
	if s.Magnitude != nil {
		return wattmark.Magnitude(*s.Magnitude)
	}
	return wattmark.Tokens(s.Input, s.Output)
}

// An object is a call's result.
type object = map[string]any
