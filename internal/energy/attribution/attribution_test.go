package attribution

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

var errUntimed = errors.New("untimed")

// drawingOf samples a power, whose steps must fall on whole centiseconds.
func drawingOf(length time.Duration, idleW float64, watts func(at time.Duration) float64) Drawing {
	const step = 10 * time.Millisecond
	times := []time.Duration{0}
	joules := []float64{0}
	for at := time.Duration(0); at < length; at += step {
		times = append(times, at+step)
		joules = append(joules, joules[len(joules)-1]+watts(at)*step.Seconds())
	}
	trace := energy.NewTrace(times, joules, idleW)
	return Drawing{Window: energy.Window{To: length}, Traces: []energy.Trace{trace}, Blur: energy.BlurOf(0), IdleW: idleW}
}

func TestEqualSharesByHand(t *testing.T) {
	const s = time.Second
	// The sensor shows the load of 0 to 6 s and 8 to 10 s a tenth of a second late.
	d := drawingOf(10*s, 50, func(at time.Duration) float64 {
		if at >= 6*s+s/10 && at < 8*s+s/10 {
			return 50
		}
		return 100
	})
	split := Of(d, []Flight{{Window: energy.Window{From: 0, To: 4 * s}}, {Window: energy.Window{From: 2 * s, To: 6 * s}}, {Window: energy.Window{From: 8 * s, To: 10 * s}}}, errUntimed)
	for i, want := range []Share{{Joules: 300, Seconds: 3}, {Joules: 305, Seconds: 3}, {Joules: 195, Seconds: 2}} {
		if got := split.Shares[i]; math.Abs(got.Joules-want.Joules) > 1e-6 || math.Abs(got.Seconds-want.Seconds) > 1e-9 {
			t.Errorf("request %d: got %+v, want %+v", i, got, want)
		}
	}
	if math.Abs(split.Rest.Value-100) > 1e-6 || !errors.Is(split.NoPhases, errUntimed) {
		t.Errorf("got %+v, %v", split.Rest, split.NoPhases)
	}
}

// randomFlights begin apart by the gap on average, at whole centiseconds.
func randomFlights(count int, gap time.Duration) []Flight {
	r, flights := rand.New(rand.NewPCG(1, 2)), make([]Flight, count)
	draw := func(most time.Duration) time.Duration { return time.Duration(r.Int64N(int64(most))) }
	var at time.Duration
	for i := range flights {
		from := at.Round(10 * time.Millisecond)
		first := from + (10*time.Millisecond + draw(600*time.Millisecond)).Round(10*time.Millisecond)
		flights[i], at = Flight{energy.Window{From: from, To: first + draw(3*time.Second).Round(10*time.Millisecond)}, first, float32(r.IntN(1000)), 0}, at+draw(2*gap)
	}
	return flights
}

func TestWhatEachPhaseAddsIsLearnt(t *testing.T) {
	const idleW, commonW, prefillW, decodeW = 60, 100, 80, 10
	flights := randomFlights(100, 400*time.Millisecond)
	want, prefillJ := make([]float64, len(flights)), 0.0
	d := drawingOf(50*time.Second, idleW, func(at time.Duration) float64 {
		own := map[int]float64{}
		for i, f := range flights {
			if at >= f.From && at < f.To {
				own[i] = map[bool]float64{true: prefillW, false: decodeW}[at < f.First]
			}
		}
		watts := idleW + commonW*float64(min(len(own), 1))
		for i, w := range own {
			joules := (w + (idleW+commonW)/float64(len(own))) / 100
			want[i] += joules
			watts += w
			if w == prefillW {
				prefillJ += joules
			}
		}
		return watts
	})
	split := Of(d, flights, nil)
	for i, s := range split.Shares {
		if math.Abs(s.Joules/want[i]-1) > 1e-6 {
			t.Errorf("request %d got %g J, want %g", i, s.Joules, want[i])
		}
	}
	if split.NoPhases != nil || math.Abs(split.Prefill.Value/prefillJ-1) > 1e-6 {
		t.Errorf("got %+v for %g J: %v", split.Prefill, prefillJ, split.NoPhases)
	}
}

