package meter

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A trial is a card, a way of reading it, and some work.
type trial struct {
	options sim.Options
	via     route
	length  time.Duration
	pattern load.Pattern
	// input and output are the tokens of each request.
	input, output int
	warm          bool
	// cut says that the window is taken as a library's is, with nothing known of what is beside it.
	cut bool
}

const tokenSeconds = 0.007

func between(r *rand.Rand, low, high float64) float64 { return low + (high-low)*r.Float64() }

// plainTrial has a good sensor, and lasts from 50 ms to a minute, evenly in the logarithm.
func plainTrial(r *rand.Rand, seed uint64) trial {
	seconds := 0.05 * math.Pow(1200, r.Float64())
	tr := trial{options: sim.DefaultOptions(), via: viaNVML, length: energy.Duration(seconds), warm: r.IntN(2) == 0}
	tr.options.Seed = seed
	tr.options.Sensor.Period = []time.Duration{100_000, 101_000, 103_500, 20_000}[r.IntN(4)] * time.Microsecond
	tr.options.Sensor.Lag = time.Duration(r.IntN(80)) * time.Millisecond
	tr.options.Sensor.Aperture = tr.options.Sensor.Period / time.Duration(1+3*r.IntN(2))
	if r.IntN(2) == 0 {
		tr.via = viaDCGM
	}
	tr.via.described = true
	tr.pattern = load.Concurrency(1 + r.IntN(8))
	if r.IntN(3) == 0 {
		tr.pattern = load.Arrivals{Rate: between(r, 0.7, 8), Burstiness: 1, Seed: seed}
	}
	tr.output = min(20+r.IntN(130), int(seconds/tokenSeconds))
	tr.input = 1 + r.IntN(10*tr.output)
	return tr
}

// A habit changes a trial, by an amount that it draws.
type habit struct {
	name  string
	apply func(*trial, *rand.Rand)
}

func habits() []habit {
	seconds := func(r *rand.Rand, low, high float64) time.Duration { return energy.Duration(between(r, low, high)) }
	return []habit{
		{"a long lag", func(tr *trial, r *rand.Rand) { tr.options.Sensor.Lag = seconds(r, 0.15, 0.45) }},
		{"a gradual fall", func(tr *trial, r *rand.Rand) { tr.options.Habits.Fall = seconds(r, 0.03, 0.4) }},
		{"idle that rises", func(tr *trial, r *rand.Rand) { tr.options.Habits.IdleRiseW = between(r, 10, 60) }},
		{"a coarse counter", func(tr *trial, r *rand.Rand) {
			tr.options.Habits.CounterStepJ = []float64{1, 5, 10, 20, 50}[r.IntN(5)]
		}},
		{"a counter that steps back", func(tr *trial, r *rand.Rand) { tr.options.Habits.StepBackJ = between(r, 20, 300) }},
		{"a counter that disagrees", func(tr *trial, r *rand.Rand) {
			tr.options.Habits.CounterLoss = between(r, 0.02, 0.2) * float64(1-2*r.IntN(2))
		}},
		{"a counter that loses at each read", func(tr *trial, _ *rand.Rand) {
			tr.options.Habits.ReadLoss = 10 * time.Millisecond
			tr.via.interval, tr.via.refresh = viaDCGM.interval, viaDCGM.refresh
		}},
		{"a slow exporter", func(tr *trial, r *rand.Rand) {
			tr.via.interval, tr.via.refresh = viaDCGM.interval, seconds(r, 0.2, 1.2)
		}},
		{"readings of 65,535 W", func(tr *trial, r *rand.Rand) { tr.options.Habits.GlitchEvery = 50 + r.IntN(100) }},
		{"power alone", func(tr *trial, _ *rand.Rand) { tr.via.counter = false }},
		{"a one-second mean alone", func(tr *trial, _ *rand.Rand) { tr.via.counter, tr.via.averaged = false, true }},
		{"load in step with power alone", func(tr *trial, r *rand.Rand) {
			tr.via.counter = false
			tr.options.Sensor.Period, tr.options.Sensor.Aperture = 100*time.Millisecond, 25*time.Millisecond
			rate := []float64{2, 5, 10}[r.IntN(3)]
			tr.pattern = load.Arrivals{Rate: rate}
			tr.input, tr.output = 20, min(tr.output, int(between(r, 50, 120)/rate))
		}},
	}
}

func drawHabits(tr *trial, r *rand.Rand) {
	for _, h := range habits() {
		if r.IntN(6) == 0 {
			h.apply(tr, r)
		}
	}
}

