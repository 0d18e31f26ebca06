package estimate

import "github.com/wattmark/wattmark/internal/stats"

// A vector has a number for each term.
type vector = stats.Vector

// A family is the terms that energy may be a sum of. Each of its forms is the first so
// many of them, from simplest up to all.
type family struct {
	names    []string
	simplest int
	linear   int // how many of the terms are
	terms    func(Size) vector
}

// familyOf lists output first because, where the rows cannot tell terms apart, the
// earliest takes the weight, and decoding costs the most.
func familyOf(s Size) family {
	if s.InTokens() {
		return family{
			names:    []string{"output", "input", "constant", "input*output", "output^2", "input^2"},
			simplest: 2, linear: 3,
			terms: func(s Size) vector {
				i := float64(s.Input)
				o := float64(s.Output)
				return vector{o, i, 1, i * o, o * o, i * i}
			},
		}
	}
	return family{
		names:    []string{"magnitude", "constant", "magnitude^2"},
		simplest: 1, linear: 2,
		terms: func(s Size) vector { return vector{s.Magnitude, 1, s.Magnitude * s.Magnitude} },
	}
}
