package energy

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// polled reads a value at a fixed spacing.
func polled(spacing, until float64, value func(t float64) float64) (samples []Sample) {
	for t := spacing; t < until; t += spacing {
		samples = append(samples, Sample{Duration(t - spacing), Duration(t), value(t)})
	}
	return samples
}

func wantHeld(t *testing.T, name string, e Estimate, truth float64) {
	t.Helper()
	if truth < e.Low || truth > e.High {
		t.Errorf("%s: %+v does not hold %g", name, e, truth)
	}
}

func (b burst) watts(t float64) float64 { return (b.joules(t+0.001) - b.joules(t)) / 0.001 }

func TestAHistoryThatWasScrapedMoreOftenThanItWasRefreshed(t *testing.T) {
	b := burst{100, 400}
	for _, scrape := range []float64{5, 10, 15, 20, 30} {
		for age := 0.0; age < 30; age += 7 {
			described := func(t float64) float64 { return math.Floor((t+2)/30)*30 - 2 - age }
			counter := polled(scrape, 700, func(t float64) float64 { return 1e6 + b.joules(described(t)) })
			power := polled(scrape, 700, func(t float64) float64 { return math.Round(b.watts(described(t))) + described(t)/1000 })
			gpu := Traits{Recorded: true, Period: 100 * time.Millisecond}
			for name, timeline := range map[string]*Timeline{"counter": NewTimeline(counter, nil, gpu), "power": NewTimeline(nil, power, gpu)} {
				m, err := timeline.Energy(Window{130 * time.Second, 395 * time.Second})
				testbench.Must(t, err)
				wantHeld(t, name, m.Joules, 265*300)
			}
		}
	}
}

// A card shows a burst, and a tail after it, that often and that late.
func TestLateSensorsAndTails(t *testing.T) {
	for _, c := range []struct{ period, lag, tailW, tailSeconds float64 }{
		{period: 0.1, lag: 0.4}, {period: 0.1, lag: 0.55},
		{0.1, 0.02, 120, 0.3}, {0.5, 0.02, 100, 0.5}, {1, 0.02, 60, 1}, {1, 0.02, 100, 2},
	} {
		for _, seconds := range []float64{0.05, 0.35, 1, 5} {
			const phases = 20
			held := 0
			for phase := range phases {
				from := 8 + c.period*(float64(phase)+0.37)/phases
				b := burst{from, from + seconds}
				counter := polled(0.029, 22, func(t float64) float64 {
					at := math.Floor(t/c.period)*c.period - c.lag
					return 1e6 + b.joules(at) + c.tailW*min(max(at-b.to, 0), c.tailSeconds) + 0.001*math.Mod(math.Floor(t/c.period), 2)
				})
				m, err := NewTimeline(counter, nil, Traits{}).Energy(b.window())
				testbench.Must(t, err)
				if m.Joules.Low <= b.truth() && b.truth() <= m.Joules.High {
					held++
				}
			}
			if held < 0.9*phases {
				t.Errorf("%+v, %g s: %d of %d held", c, seconds, held, phases)
			}
		}
	}
}

func TestARoundedMeterThatMovesOnlyWithTheLoad(t *testing.T) {
	b := burst{10, 130}
	for _, late := range []float64{0.5, 4, 15, 30} {
		power := polled(0.5, 130.4, func(t float64) float64 { return math.Round(b.watts(t - late)) })
		m, err := NewTimeline(nil, power, Traits{Rounded: true}).Energy(b.window())
		testbench.Must(t, err)
		wantHeld(t, "the load", m.Joules, b.truth())
		if math.Abs(m.Joules.Value/b.truth()-1) > 0.01 {
			t.Errorf("%g s late, it gave %+v", late, m.Joules)
		}
	}
}

func TestARoundedMeterThatNeverMoves(t *testing.T) {
	timeline := NewTimeline(nil, polled(0.5, 30, func(float64) float64 { return 200 }), Traits{Rounded: true})
	w := Window{5 * time.Second, 25 * time.Second}
	m, err := timeline.Energy(w)
	testbench.Must(t, err)
	if math.Abs(m.Joules.Value-4000) > 1 {
		t.Errorf("got %+v, want 4000 J", m.Joules)
	}
	if !slices.Contains(codes(m), "sensor_stuck") {
		t.Errorf("got %v, want a warning that it may be stuck", m.Findings)
	}
	_, err = timeline.energy(piece{Window: w, whole: w, work: func() []Window { return []Window{w} }})
	if !errors.Is(err, errUnmoved) {
		t.Errorf("with requests in flight: got %v", err)
	}
}

