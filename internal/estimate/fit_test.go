package estimate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func mustFit(t interface{ Fatal(...any) }, rows []Row) *model {
	m, err := fit(rows)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func logUniform(r *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

func someTokens(r *rand.Rand) Size {
	return Size{Input: int(logUniform(r, 16, 2000)), Output: int(logUniform(r, 8, 500))}
}

func someMagnitude(r *rand.Rand) Size { return Size{Magnitude: logUniform(r, 10, 1000)} }

// A world draws tasks whose true energy is known.
type world struct {
	name   string
	size   func(*rand.Rand) Size
	joules func(Size, *rand.Rand) float64
	linear bool
}

func (w world) rows(r *rand.Rand, n int) (rows []Row) {
	for range n {
		s := w.size(r)
		rows = append(rows, Row{s, new(w.joules(s, r))})
	}
	return rows
}

func linearTokens(s Size) float64 { return 2 + 0.02*float64(s.Input) + 0.4*float64(s.Output) }

func worlds() []world {
	relative := func(r *rand.Rand) float64 { return 1 + 0.05*r.NormFloat64() }
	return []world{
		{"linear magnitude", someMagnitude, func(s Size, r *rand.Rand) float64 { return (5 + 0.3*s.Magnitude) * relative(r) }, true},
		{"linear tokens", someTokens, func(s Size, r *rand.Rand) float64 { return linearTokens(s) * relative(r) }, true},
		{"small tasks in idle noise", someTokens, func(s Size, r *rand.Rand) float64 { return linearTokens(s) + 3*r.NormFloat64() }, true},
		{"spikes", someTokens, func(s Size, r *rand.Rand) float64 {
			return linearTokens(s) * (relative(r) + float64(r.IntN(30)/29))
		}, true},
		{"one size", func(*rand.Rand) Size { return Size{Magnitude: 100} }, func(_ Size, r *rand.Rand) float64 { return 40 * relative(r) }, true},
		{"attention", someTokens, func(s Size, r *rand.Rand) float64 {
			return (linearTokens(s) + 1e-3*float64(s.Output*(s.Input+s.Output/2))) * relative(r)
		}, false},
		{"a power that is no term", someMagnitude, func(s Size, r *rand.Rand) float64 { return math.Pow(s.Magnitude, 1.5) * relative(r) }, false},
	}
}

func TestIntervalsHoldNewTasksAndFormsFollowTheTruth(t *testing.T) {
	testbench.Costly(t)
	const profiles, tasks = 100, 40
	for _, w := range worlds() {
		for _, n := range []int{MinRows, 12, 30, 200} {
			r := rand.New(rand.NewPCG(uint64(n), 1))
			var held, linear float64
			var widths []float64
			for range profiles {
				m := mustFit(t, w.rows(r, n))
				if m.describe().Form == "linear" {
					linear += 100.0 / profiles
				}
				for _, task := range w.rows(r, tasks) {
					e, _ := m.predict(task.Size)
					if widths = append(widths, 50*(e.High-e.Low)/e.Value); max(*task.Joules, 0) >= e.Low && *task.Joules <= e.High {
						held += 100.0 / profiles / tasks
					}
				}
			}
			t.Logf("%-26s %3d rows: %.1f %% held, half-width %3.0f %%, %3.0f %% of fits linear", w.name, n, held, stats.Summarize(widths).P50, linear)
			if held < 90 || n == 200 && held > 98 {
				t.Errorf("%s, %d rows: 95 %% intervals held %.1f %%", w.name, n, held)
			}
			if n >= 30 && (w.linear && linear < 90 || !w.linear && linear > 10) {
				t.Errorf("%s, %d rows: %.0f %% of the fits are linear", w.name, n, linear)
			}
		}
	}
}

func drawRows(t *rapid.T) []Row {
	size := rapid.Custom(func(t *rapid.T) Size {
		return Size{Magnitude: rapid.Float64Range(minMagnitude, maxMagnitude).Draw(t, "magnitude")}
	})
	if rapid.Bool().Draw(t, "tokens") {
		size = rapid.Custom(func(t *rapid.T) Size {
			return Size{Input: rapid.IntRange(1, MaxTokens).Draw(t, "input"), Output: rapid.IntRange(0, MaxTokens).Draw(t, "output")}
		})
	}
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Row {
		return Row{size.Draw(t, "size"), new(rapid.Float64Range(-10, MaxJoules).Draw(t, "joules"))}
	}), MinRows+1, 30).Draw(t, "rows")
}