func TestPhasesThatCannotBeToldApartAreNot(t *testing.T) {
	// Each cell holds the same mix, so any split of the power between the phases fits.
	const each = 50 * time.Millisecond
	var flights []Flight
	for at := time.Duration(0); at < 18*time.Second; at += each {
		flights = append(flights, Flight{energy.Window{From: at, To: at + each}, at + each/5, 100, 0})
	}
	steady := func(time.Duration) float64 { return 300 }
	for length, want := range map[time.Duration]string{18 * time.Second: "never changes", 2 * time.Second: "too few steps"} {
		split := Of(drawingOf(length, 60, steady), flights[:length/each], nil)
		if split.NoPhases == nil || !strings.Contains(split.NoPhases.Error(), want) || math.Abs(split.Shares[7].Joules-15) > 1e-6 {
			t.Errorf("over %s, got %+v and %v", length, split.Shares[7], split.NoPhases)
		}
	}
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	fitted := 0
	testbench.Property(t, func(t *rapid.T) {
		moment := func(name string, low, high float64) time.Duration {
			return energy.Duration(rapid.Float64Range(low, high).Draw(t, name))
		}
		flights := randomFlights(rapid.IntRange(0, 60).Draw(t, "usual"), 300*time.Millisecond)
		for range rapid.IntRange(0, 20).Draw(t, "odd") {
			from := moment("from", -2, 22)
			flights = append(flights, Flight{energy.Window{From: from, To: from + moment("length", -0.1, 3)}, from + moment("first", -1, 4), rapid.Float32Range(0, 1e5).Draw(t, "input"), rapid.Float32Range(0, 500).Draw(t, "output")})
		}
		noise, idleW := rapid.Float64Range(0, 300).Draw(t, "noise"), rapid.Float64Range(0, 200).Draw(t, "idle")
		d := drawingOf(20*time.Second, 0, func(at time.Duration) float64 {
			watts := 80 + noise*math.Abs(math.Sin(3*at.Seconds()))
			for _, f := range flights {
				if at >= f.From && at < f.First {
					watts += 50
				}
			}
			return watts
		})
		d.IdleW, d.Traces = idleW, append(d.Traces, d.Traces[0])
		split := Of(d, flights, nil)
		if split.NoPhases == nil {
			fitted++
		}
		sum, whole := split.Rest.Value, energy.Drawn(d.Traces, d.Window)
		for _, s := range split.Shares {
			sum += s.Joules
			if s.PrefillJ < 0 || s.Joules < s.PrefillJ {
				t.Fatalf("a share of %+v", s)
			}
		}
		if rest := split.Rest; math.Abs(sum/whole-1) > 1e-9 || rest.Low > rest.Value || rest.High < rest.Value {
			t.Fatalf("the parts make %g of %g J, with %+v apart", sum, whole, rest)
		}
	})
	if fitted == 0 {
		t.Error("no case told the phases apart")
	}
}

func BenchmarkAttributingAMillion(b *testing.B) {
	count := testbench.Size(1_000_000, 50_000)
	flights := randomFlights(count, 4*time.Millisecond)
	length := time.Duration(count)*4*time.Millisecond + 100*time.Second
	prefilling := make([]float64, length/(10*time.Millisecond))
	for _, f := range flights {
		for at := f.From; at < f.First; at += 10 * time.Millisecond {
			prefilling[at/(10*time.Millisecond)]++
		}
	}
	d := drawingOf(length, 60, func(at time.Duration) float64 { return 200 + 3*prefilling[at/(10*time.Millisecond)] })
	for b.Loop() {
		began := time.Now()
		split := Of(d, flights, nil)
		testbench.Under(b, time.Since(began).Seconds(), 10, "s")
		if split.NoPhases != nil {
			b.Error(split.NoPhases)
		}
	}
}
