package capacity

import (
	"math"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// oneSlot has a server that takes one request at a time: 0.1 s to the first of its 10 tokens, and
// 0.1 s to each next. It draws 50 W, and 200 W more meanwhile.
func oneSlot(t *testing.T, devices ...estimate.Device) *estimate.Book {
	var book estimate.Book
	for _, together := range []int{1, 4} {
		run := &estimate.Run{IdleW: 50, StepS: 1}
		for i := range 12 {
			waited := float64(i % together)
			run.Requests = append(run.Requests, estimate.Flight{StartS: float64(i) - waited, TTFTS: waited + 0.1, LatencyS: waited + 1, Input: 10, Output: 10})
			run.AboveIdleW = append(run.AboveIdleW, 200)
		}
		setup := estimate.Setup{Method: estimate.Attributed, Concurrency: together, Devices: devices}
		p := estimate.NewProfile(setup, []estimate.Row{estimate.NewRow(estimate.Size{Input: 10, Output: 10}, 200)})
		p.Recordings[0].Run = run
		testbench.Must(t, book.Add("p", p, false))
	}
	return &book
}

func evenly(perSecond float64) Traffic {
	var arrivals []estimate.Flight
	for i := range 2000 {
		arrivals = append(arrivals, estimate.Flight{StartS: float64(i) / perSecond, Input: 10, Output: 10})
	}
	return NewTraffic(arrivals)
}

func deployment(t *testing.T, q Question) Deployment {
	q.SLO.Percentile = 0.99
	plan, err := Size(t.Context(), oneSlot(t), []string{"p"}, q)
	testbench.Must(t, err)
	return plan.Deployments[0]
}

func TestTheLeastReplicasAndTheirDay(t *testing.T) {
	for name, slo := range map[string]journal.SLO{"first token": {TTFTMS: new(300.0)}, "between tokens": {TPOTMS: new(300.0)}, "none": {}} {
		for _, perSecond := range []float64{0.5, 2.5, 10.7} {
			d := deployment(t, Question{Traffic: evenly(perSecond), SLO: slo, Rates: journal.Rates{PricePerKWh: new(2.0)}})
			replicas := math.Ceil(perSecond)
			if d.Replicas.Estimate.Value != replicas {
				t.Errorf("%s, %g a second: got %v replicas", name, perSecond, *d.Replicas.Estimate)
			}
			kWh := (50*replicas + 200*perSecond) * 24 / 1000
			if cost := d.Footprint.Cost.Estimate.Value; math.Abs(cost/(2*kWh)-1) > 0.01 {
				t.Errorf("%s, %g a second: a day costs %g, want %g", name, perSecond, cost, 2*kWh)
			}
		}
	}
}

func TestTooFewReplicasMissAndDrawNoMoreThanTheyCan(t *testing.T) {
	d := deployment(t, Question{Traffic: evenly(5), Replicas: 2})
	if *d.SLOMet {
		t.Error("two replicas keep up with the work of five")
	}
	if math.Abs(d.MeanW.Estimate.Value-500) > 10 {
		t.Errorf("they draw %v W", *d.MeanW.Estimate)
	}
}

func TestAnSLOThatOneRequestMissesHasNoAnswer(t *testing.T) {
	d := deployment(t, Question{Traffic: evenly(1), SLO: journal.SLO{TPOTMS: new(50.0)}})
	if !strings.Contains(d.DayJ.Reason, "no number of replicas") {
		t.Errorf("got %+v", d)
	}
}

func TestRandomArrivalsNeedMoreThanEvenOnes(t *testing.T) {
	traffic := AtRate(2.5, estimate.Size{Input: 10, Output: 10})
	if math.Abs(traffic.PerSecond-2.5) > 1e-9 {
		t.Errorf("got %g a second", traffic.PerSecond)
	}
	// Each of n replicas gets gaps of n exponentials. Those are under 0.8 s for 1.7 % at 6, and 0.45 % at 7.
	d := deployment(t, Question{Traffic: traffic, SLO: journal.SLO{TTFTMS: new(300.0)}})
	if d.Replicas.Estimate.Value != 7 {
		t.Errorf("got %v replicas", *d.Replicas.Estimate)
	}
}

func TestAShortTraceIsSizedAsTheDayThatRepeatsIt(t *testing.T) {
	// At 2.002 a second, two replicas fall behind by under a second in ten minutes, and by 86 s in a day.
	for _, perSecond := range []float64{2.002, 4.5} {
		for _, requests := range []int{2, 9, 200} {
			traffic := NewTraffic(evenly(perSecond).arrivals[:requests]).repeated()
			d := deployment(t, Question{Traffic: traffic, SLO: journal.SLO{TTFTMS: new(10_000.0)}})
			replicas := math.Ceil(perSecond)
			if d.Replicas.Estimate.Value != replicas {
				t.Errorf("%d requests at %g a second: got %v replicas", requests, perSecond, *d.Replicas.Estimate)
			}
			tokenJ := (50*replicas + 200*perSecond) / (10 * perSecond)
			if math.Abs(d.JPerOutputToken.Estimate.Value/tokenJ-1) > 0.01 {
				t.Errorf("%d requests at %g a second: got %v J a token, want %g", requests, perSecond, *d.JPerOutputToken.Estimate, tokenJ)
			}
		}
	}
}

func TestMeanPowerIsWithinThePeakAndThePeakWithinTheLimit(t *testing.T) {
	const replicas, limitW = 2, 255
	book := oneSlot(t, estimate.Device{PowerLimitW: limitW})
	for _, perSecond := range []float64{0.5, 1.999, 5} {
		plan, err := Size(t.Context(), book, []string{"p"}, Question{Traffic: evenly(perSecond), Replicas: replicas})
		testbench.Must(t, err)
		d := plan.Deployments[0]
		mean, peak := *d.MeanW.Estimate, *d.PeakW.Estimate
		for name, pair := range map[string][2]float64{
			"mean and peak":    {mean.Value, peak.Value},
			"their upper ends": {mean.High, peak.High},
			"peak and limit":   {peak.High, replicas * limitW},
			"day and limit":    {d.DayJ.Estimate.High, replicas * limitW * daySeconds},
		} {
			if pair[0] > pair[1] {
				t.Errorf("%g a second, %s: %g is over %g", perSecond, name, pair[0], pair[1])
			}
		}
	}
}
