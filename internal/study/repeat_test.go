package study

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/job/measure"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A card that senses 25 ms of each 100 sees a 130 ms burst once or twice, and so one
// run is 20 to 45 % off. The random gaps must bring the mean back.
func TestRepeatsUndoAliasing(t *testing.T) {
	testbench.Costly(t)
	const burst, truth = 130 * time.Millisecond, 300 * 0.13
	synctest.Test(t, func(t *testing.T) {
		faults, err := sim.ParseFaults([]string{"no-counter"})
		testbench.Must(t, err)
		node := sim.Start(sim.Options{Faults: faults, Sensor: sim.Sensor{Period: 100 * time.Millisecond, Aperture: 25 * time.Millisecond, Noise: 0.003}})
		defer node.Close()
		card := node.Card
		card.Draw(60)
		time.Sleep(time.Second)
		var ended time.Time
		s, err := Repeat(t.Context(), spec.Measure{
			Args: []string{"burst"}, Repeat: new(150), ResultsDir: t.TempDir(),
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}, BaselineSeconds: 3},
		}, measure.Options{
			Transport: testbench.InProcess{Handler: node.Handler()},
			Execute: func() (runner.Exit, error) {
				if time.Since(ended) < 2*time.Second {
					t.Error("the card had no time to rest")
				}
				card.Draw(300)
				time.Sleep(burst)
				card.Draw(60)
				ended = time.Now()
				return runner.Exit{}, nil
			},
		}, func(int, *result.Result) {})
		testbench.Must(t, err)
		m := s.Experiments[0].Summary
		total, above := m.TotalJ.Estimate, m.AboveIdleJ.Estimate
		if total == nil || above == nil {
			t.Fatalf("got %+v", m)
		}
		t.Logf("the mean is %+v J, from runs of %.0f to %.0f; the truth is %g", *total, m.EachTotalJ.Min, m.EachTotalJ.Max, truth)
		// The gaps are not seeded. These bounds are five standard errors of the mean.
		if math.Abs(total.Value/truth-1) > 0.1 || total.High-total.Low > 0.25*truth || m.EachTotalJ.Max < 1.3*truth || math.Abs(total.Value-above.Value-60*0.13) > 0.1 {
			t.Errorf("got %+v, of which %+v is above idle", *total, *above)
		}
		if len(s.Warnings) != 1 || s.Warnings[0].Code != "power_aliasing" || s.Status != "complete" {
			t.Errorf("got %s with %v", s.Status, s.Warnings)
		}
	})
}

func TestTheMeanByHand(t *testing.T) {
	run := func(joules, margin, unmeasured float64, id string) *result.Result {
		total := figures.Known(energy.Estimate{Value: joules, Low: joules - margin, High: joules + margin})
		return &result.Result{
			Window: result.Window{Seconds: new(1.0)},
			Energy: figures.Energy{TotalJ: total, MeanW: total, Devices: []figures.Device{{ID: id, UnmeasuredS: &unmeasured}}},
		}
	}
	margin := func(runs ...*result.Result) float64 {
		e := pool(runs, journal.Rates{}).TotalJ.Estimate
		return e.High - e.Value
	}
	same, gappy := run(100, 8, 0, "a"), run(100, 8, 0.1, "a")
	for name, pair := range map[string][2]float64{
		"one run keeps its own":      {margin(same), 8},
		"noise averages down":        {margin(same, same, same, same), 4},
		"time filled in does not":    {margin(same, same, same, gappy), 8},
		"the spread, by Student's t": {margin(run(90, 0, 0, "a"), run(100, 0, 0, "a"), run(110, 0, 0, "a")), 4.303 * 10 / math.Sqrt(3)},
	} {
		if math.Abs(pair[0]-pair[1]) > 0.01 {
			t.Errorf("%s: got %g, want %g", name, pair[0], pair[1])
		}
	}
	lost := run(100, 8, 0, "a")
	lost.Energy.TotalJ = figures.Null("it was lost")
	if f := pool([]*result.Result{same, lost}, journal.Rates{}).TotalJ; f.Estimate != nil || f.Reason != "run 2 has none: it was lost" {
		t.Errorf("got %+v", f)
	}
}