func TestAnyRowsGiveAnOrderedFiniteIntervalWhateverTheirOrder(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		rows := drawRows(t)
		m, shuffled := mustFit(t, rows[1:]), mustFit(t, rapid.Permutation(rows[1:]).Draw(t, "order"))
		for i, row := range rows {
			e, extrapolated := m.predict(row.Size)
			if other, _ := shuffled.predict(row.Size); other != e || !within(e.Low, 0, e.Value) || !within(e.High, e.Value, math.MaxFloat64) {
				t.Fatalf("%v gives %+v, and in another order %+v", row.Size, e, other)
			}
			if i > 0 && extrapolated {
				t.Fatalf("%v was recorded, and counts as extrapolated", row.Size)
			}
		}
	})
}

func TestExactlyLinearRowsGiveTheirLine(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		want := vector{rapid.Float64Range(0.1, 10).Draw(t, "output"), rapid.Float64Range(0.01, 1).Draw(t, "input"), float64(rapid.IntRange(0, 50).Draw(t, "constant"))}
		line := world{size: someTokens, joules: func(s Size, _ *rand.Rand) float64 { return want.Dot(familyOf(s).terms(s)) }}
		m := mustFit(t, line.rows(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 3)), rapid.IntRange(8, 40).Draw(t, "rows")))
		for i, c := range m.coefficients {
			if math.Abs(c-want[i]) > 1e-6*want[i] {
				t.Fatalf("got %v, want %v", m.coefficients, want)
			}
		}
	})
}

func TestTheUnitsOfSizeAndEnergyChangeNoEstimate(t *testing.T) {
	rows := worlds()[0].rows(rand.New(rand.NewPCG(4, 4)), 30)
	scaled := slices.Clone(rows)
	factor := math.Exp(20) // a whole number of cells
	for i, r := range rows {
		scaled[i] = Row{Size{Magnitude: r.Magnitude * factor}, new(*r.Joules / 1e6)}
	}
	a, _ := mustFit(t, rows).predict(Size{Magnitude: 300})
	b, _ := mustFit(t, scaled).predict(Size{Magnitude: 300 * factor})
	if b = b.Times(1e6); math.Abs(a.Value/b.Value-1) > 1e-6 || math.Abs(a.High/b.High-1) > 1e-6 {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestSizesThatWereNotRecordedAreMarkedAndWider(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	var arms, fixedInput []Row
	for n := 8; n <= 1024; n *= 2 {
		for _, s := range []Size{{Input: n, Output: 32}, {Input: 32, Output: n}} {
			arms = append(arms, Row{s, new(linearTokens(s) * (1 + 0.02*r.NormFloat64()))})
		}
		fixedInput = append(fixedInput, arms[len(arms)-1])
	}
	width := func(m *model, s Size, wantMarked bool) float64 {
		e, marked := m.predict(s)
		if truth := linearTokens(s); marked != wantMarked || truth < e.Low || truth > e.High {
			t.Errorf("%v: got %+v, extrapolated %v; the truth is %g", s, e, marked, truth)
		}
		return (e.High - e.Low) / e.Value
	}
	m := mustFit(t, arms)
	inside := width(m, Size{Input: 100, Output: 100}, false)
	for _, s := range []Size{{Input: 32, Output: 4000}, {Input: 1024, Output: 1024}, {Input: 2, Output: 32}} {
		if outside := width(m, s, true); outside < 2*inside {
			t.Errorf("%v: the interval is %.2f of the value, and %.2f inside", s, outside, inside)
		}
	}
	// These rows say nothing of what input costs.
	if w := width(mustFit(t, fixedInput), Size{Input: 64, Output: 100}, true); w < 1 {
		t.Errorf("the interval is only %.2f of the value", w)
	}
}

func TestOneSizeVouchesForNoOther(t *testing.T) {
	m := mustFit(t, worlds()[4].rows(rand.New(rand.NewPCG(6, 6)), 30))
	e, extrapolated := m.predict(Size{Magnitude: 200})
	if !extrapolated || math.Abs(e.Value/80-1) > 0.05 || e.Low > 40 || e.High < 160 {
		t.Errorf("got %+v; want twice the 40 J, and from once to four times", e)
	}
}

func TestTooFewRowsGiveNoFit(t *testing.T) {
	if _, err := fit(worlds()[0].rows(rand.New(rand.NewPCG(7, 7)), MinRows-1)); err == nil || !strings.Contains(err.Error(), "too few rows") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFit(b *testing.B) {
	for name, n := range map[string]int{"100": 100, "100000": MaxRows} {
		rows := worlds()[1].rows(rand.New(rand.NewPCG(8, 8)), n)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustFit(b, rows)
			}
		})
	}
}
