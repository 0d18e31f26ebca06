package engine

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// This file checks an engine's arguments before it is started, so that a study skips a
// cell that the engine is sure to refuse, and does not load a model for it.

// Arguments is what the user gave an engine.
type Arguments struct {
	Model            string
	Params, Sampling map[string]any
	// Streamed says that the replies are to come from its server, a token at a time.
	Streamed bool
	// Variable reads a setting from the environment, by its name without a prefix.
	Variable func(name string) string
	// Locate finds a path that may be relative to the user's file.
	Locate func(path string) string
}

// Arrange puts the arguments into the engine's own terms, or gives the first reason that it
// would refuse them. It passes any argument that it does not know.
func (e Engine) Arrange(a *Arguments) error {
	if err := checkRanges(e.Name+".engine_params", a.Params, e.ParamRanges); err != nil {
		return err
	}
	if err := checkRanges(e.Name+".sampling_params", a.Sampling, e.SamplingRanges); err != nil {
		return err
	}
	if e.Translate == nil {
		return nil
	}
	return e.Translate(a)
}

// Slots is the value of SlotsParam, or 0 if the engine is left to choose.
func (e Engine) Slots(params map[string]any) int {
	for key, value := range params {
		if !strings.EqualFold(key, e.SlotsParam) {
			continue
		}
		slots, err := strconv.Atoi(word(value))
		if err == nil && slots > 0 {
			return slots
		}
	}
	return 0
}

// A Range is the values that some arguments may have.
type Range struct {
	names     string // with spaces between them
	low, high float64
	wanted    string
}

func atLeast(low float64, names string) Range {
	return Range{names, low, math.Inf(1), fmt.Sprintf("at least %g", low)}
}

func between(low, high float64, names string) Range {
	return Range{names, low, high, fmt.Sprintf("from %g to %g", low, high)}
}

func positive(names string) Range {
	return Range{names, math.SmallestNonzeroFloat64, math.Inf(1), "above 0"}
}

func share(names string) Range {
	return Range{names, math.SmallestNonzeroFloat64, 1, "above 0, and at most 1"}
}

// A RangeError is an argument whose value is wrong whatever the others are.
type RangeError struct {
	Section, Name string
	value         float64
	wanted        string
}

func (e RangeError) Error() string {
	return fmt.Sprintf("%s.%s is %g; give a value that is %s", e.Section, e.Name, e.value, e.wanted)
}

func checkRanges(section string, arguments map[string]any, ranges []Range) error {
	for _, r := range ranges {
		for name := range strings.FieldsSeq(r.names) {
			value, given := numeric(arguments[name])
			if given && (value < r.low || value > r.high) {
				return RangeError{section, name, value, r.wanted}
			}
		}
	}
	return nil
}

func numeric(v any) (float64, bool) {
	n, err := strconv.ParseFloat(word(v), 64)
	return n, err == nil
}
