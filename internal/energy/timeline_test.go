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

// A burst is 300 W between two times on a 60 W card.
type burst struct{ from, to float64 }

func (b burst) joules(t float64) float64 { return 60*t + 240*(min(max(t, b.from), b.to)-b.from) }
func (b burst) window() Window           { return Window{Duration(b.from), Duration(b.to)} }
func (b burst) truth() float64           { return 300 * (b.to - b.from) }

// read polls a sensor that updates every period, 30 ms late, until the given time.
func (b burst) read(period, until float64) (counter, power []Sample) {
	const poll = 0.017
	for t := poll; t < until; t += poll {
		update := math.Floor(t / period)
		at := update*period - 0.03
		s := Sample{Since: Duration(t - poll), At: Duration(t), Value: 1e6 + b.joules(at)}
		counter = append(counter, s)
		s.Value = (b.joules(at)-b.joules(at-period))/period + 0.01*math.Mod(update, 2)
		power = append(power, s)
	}
	return counter, power
}

// edit changes the samples between two times.
func edit(samples []Sample, from, to float64, change func(v float64) float64) []Sample {
	samples = slices.Clone(samples)
	for i, s := range samples {
		if t := s.At.Seconds(); t >= from && t < to {
			samples[i].Value = change(s.Value)
		}
	}
	return samples
}

// drop loses the polls between two times.
func drop(samples []Sample, from, to float64) (kept []Sample) {
	for _, s := range samples {
		if t := s.At.Seconds(); t < from || t >= to {
			if n := len(kept); n > 0 {
				s.Since = kept[n-1].At
			}
			kept = append(kept, s)
		}
	}
	return kept
}

func codes(m Measurement) (list []string) {
	for _, f := range m.Findings {
		list = append(list, string(f.Code))
	}
	return list
}

func TestShortBurstAtEveryPhase(t *testing.T) {
	var ours, naive float64
	const phases = 100
	for i := range phases {
		b := burst{2 + 0.1*float64(i)/phases, 2.35 + 0.1*float64(i)/phases}
		counter, _ := b.read(0.1, 4)
		m, err := NewTimeline(counter, nil, Traits{}).Energy(b.window())
		if err != nil || m.Joules.Low > b.truth() || m.Joules.High < b.truth() || m.Joules.High-m.Joules.Value > 0.1*b.truth() {
			t.Fatalf("%+v: got %+v, %v; the truth is %g", b, m.Joules, err, b.truth())
		}
		ours += math.Abs(m.Joules.Value/b.truth()-1) / phases
		naive += math.Abs((counter[int(b.to/0.017)].Value-counter[int(b.from/0.017)].Value)/b.truth()-1) / phases
	}
	t.Logf("mean error %.2f %%; reading the counter at the two ends, %.1f %%", 100*ours, 100*naive)
	if ours > 0.02 || naive < 0.1 {
		t.Error("want ours under 2 %, on a case that costs the plain method over 10 %")
	}
}

