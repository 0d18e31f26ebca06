package energy

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func streamed(counter, power []Sample, traits Traits, plan Plan) Outcome {
	s := NewStream(traits, plan)
	for i, p := range power {
		var joules *float64
		if counter != nil {
			joules = &counter[i].Value
		}
		s.Add(p.Since, p.At, joules, &p.Value)
	}
	return s.Close()
}

func TestPiecesGiveWhatOneTimelineDoes(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		from := rapid.Float64Range(3, 40).Draw(t, "from")
		b := burst{from, from + rapid.Float64Range(0.3, 60).Draw(t, "length")}
		counter, power := b.read(0.1, 105)
		if rapid.Bool().Draw(t, "power alone") {
			counter = nil
		}
		traits, w, baseline := Traits{Recorded: rapid.Bool().Draw(t, "recorded")}, b.window(), Window{0, 2 * time.Second}
		mark := w.From + (w.To-w.From)/3
		timeline := NewTimeline(counter, power, traits)
		want, err := timeline.Energy(w)
		got := streamed(counter, power, traits, Plan{Window: &w, Baseline: &baseline, Marks: []time.Duration{mark}, Piece: rapid.IntRange(1200, 3000).Draw(t, "piece")})
		near := func(a, b float64) bool { return math.Abs(a-b) < 1+0.001*b }
		if err != nil || got.Err != nil || !near(got.Joules.Value, want.Joules.Value) || got.Joules.Low > b.truth() || got.Joules.High < b.truth() ||
			!slices.Equal(codes(got.Measurement), codes(want)) || math.Abs(got.IdleW.Value-60) > 0.5 {
			t.Fatalf("got %+v, %v, %v and %+v idle; in one piece %+v, %v", got.Joules, got.Findings, got.Err, got.IdleW, want.Joules, err)
		}
		if trace := got.Trace; math.Abs(trace.until(mark)-want.Trace.until(mark)) > 5 || !near(trace.until(w.To), got.Joules.Value) || len(trace.at) > 20 {
			t.Fatalf("its trace is %+v", trace)
		}
	})
}

func TestUnmeasuredTimeIsJudgedOverAllPieces(t *testing.T) {
	b := burst{3, 203}
	_, power := b.read(0.1, 206)
	plan := Plan{Window: new(b.window()), Piece: 1500}
	got := streamed(nil, drop(power, 50, 80), Traits{}, plan)
	if got.Err != nil || math.Abs(got.Unmeasured-30) > 0.5 || math.Abs(got.Joules.Value/b.truth()-1) > 0.001 || !slices.Equal(codes(got.Measurement), []string{"sensor_gap"}) {
		t.Errorf("one gap gave %+v, %g s, %v, %v", got.Joules, got.Unmeasured, got.Findings, got.Err)
	}
	if got = streamed(nil, drop(drop(power, 50, 80), 140, 170), Traits{}, plan); got.Err == nil || !strings.Contains(got.Err.Error(), "no reading covers 60") {
		t.Errorf("two gave %+v, %v", got.Joules, got.Err)
	}
}

func TestCutsInALogHoldTheTruthWhereverTheyFall(t *testing.T) {
	testbench.Property(t, func(t *rapid.T) {
		b := burst{rapid.Float64Range(3, 3.1).Draw(t, "load from"), rapid.Float64Range(3.4, 8).Draw(t, "load to")}
		counter, power := b.read(0.1, 12)
		traits := Traits{Recorded: true, Period: 100 * time.Millisecond}
		if rapid.Bool().Draw(t, "power alone") {
			counter = nil
		}
		w, within := b.window(), 0.04
		if rapid.Bool().Draw(t, "anywhere") {
			from := rapid.Float64Range(0.1, 9).Draw(t, "from")
			w, within = Window{Duration(from), Duration(from + rapid.Float64Range(0.3, 2.5).Draw(t, "length"))}, math.Inf(1)
		}
		truth := b.joules(w.To.Seconds()) - b.joules(w.From.Seconds())
		m, err := NewTimeline(counter, power, traits).Energy(w)
		if j := m.Joules; err != nil || j.Low > truth || j.High < truth || math.Abs(j.Value/truth-1) > within {
			t.Fatalf("got %+v, %v; the truth is %g", j, err, truth)
		}
	})
}

