package meter

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A route is one way of reading the simulated card, timed like the real source.
type route struct {
	name              string
	interval, latency time.Duration
	refresh           time.Duration // the exporter's; 0 reads the card itself
	counter, averaged bool
	described         bool // the card gives its limit, and may sense only part of the time
}

var (
	viaNVML = route{name: "NVML", interval: 61 * time.Millisecond, latency: 2 * time.Millisecond, counter: true}
	viaDCGM = route{name: "DCGM", interval: 29 * time.Millisecond, latency: 8 * time.Millisecond, refresh: 33 * time.Millisecond, counter: true}
)

type cardSource struct {
	route
	card   *sim.Card
	random *rand.Rand
}

func (s cardSource) Devices() []sensor.Device {
	d := sensor.Device{ID: "card", Kind: sensor.GPU, Basis: sensor.Simulated}
	if s.refresh == 0 {
		d.Traits.Period = 100 * time.Millisecond
	}
	if s.averaged {
		d.Traits.Averaging = time.Second
	}
	if s.described {
		d.PowerLimitW = new(700.0)
		d.Traits.Sensing = energy.SensesUnsure
	}
	return []sensor.Device{d}
}

func (s cardSource) Read(context.Context, []int) []sensor.Reading {
	delay := func() { time.Sleep(time.Duration(s.random.ExpFloat64() * float64(s.latency) / 2)) }
	delay()
	r := s.card.Exported(time.Now(), s.refresh)
	delay()
	reading := sensor.Reading{Watts: &r.InstantW}
	if s.averaged {
		reading.Watts = &r.AverageW
	}
	if s.counter {
		reading.Joules = &r.CounterJ
	}
	return []sensor.Reading{reading}
}

func (s cardSource) Interval() time.Duration { return s.interval }
func (cardSource) Close() error              { return nil }

// memory takes the records of a run that is not stored.
type memory struct {
	mu      sync.Mutex
	records []journal.Record
}

func (m *memory) Append(r journal.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records = append(m.records, r)
}

func (m *memory) Log() *runlog.Log {
	m.mu.Lock()
	defer m.mu.Unlock()
	return runlog.Of(slices.Values(m.records))
}

// A bench is a simulator whose card a real recorder reads into a journal.
type bench struct {
	*sim.Simulator
	zero     time.Time
	memory   memory
	recorder *Recorder
}

func (b *bench) now() time.Duration      { return time.Since(b.zero) }
func (b *bench) record(r journal.Record) { b.recorder.Record(r) }
func (b *bench) Append(r journal.Record) { b.memory.Append(r) }

func (b *bench) Begin(opening []journal.Record) error {
	for _, r := range opening {
		b.Append(r)
	}
	return nil
}

func startBench(via route, options sim.Options) *bench {
	b := &bench{Simulator: sim.Start(options), zero: time.Now()}
	source := cardSource{via, b.Card, rand.New(rand.NewPCG(options.Seed, 8))}
	b.recorder, _ = Start(journal.Header{}, &Sensors{feeds: []feed{{source: source, counted: []int{0}}}}, b) // only its sink can fail it
	b.record(journal.Record{End: &journal.End{Status: journal.Complete}})
	return b
}

