package sim

import (
	"math"
	"testing"
	"testing/synctest"
	"time"
)

// generateUnder gives the seconds and the true joules of one request.
func generateUnder(t *testing.T, settings Settings) (seconds, joules float64) {
	synctest.Test(t, func(t *testing.T) {
		s := Start(DefaultOptions())
		defer s.Close()
		if err := s.Batcher.Govern(settings); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		_, charge := s.Batcher.Generate(t.Context(), 100, 200, func(int) bool { return true })
		seconds = time.Since(began).Seconds()
		joules = s.Card.Energy(began, time.Now())
		for _, charged := range []float64{charge.AboveIdleJ, charge.ByWorkJ} {
			if math.Abs(charged+idleW*seconds-joules) > 1e-3 {
				t.Errorf("under %+v it was charged %g J above idle, of %g J in all", settings, charged, joules)
			}
		}
	})
	return seconds, joules
}

// The bounds are those of the real sweeps.
func TestAPowerLimitSavesWhatRealOnesDo(t *testing.T) {
	freeSeconds, freeJoules := generateUnder(t, Settings{})
	freeW := freeJoules / freeSeconds
	var bestW, leastJ float64 = 0, math.Inf(1)
	for limit := 200.0; limit <= 700; limit += 20 {
		seconds, joules := generateUnder(t, Settings{PowerLimitW: limit})
		if limit > leastLimitW && joules/seconds > limit { // at the least, a prefill is over it even at the slowest clock
			t.Errorf("it drew %g W under a limit of %g", joules/seconds, limit)
		}
		if limit > 0.72*freeW && seconds > 1.1*freeSeconds {
			t.Errorf("%g W slows it %.2f times", limit, seconds/freeSeconds)
		}
		if joules < leastJ {
			bestW, leastJ = limit, joules
		}
	}
	if saving := 1 - leastJ/freeJoules; saving < 0.21 || saving > 0.32 {
		t.Errorf("the best limit saves %.2f", saving)
	}
	if share := bestW / freeW; share < 0.55 || share > 0.8 {
		t.Errorf("the best limit is %.2f of its power", share)
	}
}

func TestAClockSavesWhereALimitDoesNotBind(t *testing.T) {
	_, free := generateUnder(t, Settings{})
	for name, c := range map[string]struct {
		settings    Settings
		least, most float64
	}{
		"the fastest clock and the highest limit": {Settings{700, 1980}, 1, 1},
		"a limit over what it draws":              {Settings{PowerLimitW: 600}, 1, 1},
		"a middling clock":                        {Settings{ClockMHz: 1200}, 0.68, 0.79},
		"the slowest clock":                       {Settings{ClockMHz: 345}, 1.1, 2},
	} {
		_, joules := generateUnder(t, c.settings)
		if share := joules / free; share < c.least || share > c.most {
			t.Errorf("%s takes %.3f of the energy", name, share)
		}
	}
}