func TestAliasingIsWarnedOf(t *testing.T) {
	long, short := burst{3, 13}, burst{3, 3.35}
	_, steady := long.read(0.1, 16)
	_, brief := short.read(0.1, 6)
	swinging := slices.Clone(steady)
	for i, s := range swinging {
		if int(s.At.Seconds())%3 == 1 {
			swinging[i].Value = 60 + math.Mod(s.Value, 1)
		}
	}
	for name, c := range map[string]struct {
		power   []Sample
		w       Window
		sensing Sensing
		want    bool
	}{
		"an A100 may be in step with a load that looks steady": {steady, long.window(), SensesPart, true},
		"another card, steady":                                 {steady, long.window(), SensesUnsure, false},
		"another card, brief":                                  {brief, short.window(), SensesUnsure, true},
		"another card, swinging":                               {swinging, long.window(), SensesUnsure, true},
		"a sensor that misses nothing":                         {swinging, long.window(), "", false},
	} {
		m, err := NewTimeline(nil, c.power, Traits{Sensing: c.sensing}).Energy(c.w)
		if err != nil || slices.Contains(codes(m), "power_aliasing") != c.want {
			t.Errorf("%s: got %v, %v", name, codes(m), err)
		}
	}
}

func TestPowerOverrulesADoubtfulCounter(t *testing.T) {
	b := burst{3, 13}
	counter, power := b.read(0.1, 16)
	m, err := NewTimeline(edit(counter, 0, 99, func(v float64) float64 { return 1.5 * v }), power, Traits{Doubtful: true}).Energy(b.window())
	if err != nil || m.Method != Integral || math.Abs(m.Joules.Value/b.truth()-1) > 0.01 || m.Joules.High < 1.5*b.truth() || !slices.Contains(codes(m), "sensor_conflict") {
		t.Errorf("got %+v by %s with %v, %v", m.Joules, m.Method, m.Findings, err)
	}
}

func TestALongRecordOfACoarseMeter(t *testing.T) {
	// It steps by 36 kJ, is off for the middle half, and idles at first.
	w, baseline := Window{0, 40_000 * time.Second}, Window{0, 9000 * time.Second}
	s := NewStream(Traits{Recorded: true, ResolutionJ: 36e3}, Plan{Window: &w, Baseline: &baseline, Piece: 1000})
	for at := range 40_001 {
		joules := 36e3 * math.Floor((60*float64(min(at, 10_000))+120*float64(max(0, at-30_000)))/36e3)
		s.Add(Duration(float64(at-1)), Duration(float64(at)), &joules, nil)
	}
	if got := s.Close(); got.Err != nil || got.Joules.Value != 1.8e6 || got.Joules.High > 1.9e6 || len(got.Findings) > 0 || math.Abs(got.IdleW.Value-60) > 1 {
		t.Errorf("got %+v, %v, %v, and %+v idle", got.Joules, got.Findings, got.Err, got.IdleW)
	}
}

func TestASkewedCounterShowsEvenWhereTheIntegralIsCoarse(t *testing.T) {
	b := burst{3, 5}
	counter, power := b.read(0.1, 5.8) // too soon after the window for a one-second mean
	m, err := NewTimeline(edit(counter, 0, 99, func(v float64) float64 { return 1.5 * v }), power, Traits{Averaging: time.Second}).Energy(b.window())
	if err != nil || m.Joules.Low > b.truth() || !slices.Contains(codes(m), "sensor_conflict") {
		t.Errorf("got %+v with %v, %v", m.Joules, m.Findings, err)
	}
}
