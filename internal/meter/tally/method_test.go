package tally

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestMethodsByHand(t *testing.T) {
	// The example's tokens come from 3 to 5.5 s and from 8 to 10.5 s, and its window is 2 to 12 s.
	for name, c := range map[string]struct {
		method          journal.Method
		kind, code      string
		seconds, tokens float64
	}{
		"half of each request": {journal.Method{Kind: journal.Windowed, FromSeconds: 2.25, ToSeconds: 7.25}, journal.Windowed, "", 5, 26},
		"past the end":         {journal.Method{Kind: journal.Windowed, FromSeconds: 4, ToSeconds: 60}, journal.Windowed, "window_clipped", 6, 26},
		"wholly past the end":  {journal.Method{Kind: journal.Windowed, FromSeconds: 10, ToSeconds: 60}, journal.Total, "window_clipped", 10, 52},
		"a share left out":     {journal.Method{Kind: journal.SteadyState, DiscardShare: 0.225}, journal.SteadyState, "", 7.75, 39},
		"seconds left out":     {journal.Method{Kind: journal.SteadyState, FromSeconds: 4}, journal.SteadyState, "", 6, 26},
		"level from the start": {journal.Method{Kind: journal.SteadyState, DiscardShare: 0.1, Detect: true}, journal.SteadyState, "", 10, 52},
	} {
		log := example()
		log.Header.Method = c.method
		r := compute(t, log).Result
		if r.Window.Method != c.kind || *r.Window.Seconds != c.seconds || float64(*r.Requests.OutputTokens) != c.tokens ||
			math.Abs(r.Energy.JPerOutputToken.Estimate.Value-250*c.seconds/c.tokens) > 1e-6 || strings.TrimSpace(strings.Replace(codes(r), "requests_failed", "", 1)) != c.code {
			t.Errorf("%s: got %s for %g s, %d tokens, %+v, %s", name, r.Window.Method, *r.Window.Seconds, *r.Requests.OutputTokens, r.Energy.TotalJ.Estimate, codes(r))
		}
	}
}

func TestSteadyStateBeginsWherePowerLevelsOff(t *testing.T) {
	log := example()
	log.Header.Method = journal.Method{Kind: journal.SteadyState, Detect: true}
	log.Requests[0].Start = 0 // so that the first 2 s of 12 are at idle power
	if r := compute(t, log).Result; math.Abs(*r.Window.Seconds-9.6) > 1e-6 || math.Abs(r.Energy.MeanW.Estimate.Value-250) > 1e-6 {
		t.Errorf("got %g s at %+v", *r.Window.Seconds, r.Energy.MeanW.Estimate)
	}
}

func TestTwoHalvesOfAWindowMakeTheWhole(t *testing.T) {
	testbench.Property(t, func(rt *rapid.T) {
		cut := float64(rapid.IntRange(1, 9999).Draw(rt, "ms")) / 1000
		timed := rapid.Bool().Draw(rt, "timed")
		var requests, joules float64
		for _, ends := range [][2]float64{{0, cut}, {cut, 10}} {
			log := example()
			if log.Header.Method = (journal.Method{Kind: journal.Windowed, FromSeconds: ends[0], ToSeconds: ends[1]}); !timed {
				log.Requests[0].FirstToken, log.Requests[0].LastToken = nil, nil
			}
			r := compute(t, log).Result
			requests, joules = requests+r.Requests.InWindow, joules+r.Energy.TotalJ.Estimate.Value
		}
		if math.Abs(requests-2) > 1e-6 || math.Abs(joules-2500) > 25 {
			rt.Errorf("got %g requests and %g J", requests, joules)
		}
	})
}

func TestWhatAWindowCannotShowIsSaid(t *testing.T) {
	log := example()
	log.Header.Method = journal.Method{Kind: journal.Windowed, FromSeconds: 1, ToSeconds: 3}
	log.Requests[0].FirstToken, log.Requests[0].LastToken = nil, nil
	if r := compute(t, log).Result; !strings.Contains(codes(r), "tokens_prorated") || *r.Requests.OutputTokens != 13 {
		t.Errorf("got %d tokens, %s", *r.Requests.OutputTokens, codes(r))
	}
	log = example()
	log.Requests, log.Window = log.Requests[:1], &journal.Window{From: 7 * s, To: new(9 * s), Cut: true}
	if r := compute(t, log).Result; codes(r) != "window_empty" || r.Energy.JPerRequest.Estimate != nil {
		t.Errorf("got %+v, %s", r.Requests, codes(r))
	}
}

func TestARunThatEndedInItsRampCountsNothing(t *testing.T) {
	log := example()
	log.Header.SLO, log.Window = &journal.SLO{TTFTMS: new(1e6), Percentile: 0.5}, &journal.Window{From: time.Hour, To: new(12 * s), Cut: true}
	if r := compute(t, log).Result; r.Requests.Sent != 0 || r.LatencyMS.TTFT != nil || r.SLO.Met != nil {
		t.Errorf("got %+v, %+v", r.Requests, r.SLO)
	}
}

func TestARequestOfTheRampIsNotTimed(t *testing.T) {
	log := example()
	log.Requests, log.Window = log.Requests[:2], &journal.Window{From: 4 * s, To: new(12 * s), Cut: true}
	log.Header.SLO = &journal.SLO{TTFTMS: new(1500.0), Percentile: 0.5}
	if r := compute(t, log).Result; r.Requests.OK != 2 || r.LatencyMS.TTFT.Count != 1 || r.LatencyMS.TTFT.Avg != 2000 || *r.SLO.Met {
		t.Errorf("got %+v, %+v", r.Requests, r.LatencyMS.TTFT)
	}
}

func TestAFailedRequestKeepsToNoLimit(t *testing.T) {
	// The first tokens took 1 s and 2 s, and the third request failed.
	for _, c := range []struct {
		limit, percentile, within float64
		met                       bool
	}{{2000, 0.66, 2.0 / 3, true}, {1999, 0.66, 1.0 / 3, false}, {1e6, 0.67, 2.0 / 3, false}} {
		log := example()
		log.Header.SLO = &journal.SLO{TTFTMS: &c.limit, Percentile: c.percentile}
		if slo := compute(t, log).Result.SLO; *slo.Met != c.met || *slo.TTFT.Within != c.within {
			t.Errorf("%+v: got %t, %g", c, *slo.Met, *slo.TTFT.Within)
		}
	}
}

func TestCachedInputCostsNoFLOPs(t *testing.T) {
	log := example()
	log.Header.Setup.ActiveParameters, log.End.PeakBytes = 1000, 3e9
	log.Requests[0].CachedTokens, log.Requests[1].CachedTokens = new(0), new(50)
	if c := compute(t, log).Result.Compute; c.FLOPs.Estimate.Value != 2*1000*200 || math.Abs(*c.EnginePeakMemoryGB-3) > 1e-9 || c.PeakMemoryGB != nil {
		t.Errorf("got %+v", c)
	}
}
