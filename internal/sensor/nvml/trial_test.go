//go:build linux && cgo

package nvml

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A habit is how a card and its surroundings behave in a trial.
type habit struct {
	loses       time.Duration // of energy, at each read
	callTime    time.Duration
	noise       float64
	misses      float64       // the share of the energy that the counter misses, read or not
	othersEvery time.Duration // another process reads the counter
	burstsOf    time.Duration // the mean length of bursts of work, and of the gaps between them
	hiccups     bool          // the host holds up some calls
}

// tried runs a trial on a virtual clock.
func tried(t *testing.T, h habit, seed uint64) (found *loss, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		s := sim.DefaultSensor()
		s.Noise += h.noise
		card := sim.NewCard(s, seed)
		card.SetHabits(sim.Habits{ReadLoss: h.loses, CounterLoss: h.misses})
		read := func() sim.Reading {
			card.Disturb()
			return card.Read(time.Now())
		}
		done := make(chan struct{})
		var others sync.WaitGroup
		defer others.Wait()
		defer close(done)
		repeat := func(step func() time.Duration) {
			others.Go(func() {
				for {
					select {
					case <-done:
						return
					case <-time.After(step()):
					}
				}
			})
		}
		if h.othersEvery > 0 {
			repeat(func() time.Duration {
				read()
				return h.othersEvery
			})
		}
		if h.burstsOf > 0 {
			random := rand.New(rand.NewPCG(seed, 1))
			busy := false
			repeat(func() time.Duration {
				busy = !busy
				card.Draw(map[bool]float64{false: 75, true: 400}[busy])
				return time.Duration(random.ExpFloat64() * float64(h.burstsOf))
			})
		}
		time.Sleep(2 * time.Second)

		random := rand.New(rand.NewPCG(seed, 2))
		began := time.Now()
		found = tryCounter(t.Context(), func() sensor.Reading {
			if h.hiccups && random.IntN(30) == 0 {
				time.Sleep(150 * time.Millisecond)
			}
			time.Sleep(h.callTime)
			joules := read().CounterJ
			time.Sleep(h.callTime)
			return sensor.Reading{Joules: &joules, Watts: new(read().InstantW)}
		})
		took = time.Since(began)
	})
	return found, took
}

func TestATrialTellsACounterThatLosesEnergyFromOneThatDoesNot(t *testing.T) {
	const ms = time.Millisecond
	runs := int(testbench.Cases(t, 40))
	for name, c := range map[string]struct {
		habit
		wrongPercent int
		meanTime     time.Duration
	}{
		"sound, at idle":             {habit{}, 0, 300 * ms},
		"sound, noisy":               {habit{noise: 0.1}, 0, 600 * ms},
		"sound, with slow calls":     {habit{callTime: 8 * ms}, 0, 800 * ms},
		"sound, slow and held up":    {habit{callTime: 25 * ms, hiccups: true}, 1, 3 * time.Second},
		"sound, on a busy host":      {habit{hiccups: true}, 1, 1500 * ms},
		"sound, amid short bursts":   {habit{burstsOf: 40 * ms}, 2, time.Second},
		"sound, amid long bursts":    {habit{burstsOf: 500 * ms}, 2, time.Second},
		"sound, but it reads low":    {habit{misses: 0.4}, 0, 2500 * ms},
		"sound, but it reads high":   {habit{misses: -1}, 0, 600 * ms},
		"lossy, at idle":             {habit{loses: 10 * ms}, 0, 1600 * ms},
		"lossy, by little":           {habit{loses: 1 * ms}, 0, 6 * time.Second},
		"lossy, noisy":               {habit{loses: 10 * ms, noise: 0.1}, 0, 1600 * ms},
		"lossy, with slow calls":     {habit{loses: 10 * ms, callTime: 8 * ms}, 0, 2 * time.Second},
		"lossy, on a busy host":      {habit{loses: 10 * ms, hiccups: true}, 3, 4 * time.Second},
		"lossy, amid short bursts":   {habit{loses: 10 * ms, burstsOf: 40 * ms}, 0, 2 * time.Second},
		"lossy, amid long bursts":    {habit{loses: 10 * ms, burstsOf: 500 * ms}, 0, 2 * time.Second},
		"lossy, and polled at 10 Hz": {habit{loses: 10 * ms, othersEvery: 100 * ms}, 0, 1600 * ms},
		"lossy, and polled at 60 Hz": {habit{loses: 10 * ms, othersEvery: 17 * ms}, 0, 1600 * ms},
	} {
		wrong := 0
		var total time.Duration
		for seed := range uint64(runs) {
			found, took := tried(t, c.habit, seed)
			total += took
			if (found != nil) != (c.loses > 0) {
				wrong++
			}
		}
		mean := total / time.Duration(runs)
		t.Logf("%s: %d of %d are wrong, in %s each", name, wrong, runs, mean.Round(ms))
		if allowed := (c.wrongPercent*runs + 99) / 100; wrong > allowed {
			t.Errorf("%s: over %d are wrong", name, allowed)
		}
		if mean > c.meanTime {
			t.Errorf("%s: it takes over %s", name, c.meanTime)
		}
	}
}
