package idle_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/idle/afterwork"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const trueW = 75

func onCard(t *testing.T, test func(*testing.T, *meter.Recorder, *sim.Card)) {
	synctest.Test(t, func(t *testing.T) {
		simulator := sim.Start(sim.DefaultOptions())
		defer simulator.Close()
		r, err := meter.Open(t.Context(), meter.Choice{
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}},
			Transport:   testbench.InProcess{Handler: simulator.Handler()},
		})
		testbench.Must(t, err)
		defer r.Stop()
		test(t, r, simulator.Card)
	})
}

func TestEachPolicyGivesItsPowerInItsTime(t *testing.T) {
	known := func(watts float64) idle.Power { return idle.Power{{Watts: energy.Exactly(watts)}} }
	const length, tooShort = 3 * time.Second, 50 * time.Millisecond
	lenient := idle.Check{Length: time.Second, Drift: 0.1}
	strict := idle.Check{Length: time.Second, Drift: 0.1, Strict: true}
	for name, c := range map[string]struct {
		policy idle.Policy
		source idle.Source
		watts  float64
		takes  time.Duration
	}{
		"measured after a rest":   {idle.Policy{Rest: time.Second, Length: length}, idle.Measured, trueW, 4 * time.Second},
		"trusted":                 {idle.Policy{Known: known(200), Rest: time.Second, Length: length}, idle.Trusted, 200, 0},
		"borne out":               {idle.Policy{Known: known(80), Check: lenient, Length: length}, idle.Checked, 80, time.Second},
		"borne out strictly":      {idle.Policy{Known: known(80), Check: strict, Length: length}, idle.Checked, 80, time.Second},
		"ruled out twice":         {idle.Policy{Known: known(90), Check: lenient, Length: length}, idle.Measured, trueW, 7 * time.Second},
		"ruled out strictly":      {idle.Policy{Known: known(90), Check: strict, Length: length}, idle.Measured, trueW, 4 * time.Second},
		"given the benefit":       {idle.Policy{Known: known(90), Check: idle.Check{Length: tooShort}, Length: length}, idle.Checked, 90, tooShort},
		"strictly not to be seen": {idle.Policy{Known: known(trueW), Check: idle.Check{Length: tooShort, Drift: 0.1, Strict: true}, Length: length}, idle.Measured, trueW, length + tooShort},
	} {
		t.Run(name, func(t *testing.T) {
			onCard(t, func(t *testing.T, r *meter.Recorder, _ *sim.Card) {
				began := time.Now()
				look, source, err := idle.Establish(t.Context(), r, c.policy)
				testbench.Must(t, err)
				if source != c.source {
					t.Errorf("the source is %d, want %d", source, c.source)
				}
				if got := look.Power.Sum().Value; math.Abs(got/c.watts-1) > 0.01 {
					t.Errorf("got %g W, want %g", got, c.watts)
				}
				if took := time.Since(began); took != c.takes {
					t.Errorf("it took %s, want %s", took, c.takes)
				}
			})
		})
	}
}

func TestTheTailOfWorkDoesNotRuleOutAKnownPower(t *testing.T) {
	onCard(t, func(t *testing.T, r *meter.Recorder, card *sim.Card) {
		card.Draw(400)
		time.AfterFunc(time.Second, card.Rest)
		policy := idle.Policy{Known: idle.Power{{Watts: energy.Exactly(trueW)}}, Check: idle.Check{Length: time.Second, Drift: 0.1}, Length: time.Second}
		_, source, err := idle.Establish(t.Context(), r, policy)
		testbench.Must(t, err)
		if source != idle.Checked {
			t.Errorf("the source is %d", source)
		}
	})
}

func TestASurveyWhoseIntervalIsTooShortSaysSo(t *testing.T) {
	onCard(t, func(t *testing.T, r *meter.Recorder, _ *sim.Card) {
		_, err := idle.Survey{Interval: 50 * time.Millisecond, Batches: 1, Repetitions: 2}.Run(t.Context(), r, func(int, float64) {})
		if err == nil || !strings.Contains(err.Error(), "too few sensor updates") {
			t.Errorf("got %v", err)
		}
	})
}

func TestATrackerDropsWhatItSawOfACardThatHadNotWorked(t *testing.T) {
	onCard(t, func(t *testing.T, r *meter.Recorder, card *sim.Card) {
		tracker := afterwork.Tracker{Length: time.Second}
		look := func(watts float64) float64 {
			card.Draw(watts)
			time.Sleep(time.Second)
			from := r.Now()
			time.Sleep(2 * time.Second)
			tracker.Observe(r, journal.Span{From: from, To: r.Now()})
			return math.Round(tracker.Power().Sum().Value / 10)
		}
		got := []float64{look(60), look(60)}
		tracker.Worked()
		got = append(got, look(100), look(100), look(200))
		if want := []float64{6, 6, 10, 10, 10}; !slices.Equal(got, want) {
			t.Errorf("got %v tens of watts, want %v", got, want)
		}
	})
}
