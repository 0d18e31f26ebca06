package stats

import (
	"maps"
	"math"
	"slices"
)

const (
	// exactValues is how many different values a Sample keeps as they are.
	exactValues = 4096
	// keptBits of a mantissa place a value to within 0.05 %.
	keptBits = 10
)

// Sample summarises any number of values in bounded memory. Its percentiles are
// exact for up to 4,096 different values, and then within 0.05 %; the rest of its
// summary is always exact. The zero Sample is empty.
type Sample struct {
	counts        map[float64]int
	rounded       bool
	n             int
	mean, squares float64 // Welford's running mean and sum of squared deviations
	low, high     float64
}

// Add takes a finite value.
func (s *Sample) Add(v float64) {
	if s.n == 0 {
		s.counts = map[float64]int{}
		s.low = v
		s.high = v
	}
	s.n++
	step := v - s.mean
	s.mean += step / float64(s.n)
	s.squares += step * (v - s.mean)
	s.low = min(s.low, v)
	s.high = max(s.high, v)
	if s.rounded {
		v = round(v)
	}
	s.counts[v]++
	if !s.rounded && len(s.counts) > exactValues {
		exact := s.counts
		s.counts = map[float64]int{}
		s.rounded = true
		for value, n := range exact {
			s.counts[round(value)] += n
		}
	}
}

func round(v float64) float64 {
	const dropped = 52 - keptBits
	return math.Float64frombits((math.Float64bits(v) + 1<<(dropped-1)) >> dropped << dropped)
}

// Summary describes the values so far. It is nil for none, and for a nil Sample.
func (s *Sample) Summary() *Summary {
	if s == nil || s.n == 0 {
		return nil
	}
	values := slices.Sorted(maps.Keys(s.counts))
	return describe(s.n, s.mean, s.squares/float64(s.n), func(rank int) float64 {
		if rank == 0 {
			return s.low
		}
		if rank < s.n-1 {
			for _, v := range values {
				rank -= s.counts[v]
				if rank < 0 {
					return min(max(v, s.low), s.high)
				}
			}
		}
		return s.high
	})
}

// Thin keeps at most n, evenly from the first to the last.
func Thin[T any](all []T, n int) []T {
	if len(all) <= n {
		return all
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = all[int64(i)*int64(len(all)-1)/int64(n-1)]
	}
	return kept
}