func TestImpossibleReadingsAreNoMeasurement(t *testing.T) {
	b := burst{3, 13}
	counter, power := b.read(0.1, 16)
	card := Traits{Period: 100 * time.Millisecond, LimitW: 350}
	m, err := NewTimeline(nil, edit(power, 8, 8.5, func(float64) float64 { return allBits }), Traits{}).Energy(b.window())
	testbench.Must(t, err)
	if math.Abs(m.Joules.Value/b.truth()-1) > 0.005 {
		t.Errorf("with 65,535 W for half a second: got %+v", m.Joules)
	}
	times20 := func(v float64) float64 { return 20 * v }
	for name, timeline := range map[string]*Timeline{
		"power":   NewTimeline(nil, edit(power, 0, 99, times20), card),
		"counter": NewTimeline(edit(counter, 0, 99, times20), nil, card),
		"both":    NewTimeline(edit(counter, 0, 99, times20), edit(power, 0, 99, times20), card),
	} {
		m, err := timeline.Energy(b.window())
		if err == nil || !strings.Contains(err.Error(), "limit of 350 W") {
			t.Errorf("%s: got %+v, %v", name, m.Joules, err)
		}
	}
}

func TestACounterThatIsLowOnlyAtRest(t *testing.T) {
	b := burst{4.03, 12.07}
	counter, power := b.read(0.1, 16)
	for i, s := range counter {
		rested := 60 * (s.At.Seconds() - min(max(s.At.Seconds(), b.from), b.to) + b.from)
		counter[i].Value -= 0.401 * 6 * math.Floor(rested/6)
	}
	counter = slices.CompactFunc(counter, func(a, b Sample) bool { return math.Floor(a.At.Seconds()*10) == math.Floor(b.At.Seconds()*10) })
	timeline := NewTimeline(counter, power, Traits{})
	idle, err := timeline.Idle(Window{0, 3 * time.Second}, timeline.Method())
	testbench.Must(t, err)
	wantHeld(t, "the counter's idle power", idle, 36)
	if math.Abs(idle.Value-60) > 0.5 {
		t.Errorf("idle power is %+v, want the 60 W of the power reading", idle)
	}
}

func TestThePeriodBehindPollsThatAreNearlyAsSlow(t *testing.T) {
	for _, poll := range []float64{0.068, 0.08, 0.097} {
		counter := polled(poll, 20, func(t float64) float64 { return 1e6 + 6.001*math.Floor(t*10) })
		period := NewTimeline(counter, nil, Traits{}).Period()
		if (period - 100*time.Millisecond).Abs() > 4*time.Millisecond {
			t.Errorf("polled every %g s, it learnt %s", poll, period)
		}
	}
}

// A load of 50 ms in each 100 slides past a sensor of 101 ms once in 10 s.
func TestASlowBeatWidensTheInterval(t *testing.T) {
	power := polled(0.017, 60, func(t float64) float64 {
		update := math.Floor(t / 0.101)
		return 60 + 240*math.Round(math.Mod(update*0.101, 0.1)/0.1) + 0.01*math.Mod(update, 2)
	})
	for to := 40.0; to < 50; to++ {
		w := Window{5 * time.Second, Duration(to)}
		m, err := NewTimeline(nil, power, Traits{Sensing: SensesUnsure, Recorded: true}).Energy(w)
		testbench.Must(t, err)
		wantHeld(t, "the mean of 180 W", m.Joules, 180*w.Seconds())
	}
}

func TestALogAtOneHertzOfOneRequestASecond(t *testing.T) {
	var work []Window
	for start := 10.2; start < 70; start++ {
		work = append(work, Window{Duration(start), Duration(start + 0.69)})
	}
	w := Window{work[0].From, work[len(work)-1].To}
	rows := polled(1, 80, func(t float64) float64 { return 65 + math.Mod(t, 3)/10 })
	for _, traits := range []Traits{{Recorded: true}, {Recorded: true, Period: 100 * time.Millisecond, Sensing: SensesUnsure}} {
		m, err := NewTimeline(nil, rows, traits).energy(piece{Window: w, whole: w, work: func() []Window { return work }})
		if !errors.Is(err, errInStep) {
			t.Errorf("%+v: got %+v, %v", traits, m.Joules, err)
		}
	}
}
