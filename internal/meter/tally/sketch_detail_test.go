package tally

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/sensor"
)

func TestThinningKeepsEachStepsExtremesAndInventsNothing(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		most := 30 + random.IntN(1200)
		kept := sampler{span: energy.Window{To: 100 * s}, most: most, longest: s}
		var all []sketch.Sample
		for at := time.Duration(0); at < 100*s; at += time.Duration(1+random.IntN(200)) * time.Millisecond {
			if at < 40*s || at > 65*s {
				all = append(all, sketch.Sample{At: at.Seconds(), Value: float64(random.IntN(50))})
				kept.add(at, at, all[len(all)-1].Value)
			}
		}
		got := kept.close()
		known := slices.DeleteFunc(slices.Clone(got.Samples), func(one sketch.Sample) bool { return math.IsNaN(one.Value) })
		if gaps := len(got.Samples) - len(known); gaps != 2 || len(got.Samples) > most+1 {
			t.Fatalf("seed %d: %d samples for a limit of %d, with %d gaps", seed, len(got.Samples), most, gaps)
		}
		if got.Step == 0 {
			if !slices.Equal(known, all) {
				t.Fatalf("seed %d: a series that is not thinned differs", seed)
			}
			continue
		}
		extremes := func(samples []sketch.Sample) string {
			low, high := map[int]float64{}, map[int]float64{}
			for _, one := range samples {
				step := int(one.At / got.Step)
				low[step] = min(low[step], one.Value-100)
				high[step] = max(high[step], one.Value)
			}
			return fmt.Sprint(low, high)
		}
		invented := slices.ContainsFunc(known, func(one sketch.Sample) bool { return !slices.Contains(all, one) })
		if invented || extremes(known) != extremes(all) {
			t.Fatalf("seed %d: got %v", seed, known)
		}
	}
}

func TestTheRequestsInFlightAddUpToTheirTimes(t *testing.T) {
	log := example()
	log.LastReading = 13 * s
	samples := sketchOf(t, compute(t, log)).Detail.InFlight.Samples
	var seconds float64
	for i, next := range samples[1:] {
		seconds += samples[i].Value * (next.At - samples[i].At)
	}
	if math.Abs(seconds-10) > 1e-9 {
		t.Errorf("got %g s from %v", seconds, samples)
	}
}

func TestAThinnedSumIsOfMeansAndNotOfExtremes(t *testing.T) {
	log := example()
	log.LastReading = 13 * s
	log.Devices = []sensor.Device{{ID: "a", Kind: sensor.GPU}, {ID: "b", Kind: sensor.GPU}}
	var readings []journal.Reading
	for n := range 2601 { // the cards take turns, so together they are steady
		at := time.Duration(n) * 5 * time.Millisecond
		for card := range 2 {
			readings = append(readings, journal.Reading{Device: card, Since: at, At: at, Watts: new(float64(100 + 200*((n+card)%2)))})
		}
	}
	log.Readings = journal.Rows(readings)
	sum := sketchOf(t, compute(t, log)).Detail.Sums[0]
	if sum.Step == 0 || slices.ContainsFunc(sum.Samples[:len(sum.Samples)-1], func(one sketch.Sample) bool { return !(math.Abs(one.Value-400) < 1e-6) }) {
		t.Errorf("got %.300s", fmt.Sprint(sum))
	}
}