func TestFaultySensors(t *testing.T) {
	b := burst{3.04, 13.07}
	counter, power := b.read(0.1, 16)
	slow, slowPower := b.read(30, 16)
	constant := func(v float64) func(float64) float64 { return func(float64) float64 { return v } }
	clean := edit(power, 0, 99, func(v float64) float64 { return 60 + 240*math.Round((v-60)/240) })
	plus := func(j float64) func(float64) float64 { return func(v float64) float64 { return v + j } }
	scaled := func(k float64) []Sample { return edit(counter, 0, 99, func(v float64) float64 { return v * k }) }
	restartJ := 1e6 + b.joules(7.9)

	for name, c := range map[string]struct {
		counter, power []Sample
		method         Method
		within         float64
		codes          string
		refusal        string
	}{
		"healthy":    {counter: counter, power: power, method: Counter, within: 0.001},
		"no counter": {power: power, method: Integral, within: 0.002},
		"restart": {
			counter: edit(counter, 8, 99, func(v float64) float64 { return v - restartJ }), power: power,
			method: Counter, within: 0.003, codes: "counter_restart",
		},
		"one read of zero": {counter: edit(counter, 8, 8.02, constant(0)), method: Counter, within: 0.001},
		"two low reads":    {counter: edit(edit(counter, 8, 8.02, constant(0)), 8.02, 8.04, constant(0.001)), method: Counter, within: 0.001},
		"one high read":    {counter: edit(counter, 8.03, 8.05, plus(500)), method: Counter, within: 0.001},
		"a counter half too high, and power with no noise": {counter: scaled(1.5), power: clean, method: Counter, within: 0.51, codes: "sensor_conflict"},
		"a counter in kJ, and power with no noise":         {counter: scaled(0.001), power: clean, method: Integral, within: 0.01, codes: "sensor_stuck sensor_conflict"},
		"power with no noise, after a blip":                {power: edit(clean, 1, 1.1, constant(300)), method: Integral, within: 0.01, codes: "sensor_stuck"},
		"a jump":                                           {counter: edit(counter, 8.03, 99, plus(1e6)), power: power, method: Counter, within: 0.015, codes: "counter_restart"},
		"a stall that is never made up": {
			counter: edit(edit(counter, 8, 8.9, constant(counter[469].Value)), 8.9, 99, plus(-300*0.9)), power: power,
			method: Counter, within: 0.003, codes: "counter_restart",
		},
		"another unit, and steady idle power": {
			counter: scaled(15.3), power: edit(power, 0, 3.1, constant(60)), method: Integral, within: 0.002, codes: "sensor_conflict",
		},
		"another unit, and too little power": {counter: scaled(15.3), power: drop(power, 5, 8), refusal: "15.3 times its power reading"},
		"power frozen for a second":          {power: edit(power, 2.9, 4, constant(60)), method: Integral, within: 0.08, codes: "sensor_stuck"},
		"power frozen for seconds":           {power: edit(power, 2.9, 7.7, constant(60)), refusal: "no reading covers 4."},
		"outage, with a counter":             {counter: drop(counter, 5, 11), method: Counter, within: 0.001, codes: "sensor_gap"},
		"short outage, power only":           {power: drop(power, 5, 6), method: Integral, within: 0.002, codes: "sensor_gap"},
		"long outage, power only":            {power: drop(power, 5, 11), refusal: "no reading covers 6.0"},
		"outage over an edge":                {counter: drop(counter, 12.5, 15), method: Counter, within: 0.01, codes: "edge_unmeasured"},
		"killed at the edge":                 {counter: drop(counter, 13.07, 99), method: Counter, within: 0.005, codes: "edge_unmeasured"},
		"lost":                               {counter: drop(counter, 11.5, 99), power: drop(power, 11.5, 99), refusal: "readings stop 1."},
		"came late":                          {counter: drop(counter, 0, 4.5), refusal: "readings begin 1."},
		"stuck counter":                      {counter: edit(counter, 0, 99, constant(5)), power: power, method: Integral, within: 0.002, codes: "counter_unusable"},
		"counter in another unit":            {counter: scaled(15.3), power: power, method: Integral, within: 0.002, codes: "sensor_conflict"},
		"counter a third high":               {counter: scaled(1.3), power: power, method: Counter, within: 0.31, codes: "sensor_conflict"},
		"all frozen midway": {
			counter: edit(counter, 8, 99, constant(counter[469].Value)), power: edit(power, 8, 99, constant(power[469].Value)),
			refusal: "readings stop 5.",
		},
		"all frozen near the end": {
			counter: edit(counter, 11.8, 99, constant(counter[693].Value)), power: edit(power, 11.8, 99, constant(power[693].Value)),
			refusal: "readings stop 1.",
		},
		"frozen, power only":               {power: edit(power, 10, 99, constant(power[587].Value)), refusal: "readings stop 2."},
		"refreshed every 30 s":             {counter: slow, power: slowPower, refusal: "too seldom"},
		"refreshed every 30 s, power only": {power: slowPower, refusal: "too seldom"},
		"nothing":                          {refusal: "no energy or power reading"},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := NewTimeline(c.counter, c.power, Traits{}).Energy(b.window())
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("got %+v, %v; want a refusal with %q", m.Joules, err, c.refusal)
				}
				return
			}
			j := m.Joules
			if err != nil || m.Method != c.method || strings.Join(codes(m), " ") != c.codes ||
				math.Abs(j.Value/b.truth()-1) > c.within || j.Low > b.truth() || j.High < b.truth() {
				t.Errorf("got %+v by %s with %v, %v; the truth is %g", j, m.Method, m.Findings, err, b.truth())
			}
		})
	}
}

func TestAliasedPowerDoesNotOverruleTheCounter(t *testing.T) {
	b := burst{3, 13}
	counter, power := b.read(0.1, 16)
	missedTheLoad := edit(power, 0, 99, func(v float64) float64 { return 60 + math.Mod(v, 1) })
	m, err := NewTimeline(counter, missedTheLoad, Traits{}).Energy(b.window())
	if err != nil || m.Method != Counter || math.Abs(m.Joules.Value/b.truth()-1) > 0.001 || !slices.Contains(codes(m), "sensor_conflict") {
		t.Errorf("got %+v by %s with %v, %v", m.Joules, m.Method, m.Findings, err)
	}
}

