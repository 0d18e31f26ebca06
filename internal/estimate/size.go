// Package estimate predicts a task's energy from recorded ones. It holds the profiles,
// the file that they are kept in, and the fit; docs/energy-profiles.md explains them.
//
// It reads no sensor. It never pools rows of different setups, and where the rows
// support no interval it gives a null figure with the reason.
package estimate

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// These bounds are beyond any real task, and keep squares and their sums finite.
const (
	MaxTokens                  = 1_000_000_000
	minMagnitude, maxMagnitude = 1e-15, 1e18
	MaxJoules                  = 1e15
)

// Size is how big a task is: a magnitude in any unit, or else its tokens. The zero
// Size is no task.
type Size struct {
	Magnitude float64 `toml:"magnitude,omitempty" json:"magnitude,omitempty"`
	Input     int     `toml:"input_tokens,omitempty" json:"input_tokens,omitempty"`
	Output    int     `toml:"output_tokens,omitempty" json:"output_tokens,omitempty"`
}

// InTokens reports whether the size is given in tokens.
func (s Size) InTokens() bool { return s.Magnitude == 0 }

// Check refuses what is the size of no task.
func (s Size) Check() error {
	switch {
	case s == Size{}:
		return errors.New("the size is 0; give a magnitude above 0, or some tokens")
	case s.InTokens() && (min(s.Input, s.Output) < 0 || max(s.Input, s.Output) > MaxTokens):
		return fmt.Errorf("%s cannot be; give counts from 0 to %d", s, MaxTokens)
	case s.InTokens():
		return nil
	case s.Input != 0 || s.Output != 0:
		return errors.New("the size has both a magnitude and tokens; give one")
	case math.IsNaN(s.Magnitude) || s.Magnitude < minMagnitude || s.Magnitude > maxMagnitude:
		return fmt.Errorf("a %s cannot be; give a number from %g to %g", s, minMagnitude, maxMagnitude)
	}
	return nil
}

func (s Size) String() string {
	if s.InTokens() {
		noun := "tokens"
		if s.Output == 1 {
			noun = "token"
		}
		return fmt.Sprintf("%d input and %d output %s", s.Input, s.Output, noun)
	}
	return fmt.Sprintf("magnitude of %.12g", s.Magnitude)
}

// total is the size as a magnitude.
func (s Size) total() Size { return Size{Magnitude: s.Magnitude + float64(s.Input+s.Output)} }

// Row is one recorded task. Its joules are above idle, so noise can make them negative.
type Row struct {
	Size
	// Joules is a pointer so that a row which lost them in an edit cannot read as 0.
	Joules *float64 `toml:"energy_j" json:"energy_j"`
}

// NewRow keeps more digits of the joules than any sensor resolves, and no more, for the file's reader.
func NewRow(s Size, joules float64) Row {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(joules, 'g', 6, 64), 64) // it was just written
	return Row{s, &rounded}
}

// Check refuses a row that a profile cannot hold.
func (r Row) Check() error {
	if r.Joules == nil || math.IsNaN(*r.Joules) || math.Abs(*r.Joules) > MaxJoules {
		return fmt.Errorf("energy_j is missing or out of range; give a number of joules up to %g", MaxJoules)
	}
	return r.Size.Check()
}
