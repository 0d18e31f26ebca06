package quality

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
)

func wantEstimate(t *testing.T, got figures.Figure, value, low, high float64) {
	t.Helper()
	e := got.Estimate
	if e == nil {
		t.Fatalf("it is null: %s", got.Reason)
	}
	if math.Abs(e.Value-value)+math.Abs(e.Low-low)+math.Abs(e.High-high) > 3e-4*max(1, math.Abs(value)) {
		t.Errorf("got %+v, want %g from %g to %g", *e, value, low, high)
	}
}

func rightOf(right, questions int) Marks {
	marks := Marks{}
	for i := range questions {
		marks[fmt.Sprint(i)] = markOf(i < right)
	}
	return marks
}

// The intervals are those of SciPy's binomtest(k, n).proportion_ci(method="wilson").
func TestAShareHasWilsonsInterval(t *testing.T) {
	wantEstimate(t, rightOf(81, 263).share(), 0.3080, 0.2553, 0.3662)
	wantEstimate(t, rightOf(0, 20).share(), 0, 0, 0.1611)
	wantEstimate(t, rightOf(20, 20).share(), 1, 0.8389, 1)
}

func TestAPairedChangeHoldsTheTruth(t *testing.T) {
	const trials = 400
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		questions           int
		right, lost, gained float64
	}{{30, 0.7, 0.1, 0.05}, {100, 0.8, 0.02, 0}, {200, 0.5, 0.3, 0.3}} {
		truth := (c.gained*(1-c.right) - c.lost*c.right) / c.right
		held := 0
		for range trials {
			a, b := Marks{}, Marks{}
			for i := range c.questions {
				before := random.Float64() < c.right
				after := before && random.Float64() >= c.lost || !before && random.Float64() < c.gained
				a[fmt.Sprint(i)] = markOf(before)
				b[fmt.Sprint(i)] = markOf(after)
			}
			e := PairedChange(a, b).Estimate
			if e.Low <= truth && truth <= e.High {
				held++
			}
		}
		if held < 0.93*trials {
			t.Errorf("%+v: it held in %d of %d", c, held, trials)
		}
	}
}

func TestTheSameMarksRuleOutAFallThatTheirOwnIntervalsWouldNot(t *testing.T) {
	wantEstimate(t, PairedChange(rightOf(80, 100), rightOf(80, 100)), 0, -0.0353, 0.0353)
}
