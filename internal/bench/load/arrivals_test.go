package load

import (
	"maps"
	"math"
	"testing"
	"testing/synctest"

	"gonum.org/v1/gonum/stat"
)

func arrive(t *testing.T, a Arrivals, count int) (s *server) {
	synctest.Test(t, func(t *testing.T) {
		s = newServer()
		a.Run(t.Context(), count, s.prepare)
	})
	return s
}

func TestArrivalsHaveTheirRateAndBurstiness(t *testing.T) {
	const count = 10000
	for _, a := range []Arrivals{{Rate: 20, Burstiness: 1}, {Rate: 0.5, Burstiness: 0.25}, {Rate: 100, Burstiness: 2}} {
		s := arrive(t, a, count)
		var gaps []float64
		for n := 1; n < count; n++ {
			gaps = append(gaps, (s.due[n] - s.due[n-1]).Seconds())
		}
		// Three standard errors, for the mean.
		if mean, std := stat.MeanStdDev(gaps, nil); math.Abs(mean*a.Rate-1) > 0.03*a.Burstiness || math.Abs(std/mean/a.Burstiness-1) > 0.06 {
			t.Errorf("%+v: got %g a second, varying by %g", a, 1/mean, std/mean)
		}
	}
}

func TestACapDelaysArrivalsButNotTheirTimetable(t *testing.T) {
	a := Arrivals{Rate: 10, Burstiness: 1, Seed: 7}
	free := arrive(t, a, 50)
	a.Cap = 3
	capped := arrive(t, a, 50)
	if !maps.Equal(free.due, capped.due) || free.peak <= 3 || capped.peak != 3 || capped.sent[49] <= capped.due[49] {
		t.Errorf("%d and %d were in flight; the last was due at %s and %s", free.peak, capped.peak, free.due[49], capped.due[49])
	}
	if a.Seed++; maps.Equal(arrive(t, a, 50).due, free.due) {
		t.Error("another seed gave the same arrivals")
	}
}
