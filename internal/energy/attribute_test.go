package energy

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/testbench"
)

func TestAttributeByHand(t *testing.T) {
	const s = time.Second
	steady := Trace{at: []time.Duration{0, 10 * s}, joules: []float64{0, 1000}, floorW: 50}
	shares, rest := Attribute(Window{0, 10 * s}, []Trace{steady}, []Window{{0, 4 * s}, {2 * s, 6 * s}, {8 * s, 10 * s}})
	for i, want := range []Share{{300, 3}, {300, 3}, {200, 2}} {
		if shares[i] != want {
			t.Errorf("request %d: got %+v, want %+v", i, shares[i], want)
		}
	}
	if want := (Estimate{200, 100, 300}); rest != want {
		t.Errorf("the pause got %+v, want %+v", rest, want)
	}
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	b := burst{2.03, 7.11}
	counter, _ := b.read(0.1, 9)
	m, err := NewTimeline(counter, nil, Traits{}).Energy(b.window())
	if err != nil {
		t.Fatal(err)
	}
	testbench.Property(t, func(t *rapid.T) {
		requests := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Window {
			from := duration(rapid.Float64Range(1, 8).Draw(t, "from"))
			return Window{from, from + duration(rapid.Float64Range(0, 3).Draw(t, "length"))}
		})).Draw(t, "requests")
		shares, rest := Attribute(b.window(), []Trace{m.Trace, m.Trace}, requests)
		sum := rest.Value
		for _, s := range shares {
			if sum += s.Joules; s.Joules < 0 {
				t.Fatalf("a share of %g J", s.Joules)
			}
		}
		if math.Abs(sum-2*m.Joules.Value) > 1e-6 || rest.Low > rest.Value || rest.High < rest.Value {
			t.Fatalf("the parts make %g of %g J, with %+v apart", sum, 2*m.Joules.Value, rest)
		}
	})
}