func TestSlowExporterOverALongRun(t *testing.T) {
	b := burst{7, 1207}
	counter, _ := b.read(30, 1208)
	timeline := NewTimeline(counter, nil, Traits{})
	m, err := timeline.Energy(b.window())
	if err != nil || m.Joules.Low > b.truth() || m.Joules.High < b.truth() || timeline.Period().Round(time.Second) != 30*time.Second {
		t.Errorf("got %+v, %v, a period of %s; the truth is %g", m.Joules, err, timeline.Period(), b.truth())
	}
	if timeline.SettledAt(0) != 0 {
		t.Errorf("a run would wait %s for it", timeline.SettledAt(0))
	}
}

func TestIdle(t *testing.T) {
	counter, power := burst{3, 4}.read(0.1, 6)
	timeline := NewTimeline(counter, power, Traits{})
	for _, method := range []Method{Counter, Integral} {
		if w, err := timeline.Idle(Window{0, 3 * time.Second}, method); err != nil || math.Abs(w.Value-60) > 0.2 || w.Low > 60 || w.High < 60 || w.High > 62 {
			t.Errorf("%s: got %+v, %v", method, w, err)
		}
	}
	if w, err := NewTimeline(nil, drop(power, 1, 3.5), Traits{}).Idle(Window{0, 3 * time.Second}, Integral); err != nil || math.Abs(w.Value-60) > 0.2 {
		t.Errorf("with a gap that ends under load: got %+v, %v", w, err)
	}
	if w, err := NewTimeline(edit(counter, 0.02, 0.1, func(float64) float64 { return 0 }), nil, Traits{}).Idle(Window{0, 3 * time.Second}, Counter); err != nil || math.Abs(w.Value-60) > 0.5 {
		t.Errorf("with a zero for the first update: got %+v, %v", w, err)
	}
	if w, err := timeline.Idle(Window{0, 150 * time.Millisecond}, Counter); err == nil {
		t.Errorf("one update gave %+v", w)
	}
}

func TestAnySamplesGiveAnOrderedIntervalOrARefusal(t *testing.T) {
	series := func(t *rapid.T, name string, next func(float64) float64) (samples []Sample) {
		var at time.Duration
		var value float64
		for range rapid.IntRange(0, 80).Draw(t, name) {
			since := at
			at += rapid.SampledFrom([]time.Duration{0, 1, 17, 17, 100, 100, 100, 900}).Draw(t, "step") * time.Millisecond
			value = next(value)
			samples = append(samples, Sample{since, at, value})
		}
		return samples
	}
	testbench.Property(t, func(t *rapid.T) {
		counter := series(t, "counter", func(v float64) float64 {
			return max(0, v+rapid.SampledFrom([]float64{0, 0, 6, 7, 30, 31, -1e3}).Draw(t, "joules"))
		})
		power := series(t, "power", func(float64) float64 { return rapid.SampledFrom([]float64{0, 60, 61, 300}).Draw(t, "watts") })
		traits := rapid.SampledFrom([]Traits{{}, {Period: 100 * time.Millisecond}, {Averaging: time.Second}, {Current: true, ResolutionJ: 1}}).Draw(t, "traits")
		from := time.Duration(rapid.IntRange(0, 5000).Draw(t, "from")) * time.Millisecond
		w := Window{from, from + time.Duration(rapid.IntRange(1, 8000).Draw(t, "length"))*time.Millisecond}
		timeline := NewTimeline(counter, power, traits)
		ordered := func(e Estimate) bool {
			return e.Low >= 0 && e.Low <= e.Value && e.Value <= e.High && !math.IsInf(e.High, 0)
		}
		if m, err := timeline.Energy(w); err == nil && (!ordered(m.Joules) || m.Joules.Value == 0) {
			t.Fatalf("energy %+v", m.Joules)
		}
		if idle, err := timeline.Idle(w, timeline.Method()); err == nil && !ordered(idle) {
			t.Fatalf("idle %+v", idle)
		}
	})
}

// Energy measures a window in one piece, as a Stream does any short record.
func (t *Timeline) Energy(w Window) (Measurement, error) {
	m, err := t.energy(piece{Window: w, whole: w})
	if err != nil {
		return Measurement{}, err
	}
	return m.explained(), nil
}
