package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// The conditions are Karush, Kuhn and Tucker's, which only the optimum meets.
func TestTheSolutionIsTheBestNonNegativeOne(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 2))
		var s Squares
		for range rapid.IntRange(1, 20).Draw(t, "rows") {
			s.Add(Vector{r.Float64(), r.Float64(), 1, r.NormFloat64(), r.Float64(), r.Float64()}, r.NormFloat64()+1, r.Float64()+0.1)
		}
		c := s.NonNegative(MaxTerms)
		for i := range c {
			if slope := s.xy[i] - s.xx[i].Dot(c); c[i] < 0 || slope > 1e-4 || c[i] > 0 && slope < -1e-4 {
				t.Fatalf("term %d is %g, and the error falls along it by %g", i, c[i], slope)
			}
		}
	})
}

func TestLeverageIsVastOnlyForWhatIsUnsettled(t *testing.T) {
	var s Squares
	for range 4 {
		s.Add(Vector{1, 1}, 0, 1)
	}
	if sum, difference := s.Leverage(Vector{1, 1}), s.Leverage(Vector{1, -1}); math.Abs(sum-0.25) > 1e-6 || difference < 1e9 {
		t.Errorf("got %g for the sum of two equal terms, and %g for their difference", sum, difference)
	}
}
