package stats

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/testbench"
)

func TestSummaryByHand(t *testing.T) {
	got := *Summarize([]float64{9, 2, 4, 4, 5, 4, 5, 7})
	want := Summary{Count: 8, Avg: 5, Min: 2, Max: 9, Std: 2, P50: 4.5, P75: 5.5, P90: 7.6, P95: 8.3, P99: 8.86}
	for _, p := range []*float64{&got.P90, &got.P95, &got.P99} {
		*p = math.Round(*p*1e9) / 1e9
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if s := Summarize(nil); s != nil {
		t.Errorf("nothing observed gave %+v", s)
	}
}

func TestSummaryIsOrderedAndFinite(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		s := Summarize(rapid.SliceOfN(rapid.Float64Range(0, 1e9), 1, 200).Draw(t, "values"))
		if !slices.IsSorted([]float64{s.Min, s.P50, s.P75, s.P90, s.P95, s.P99, s.Max}) || math.IsNaN(s.Std) || s.Std > s.Max-s.Min+1e-3 {
			t.Fatalf("%+v", s)
		}
	})
}

func TestMeanMarginMatchesTheStudentTable(t *testing.T) {
	// t(0.975, 4) = 2.776, and these have a variance of 2.5.
	if got, want := MeanMargin([]float64{1, 2, 3, 4, 5}), 2.776*math.Sqrt(2.5/5); math.Abs(got-want) > 1e-3 {
		t.Errorf("got %g, want %g", got, want)
	}
}