// virtualRun takes the real sampler and arithmetic through one run of at least
// five seconds, with a load and a sensor drawn from the seed.
func virtualRun(t *testing.T, via route, seed uint64) (res *result.Result, truth sim.Truth) {
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(seed, 7))
		options := sim.DefaultOptions()
		options.Seed = seed
		options.Sensor.Period = []time.Duration{100_000, 101_000, 103_500, 20_000}[r.IntN(4)] * time.Microsecond
		options.Sensor.Lag = time.Duration(r.IntN(80)) * time.Millisecond
		options.Sensor.Aperture = options.Sensor.Period / time.Duration(1+3*r.IntN(2))
		b := startBench(via, options)
		defer b.Close()
		simulator, now, record, memory, s := b.Simulator, b.now, b.record, &b.memory, b.recorder

		time.Sleep(2*time.Second + time.Duration(r.Int64N(int64(time.Second))))
		record(journal.Record{Baseline: &journal.Span{To: now()}})
		var quietSince time.Duration
		if r.IntN(2) == 0 { // a warm-up, whose tail runs into the window
			simulator.Batcher.Generate(t.Context(), 300, 40, func(int) bool { return true })
			quietSince = now()
		}
		if err := s.Settle(t.Context(), quietSince); err != nil {
			t.Fatal(err)
		}

		var pattern load.Pattern = load.Concurrency(1 + r.IntN(8))
		if r.IntN(3) == 0 { // from lone bursts to a steady batch
			pattern = load.Arrivals{Rate: 0.7 + 8*r.Float64()*r.Float64()}
		}
		input, output := 50+r.IntN(2000), 20+r.IntN(130)
		sending, stop := context.WithCancel(t.Context())
		defer stop()
		end := now() + 5*time.Second + time.Duration(r.Int64N(int64(2*time.Second)))
		pattern.Run(sending, math.MaxInt, func(id int) load.Send {
			return func(time.Time) {
				request := journal.Request{Phase: journal.Measured, ID: id, Start: now(), TokenSource: "usage", InputTokens: &input}
				made, _ := simulator.Batcher.Generate(t.Context(), input, output+id%7, func(int) bool { return true })
				request.OutputTokens = &made
				request.End = new(now())
				record(journal.Record{Request: &request})
				if now() > end {
					stop()
				}
			}
		})
		time.Sleep(5500 * time.Millisecond) // the quiet that confirms idle power
		s.Stop()
		run, err := tally.Compute(memory.Log(), "")
		if err != nil {
			t.Fatal(err)
		}
		res = &run.Result
		start := *res.Window.Start
		truth = simulator.Truth(start, start.Add(time.Duration(*res.Window.Seconds*float64(time.Second))))
	})
	return res, truth
}

// A score is how a figure did against the truth over many runs, in percent.
type score struct {
	held               int
	errors, halfWidths []float64
}

func (s *score) add(t *testing.T, f figures.Figure, truth float64) {
	t.Helper()
	e := f.Estimate
	if e == nil {
		t.Fatalf("run %d gave no figure: %s", len(s.errors), f.Reason)
	}
	if e.Low <= truth && truth <= e.High {
		s.held++
	}
	s.errors = append(s.errors, 100*math.Abs(e.Value/truth-1))
	s.halfWidths = append(s.halfWidths, 100*(e.High-e.Low)/2/truth)
}

func (s *score) check(t *testing.T, name string, worstError, medianHalfWidth float64) {
	t.Helper()
	coverage := 100 * float64(s.held) / float64(len(s.errors))
	errors, widths := stats.Summarize(s.errors), stats.Summarize(s.halfWidths)
	t.Logf("%s, %d runs: truth held %.1f %%, median half-width %.2f %%, error median %.2f %% and worst %.2f %%",
		name, errors.Count, coverage, widths.P50, errors.P50, errors.Max)
	if coverage < 93 || widths.P50 >= medianHalfWidth || errors.Max >= worstError {
		t.Errorf("%s: want the truth held 93 %% of the time, a median half-width under %g %%, and every error under %g %%", name, medianHalfWidth, worstError)
	}
}

func TestCounterAgainstTheTruth(t *testing.T) {
	for _, via := range []route{viaNVML, viaDCGM} {
		t.Run(via.name, func(t *testing.T) {
			t.Parallel()
			var total, above, idle score
			for seed := range testbench.Cases(t, 1000) {
				res, truth := virtualRun(t, via, seed)
				total.add(t, res.Energy.TotalJ, truth.EnergyJ)
				idle.add(t, res.Energy.IdleW, truth.IdleW)
				above.add(t, res.Energy.AboveIdleJ, truth.EnergyJ-truth.IdleW**res.Window.Seconds)
				if len(res.Warnings) > 0 || res.Energy.Devices[0].Method != energy.Counter {
					t.Errorf("seed %d: a healthy counter gave %s and %v", seed, res.Energy.Devices[0].Method, res.Warnings)
				}
			}
			total.check(t, "total", 1, 2)
			idle.check(t, "idle power", 3, 5)
			above.check(t, "above idle", 5, 2)
		})
	}
}

