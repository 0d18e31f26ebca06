package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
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

func TestASampleAgreesWithAllItsValues(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		values := make([]float64, rapid.SampledFrom([]int{1, 2, 7, 4000, 9000}).Draw(t, "count"))
		var sample Sample
		for i := range values {
			values[i] = 60 + 100*r.ExpFloat64()
			sample.Add(values[i])
		}
		got, want, within := *sample.Summary(), *Summarize(values), 1e-12
		if len(values) > exactValues {
			within = 0.0005
		}
		for _, pair := range [][2]float64{{got.P50, want.P50}, {got.P75, want.P75}, {got.P90, want.P90}, {got.P99, want.P99}} {
			if math.Abs(pair[0]/pair[1]-1) > within {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		if got.Count != want.Count || got.Min != want.Min || got.Max != want.Max || math.Abs(got.Avg-want.Avg)+math.Abs(got.Std-want.Std) > 1e-8 {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
