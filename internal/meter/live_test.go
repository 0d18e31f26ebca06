package meter

import (
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func onLive(t *testing.T, test func(*testing.T, *Recorder, *sim.Simulator)) {
	synctest.Test(t, func(t *testing.T) {
		simulator := sim.Start(sim.DefaultOptions())
		defer simulator.Close()
		live, err := Open(t.Context(), Choice{
			Measurement: Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}}, Transport: testbench.InProcess{Handler: simulator.Handler()},
		})
		testbench.Must(t, err)
		defer live.Stop()
		test(t, live, simulator)
	})
}

func TestTheRunningTotalFollowsTheCardWhileOldReadingsGo(t *testing.T) {
	onLive(t, func(t *testing.T, live *Recorder, s *sim.Simulator) {
		sum := live.StartTotal()
		opened, kept := time.Now(), live.Mark()
		var last float64
		for step := range 60 {
			total, err := sum.Joules()
			truth := s.Card.Energy(opened, time.Now())
			if e := total.Estimate; err != nil || e == nil || e.Value < last || math.Abs(e.Value-truth) > 0.002*truth+50 {
				t.Fatalf("after %s: got %+v, %q, %v; the truth is %g", time.Since(opened), e, total.Reason, err, truth)
			}
			last = total.Estimate.Value
			s.Card.Draw(float64(100 + step%5*100))
			if step == 30 { // past two folds
				end := time.Now()
				res, err := live.Window(t.Context(), journal.Window{From: kept.At, To: new(live.Now()), Cut: true})
				testbench.Must(t, err)
				if e, truth := res.Energy.TotalJ.Estimate, s.Card.Energy(opened, end); e == nil || truth < e.Low || truth > e.High {
					t.Errorf("the long window: got %+v; the truth is %g", e, truth)
				}
				kept.Release()
			}
			time.Sleep(4321 * time.Millisecond)
		}
		live.Stop()
		if oldest := live.Now() - live.history.records[0].at; oldest > foldEvery+forgetEvery+leastLead {
			t.Errorf("readings of %s ago are still held", oldest)
		}
		if _, err := sum.Joules(); !errors.Is(err, ErrStopped) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestTheRunningTotalIsNullWhileTheSensorIsGoneAndThenReturns(t *testing.T) {
	onLive(t, func(t *testing.T, live *Recorder, s *sim.Simulator) {
		sum := live.StartTotal()
		opened := time.Now()
		time.Sleep(5 * time.Second)
		dead, err := sim.ParseFaults([]string{"blank-values"})
		testbench.Must(t, err)
		s.SetFaults(dead)
		time.Sleep(foldEvery)
		if total, _ := sum.Joules(); total.Estimate != nil || total.Reason == "" {
			t.Errorf("with no sensor: got %+v", total.Estimate)
		}
		s.SetFaults(nil)
		time.Sleep(5 * time.Second)
		total, _ := sum.Joules()
		if e, truth := total.Estimate, s.Card.Energy(opened, time.Now()); e == nil || math.Abs(e.Value/truth-1) > 0.01 {
			t.Errorf("got %+v, %q; the truth is %g", e, total.Reason, truth)
		}
	})
}

func TestShortWindowsWithNothingKnownOfWhatIsBesideThem(t *testing.T) {
	const windows = 50
	for name, beside := range map[string]float64{"at rest": 75, "amid other work": 250} {
		onLive(t, func(t *testing.T, live *Recorder, s *sim.Simulator) {
			var off, width, held float64
			for i := range windows {
				s.Card.Draw(beside)
				time.Sleep(time.Duration(500+7*i) * time.Millisecond)
				mark, from := live.Mark(), time.Now()
				s.Card.Draw(400)
				time.Sleep(350 * time.Millisecond)
				s.Card.Draw(beside)
				truth := s.Card.Energy(from, time.Now())
				res, err := live.Window(t.Context(), journal.Window{From: mark.At, To: new(live.Now()), Cut: true})
				testbench.Must(t, err)
				mark.Release()
				e := res.Energy.TotalJ.Estimate
				if off, width = off+100*math.Abs(e.Value/truth-1)/windows, width+50*(e.High-e.Low)/truth/windows; truth >= e.Low && truth <= e.High {
					held += 100.0 / windows
				}
			}
			if t.Logf("%s: %.2f %% off, %.0f %% held, half-width %.0f %%", name, off, held, width); off > 5 || held < 90 {
				t.Error("want it within 5 %, and the truth held 90 % of the time")
			}
		})
	}
}
