package highest

import (
	"math"
	"math/rand/v2"
	"testing"
)

func play(try func(load float64) probe) (probes []probe) {
	r := Range{Least: 0.05, Start: 4, Most: 10_000}
	for load, more := r.next(nil); more && len(probes) < mostLoads; load, more = r.next(probes) {
		probes = append(probes, try(load))
	}
	return probes
}

func TestItClosesInOnAnyLimitInAboutTenRuns(t *testing.T) {
	const cases = 500
	for name, strainAt := range map[string]func(share float64) float64{
		"a queue":      func(share float64) float64 { return 0.2 / max(1-0.8*share, 0.001) },
		"a slope":      func(share float64) float64 { return 0.8 + 0.2*share },
		"a cliff":      func(share float64) float64 { return 0.05 + max(0, 200*(share-1)+0.95) },
		"no latencies": func(float64) float64 { return 0 },
	} {
		random := rand.New(rand.NewPCG(1, 2))
		runs := 0
		for range cases {
			limit := 0.2 * math.Pow(2500, random.Float64())
			probes := play(func(load float64) probe {
				return probe{load: load, kept: load <= limit, strain: strainAt(load / limit)}
			})
			low, _ := bracket(probes)
			if low.load*closeEnough < limit {
				t.Fatalf("%s: got %g for %g, from %v", name, low.load, limit, probes)
			}
			runs += len(probes)
		}
		t.Logf("%s: %.1f runs", name, float64(runs)/cases)
		if runs > 11*cases {
			t.Errorf("%s takes %.1f runs", name, float64(runs)/cases)
		}
	}
}

func TestOneSlowRunDoesNotEndTheSearch(t *testing.T) {
	const limit = 40
	probes := play(func(load float64) probe {
		if load == 4 { // the first, on a cold server
			return probe{load: load, strain: 3}
		}
		return probe{load: load, kept: load <= limit, strain: 0.2 / max(1-0.8*load/limit, 0.001)}
	})
	low, _ := bracket(probes)
	if low.load*closeEnough < limit {
		t.Errorf("got %g from %v", low.load, probes)
	}
}
