package measure

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Each run goes through all that `wattmark measure` does but start a process: the
// exporter's page, the sampler, the journal on disk and the result folder.
func TestAShortBurstAtAnyPhase(t *testing.T) {
	const truth = 300 * 0.35
	runs := int(testbench.Cases(t, 200))
	for name, refresh := range map[string]time.Duration{"read directly": 0, "behind an exporter's 33 ms": 33 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var errors, halfWidths, naive []float64
			held := 0
			for seed := range uint64(runs) {
				var res *result.Result
				synctest.Test(t, func(t *testing.T) {
					r := rand.New(rand.NewPCG(seed, 1))
					s := sim.Start(sim.Options{Seed: seed, Refresh: refresh, Sensor: sim.Sensor{
						Period: 100 * time.Millisecond, Lag: time.Duration(r.IntN(80)) * time.Millisecond, Aperture: 25 * time.Millisecond, Noise: 0.003,
					}})
					defer s.Close()
					card := s.Card
					card.Draw(60)
					time.Sleep(time.Second + time.Duration(r.Int64N(int64(time.Second))))
					var err error
					res, err = Run(t.Context(), spec.Measure{
						Args: []string{"burst"}, ResultsDir: dir, Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}},
					}, Options{
						Transport: testbench.InProcess{Handler: s.Handler()},
						NotBefore: time.Now().Add(time.Second + time.Duration(seed)*100*time.Millisecond/time.Duration(runs)),
						Execute: func() (runner.Exit, error) {
							before := card.Read(time.Now()).CounterJ
							card.Draw(300)
							time.Sleep(350 * time.Millisecond)
							card.Draw(60)
							naive = append(naive, 100*math.Abs((card.Read(time.Now()).CounterJ-before)/truth-1))
							return runner.Exit{}, nil
						},
					})
					testbench.Must(t, err)
				})
				e := res.Energy.TotalJ.Estimate
				if e == nil {
					t.Fatalf("seed %d: %s", seed, res.Energy.TotalJ.Reason)
				}
				if e.Low <= truth && truth <= e.High {
					held++
				}
				errors, halfWidths = append(errors, 100*math.Abs(e.Value/truth-1)), append(halfWidths, 100*(e.High-e.Low)/2/truth)
			}
			e, w, n := stats.Summarize(errors), stats.Summarize(halfWidths), stats.Summarize(naive)
			t.Logf("error mean %.2f %% and worst %.2f %%, truth held %d of %d, half-width mean %.1f %% and widest %.1f %%; the counter at the two ends is %.0f %% off",
				e.Avg, e.Max, held, runs, w.Avg, w.Max, n.Avg)
			if e.Avg > 2 || held < 93*runs/100 || w.Max >= 10 || n.Avg < 10 {
				t.Error("want 2 % on average, the truth held 93 times in 100 and a half-width under 10 %, where the plain method is 10 % off")
			}
		})
	}
}

func TestBehindASlowExporter(t *testing.T) {
	const refresh = 30 * time.Second
	for _, length := range []time.Duration{energy.LongEnough(refresh), 5 * time.Minute} {
		for seed := range testbench.Cases(t, 1) {
			synctest.Test(t, func(t *testing.T) {
				s := sim.Start(sim.Options{Seed: seed, Refresh: refresh, Sensor: sim.DefaultSensor()})
				defer s.Close()
				time.Sleep(refresh + time.Duration(seed)*7*time.Second)
				var advice, toldBefore string
				res, err := Run(t.Context(), spec.Measure{
					Args: []string{"steady"}, ResultsDir: t.TempDir(), Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}},
				}, Options{
					Transport: testbench.InProcess{Handler: s.Handler()},
					Advise:    func(text string) { advice = text },
					Execute: func() (runner.Exit, error) {
						toldBefore = advice
						s.Card.Draw(300)
						time.Sleep(length)
						s.Card.Rest()
						return runner.Exit{}, nil
					},
				})
				testbench.Must(t, err)
				if !strings.Contains(toldBefore, "a steady run needs 4m0s or more") {
					t.Errorf("before the command it said %q", toldBefore)
				}
				total, truth := res.Energy.TotalJ.Estimate, 300*length.Seconds()
				if total == nil {
					t.Fatalf("%s, seed %d: %s", length, seed, res.Energy.TotalJ.Reason)
				}
				if math.Abs(total.Value/truth-1) > 0.05 {
					t.Errorf("%s, seed %d: %.0f J is over 5 %% from %.0f J", length, seed, total.Value, truth)
				}
				if truth < total.Low || truth > total.High {
					t.Errorf("%s, seed %d: %+v misses %.0f J", length, seed, total, truth)
				}
			})
		}
	}
}
