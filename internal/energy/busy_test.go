package energy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// readOnABusyHost polls a counter that updates every 101 ms, every 61 ms. One poll in twenty is held up
// for as long as stall, before or after it has read the value.
func (b burst) readOnABusyHost(random *rand.Rand, stall, until float64) (counter []Sample) {
	const period, poll = 0.101, 0.061
	phase := period * random.Float64()
	var previous float64
	for began := 0.0; began < until; {
		read, ended := began, began
		if random.IntN(20) == 0 {
			ended += stall * random.Float64()
			read = []float64{began, ended}[random.IntN(2)]
		}
		describes := math.Floor((read+phase)/period)*period - phase - 0.02
		counter = append(counter, Sample{Since: Duration(previous), At: Duration(ended), Value: 1e6 + b.joules(describes)})
		previous = began
		began = max(ended, (math.Floor(began/poll+1e-9)+1)*poll) // a ticker keeps one tick for a late reader
	}
	return counter
}

// A rhythm that is fitted across an update that passed unseen is up to 20 % out on these.
func TestAHeldUpPollDoesNotSkewAShortWindow(t *testing.T) {
	const idleJ = 90
	idle, window := burst{9, 9}, Window{Duration(0.85), Duration(2.35)}
	var errors []float64
	for seed := range uint64(500) {
		counter := idle.readOnABusyHost(rand.New(rand.NewPCG(seed, 1)), 0.15, 3)
		m, err := NewTimeline(counter, nil, Traits{}).Energy(window)
		testbench.Must(t, err)
		if m.Joules.Low > idleJ || m.Joules.High < idleJ {
			t.Errorf("seed %d: %+v does not hold %d J", seed, m.Joules, idleJ)
		}
		errors = append(errors, 100*math.Abs(m.Joules.Value/idleJ-1))
	}
	if worst := slices.Max(errors); worst > 5 {
		t.Errorf("the worst is %.1f %% off", worst)
	}
}
