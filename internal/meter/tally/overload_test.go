package tally

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// offered is ten seconds of Poisson arrivals at a server whose four slots serve 14 a second.
func offered(perSecond float64, seed uint64) *draft {
	const slots, capacity = 4, 14
	random := rand.New(rand.NewPCG(seed, 5))
	log := example()
	log.Requests, log.Client = nil, &journal.Client{}
	free := make([]time.Duration, slots)
	for due := 2 * s; due < 12*s; due += time.Duration(random.ExpFloat64() / perSecond * float64(s)) {
		slices.Sort(free)
		free[0] = max(free[0], due) + time.Duration((0.5+random.Float64())*slots/capacity*float64(s))
		log.Requests = append(log.Requests, journal.Request{Phase: journal.Measured, Start: due, End: new(free[0])})
	}
	return log
}

func TestSeededOverloadIsFoundOnlyWhereTheServerFallsBehind(t *testing.T) {
	const seeds = 50
	for seed := range uint64(seeds) {
		for _, rate := range []float64{1, 4, 9} {
			found := compute(t, offered(rate, seed)).Result.Overload
			if found != nil {
				t.Errorf("seed %d, %g a second: got %+v", seed, rate, found)
			}
		}
		found := compute(t, offered(24, seed)).Result.Overload
		if found == nil {
			t.Fatalf("seed %d: 24 a second is not called overload", seed)
		}
		if math.Abs(found.ServedPerSecond-14) > 2 {
			t.Errorf("seed %d: got %+v, want 14 served", seed, found)
		}
	}
}

func TestAClosedLoopIsNeverOverloaded(t *testing.T) {
	log := offered(24, 1)
	log.Client.Slots = 240
	found := compute(t, log).Result.Overload
	if found != nil {
		t.Errorf("got %+v", found)
	}
}