// run takes a trial through the recorder and tally. A run that rests waits as long as any does for
// idle power to be confirmed; the others stop as soon as the window's end is resolved.
func (tr trial) run(t *testing.T, rests bool) (res *result.Result, truth sim.Truth) {
	synctest.Test(t, func(t *testing.T) {
		b := startBench(tr.via, tr.options)
		defer b.Close()
		defer b.recorder.Stop()
		time.Sleep(max(3*time.Second, min(5*tr.via.refresh, 6*time.Second)))
		b.record(journal.Record{Baseline: &journal.Span{To: b.now()}})
		var quietSince time.Duration
		if tr.warm {
			b.Batcher.Generate(t.Context(), 300, 40, func(int) bool { return true })
			quietSince = b.now()
		}
		testbench.Must(t, b.recorder.Settle(t.Context(), quietSince))
		began := b.now()
		lastRequest := energy.Duration(float64(tr.output) * tokenSeconds)
		sending, stop := context.WithTimeout(t.Context(), max(tr.length-lastRequest, time.Millisecond))
		defer stop()
		tr.pattern.Run(sending, math.MaxInt, func(id int) load.Send {
			return func(time.Time) {
				request := journal.Request{Phase: journal.Measured, ID: id, Start: b.now(), TokenSource: "usage", InputTokens: &tr.input}
				made, _ := b.Batcher.Generate(t.Context(), tr.input, tr.output, func(int) bool { return true })
				request.OutputTokens = &made
				request.End = new(b.now())
				b.record(journal.Record{Request: &request})
			}
		})
		ended := b.now()
		if tr.cut {
			b.record(journal.Record{Window: &journal.Window{From: began, To: &ended, Cut: true}})
		}
		testbench.Must(t, b.recorder.Settle(t.Context(), ended))
		if rests {
			time.Sleep(ended + draw.LongestRest - b.now())
		}
		b.recorder.Stop()
		run, err := tally.Compute(b.memory.Log(), "")
		testbench.Must(t, err)
		res = &run.Result
		truth = b.Truth(*res.Window.Start, res.Window.Start.Add(energy.Duration(*res.Window.Seconds)))
	})
	return res, truth
}

// A coverage counts how often the figures that were given held the truth.
type coverage struct {
	runs, held int
	halfWidths []float64
}

func (c *coverage) add(f figures.Figure, truth float64) {
	c.runs++
	e := f.Estimate
	if e == nil {
		return
	}
	c.halfWidths = append(c.halfWidths, 100*(e.High-e.Low)/2/truth)
	if e.Low <= truth && truth <= e.High {
		c.held++
	}
}

func (c *coverage) check(t *testing.T, name string, leastHeld, leastGiven float64) {
	t.Helper()
	given := 100 * float64(len(c.halfWidths)) / float64(c.runs)
	held := 100 * float64(c.held) / float64(len(c.halfWidths))
	t.Logf("%s, %d runs: given %.1f %%, of which held %.1f %%, median half-width %.1f %%", name, c.runs, given, held, stats.Summarize(c.halfWidths).P50)
	if held < leastHeld {
		t.Errorf("%s: want the truth held %g %% of the time", name, leastHeld)
	}
	if given < leastGiven {
		t.Errorf("%s: want a figure %g %% of the time", name, leastGiven)
	}
}

func checkTrials(t *testing.T, runs uint64, leastHeld, leastGiven float64, change func(*trial, *rand.Rand)) {
	var total, above coverage
	for seed := range testbench.Cases(t, runs) {
		r := rand.New(rand.NewPCG(seed, 17))
		tr := plainTrial(r, seed)
		change(&tr, r)
		res, truth := tr.run(t, seed%2 == 0)
		total.add(res.Energy.TotalJ, truth.EnergyJ)
		above.add(res.Energy.AboveIdleJ, truth.EnergyJ-truth.IdleW**res.Window.Seconds)
	}
	total.check(t, "total", leastHeld, leastGiven)
	above.check(t, "above idle", leastHeld, leastGiven)
}

func TestIntervalsHoldWithHabitsDrawnAtRandom(t *testing.T) {
	t.Parallel()
	checkTrials(t, 1000, 93, 95, drawHabits)
}

func TestCutWindowsHoldWithHabitsDrawnAtRandom(t *testing.T) {
	t.Parallel()
	checkTrials(t, 200, 93, 85, func(tr *trial, r *rand.Rand) {
		drawHabits(tr, r)
		tr.cut = true
	})
}

func TestIntervalsHoldWithEachHabitAlone(t *testing.T) {
	testbench.OnlyThorough(t, "a share of its runs says too little")
	for _, h := range append(habits(), habit{"none", func(*trial, *rand.Rand) {}}) {
		t.Run(h.name, func(t *testing.T) {
			t.Parallel()
			checkTrials(t, 150, 85, 80, h.apply)
		})
	}
}

func TestASteadyRunBehindAnExporterAt30Seconds(t *testing.T) {
	for name, counter := range map[string]bool{"counter": true, "power alone": false} {
		var total score
		for seed := range testbench.Cases(t, 10) {
			r := rand.New(rand.NewPCG(seed, 30))
			tr := plainTrial(r, seed)
			tr.via = route{interval: time.Second, refresh: 30 * time.Second, counter: counter, averaged: true, described: true}
			tr.length = energy.Duration(between(r, 300, 330))
			tr.pattern, tr.input, tr.output = load.Concurrency(1+r.IntN(2)), 500, 200
			res, truth := tr.run(t, false)
			total.add(t, res.Energy.TotalJ, truth.EnergyJ)
		}
		total.check(t, name, 5, 35)
	}
}