// These see less than a counter does, so the bounds on their error are looser. The
// interval must hold the truth as often all the same.
func TestWeakerSensorsAgainstTheTruth(t *testing.T) {
	without := func(r route, name string, averaged bool) route {
		r.name, r.counter, r.averaged = name, false, averaged
		if r.refresh == 0 {
			r.interval = 17 * time.Millisecond
		}
		return r
	}
	every := func(refresh time.Duration) route {
		r := viaDCGM
		r.name, r.refresh = "DCGM refreshed every "+refresh.String(), refresh
		return r
	}
	for _, c := range []struct {
		via              route
		worst, halfWidth float64
		warning          string
	}{
		{without(viaNVML, "NVML instant power", false), 15, 3, ""},
		{without(viaNVML, "NVML one-second mean", true), 5, 3, "power_averaged"},
		{without(viaDCGM, "DCGM one-second mean", true), 5, 3, "power_averaged"},
		{every(100 * time.Millisecond), 3, 2, ""},
		{route{name: "DCGM among many exporters", interval: 97 * time.Millisecond, latency: 8 * time.Millisecond, refresh: 33 * time.Millisecond, counter: true}, 3, 2, ""},
		{route{name: "nvidia-smi instant power", interval: 25 * time.Millisecond, latency: 10 * time.Millisecond}, 15, 3, ""},
		{every(time.Second), 15, 10, "sensor_stale"},
	} {
		t.Run(c.via.name, func(t *testing.T) {
			t.Parallel()
			var total score
			for seed := range testbench.Cases(t, 200) {
				res, truth := virtualRun(t, c.via, seed)
				total.add(t, res.Energy.TotalJ, truth.EnergyJ)
				if c.warning != "" && !res.Warnings.Has(notice.Code(c.warning)) {
					t.Fatalf("seed %d: no %s in %v", seed, c.warning, res.Warnings)
				}
			}
			total.check(t, "total", c.worst, c.halfWidth)
		})
	}
}

// measure's own test has the same burst behind an exporter.
func TestAShortBurstThroughNVML(t *testing.T) {
	var total score
	for seed := range testbench.Cases(t, 1000) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 7))
			card := sim.NewCard(sim.Sensor{Period: 100 * time.Millisecond, Lag: time.Duration(r.IntN(80)) * time.Millisecond, Aperture: 25 * time.Millisecond, Noise: 0.003}, seed)
			card.Draw(60)
			time.Sleep(time.Second)
			source := cardSource{viaNVML, card, rand.New(rand.NewPCG(seed, 8))}
			recorder, err := Start(journal.Header{}, &Sensors{feeds: []feed{{source: source, counted: []int{0}}}}, nil)
			testbench.Must(t, err)
			defer recorder.Stop()
			testbench.Must(t, recorder.Settle(t.Context(), 0))
			time.Sleep(time.Duration(r.Int64N(int64(100 * time.Millisecond))))
			from := recorder.Mark()
			card.Draw(300)
			time.Sleep(350 * time.Millisecond)
			card.Draw(60)
			res, err := recorder.Window(t.Context(), journal.Window{From: from.At, To: new(recorder.Now())})
			testbench.Must(t, err)
			total.add(t, res.Energy.TotalJ, 300*0.35)
		})
	}
	total.check(t, "total", 4, 10)
	if mean, widest := stats.Summarize(total.errors).Avg, slices.Max(total.halfWidths); mean > 2 || widest >= 10 {
		t.Errorf("the mean error is %.2f %%, and the widest half-width %.1f %%", mean, widest)
	}
}
