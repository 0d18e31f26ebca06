package tally

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const s = time.Second

// example has an exact device that idles at 50 W, and draws 250 W from 2 s to 12 s
// for two good requests and a failed one.
func example() *draft {
	log := &draft{Log: runlog.Log{Sensed: journal.Sensed{Run: journal.Run{
		Header:   journal.Header{Started: time.Unix(1000, 0)},
		Devices:  []sensor.Device{{ID: "a", Kind: sensor.GPU, Basis: sensor.Measured, Traits: energy.Traits{Current: true}}},
		Baseline: &journal.Span{To: 2 * s},
		End:      &journal.End{Status: journal.Complete},
	}}}}
	var readings []journal.Reading
	for at := time.Duration(0); at <= 13*s; at += s / 10 {
		joules := 50*at.Seconds() + 200*(min(max(at, 2*s), 12*s)-2*s).Seconds()
		readings = append(readings, journal.Reading{Since: at - s/10, At: at, Joules: &joules})
	}
	log.Readings = journal.Rows(readings)
	good := func(start, first, end time.Duration) journal.Request {
		return journal.Request{
			Start: start, FirstToken: &first, LastToken: new(end - s/2), End: &end,
			InputTokens: new(99), OutputTokens: new(26), TokenSource: "usage",
		}
	}
	log.Requests = []journal.Request{
		good(2*s, 3*s, 6*s), good(6*s, 8*s, 11*s),
		{Start: 11 * s, End: new(12 * s), FirstToken: new(11 * s), OutputTokens: new(7), Error: "broke"},
	}
	for i := range log.Requests {
		log.Requests[i].Phase = journal.Measured
	}
	return log
}

// A draft is a log whose requests can still be changed.
type draft struct {
	runlog.Log
	Requests []journal.Request
}

func compute(t *testing.T, log *draft) *result.Run {
	t.Helper()
	log.Log.Requests = runlog.RequestsOf(log.Requests...)
	run, err := Compute(&log.Log, "")
	testbench.Must(t, err)
	return run
}

func codes(r result.Result) string {
	var list []string
	for _, w := range r.Warnings {
		list = append(list, string(w.Code))
	}
	return strings.Join(list, " ")
}

func TestFiguresByHand(t *testing.T) {
	run := compute(t, example())
	r, e := run.Result, run.Result.Energy
	value := func(f figures.Figure) float64 { return f.Estimate.Value }
	for name, pair := range map[string][2]float64{
		"window":                      {*r.Window.Seconds, 10},
		"start":                       {float64(r.Window.Start.Unix()), 1002},
		"total":                       {value(e.TotalJ), 2500},
		"by kind":                     {value(e.ByKind[sensor.GPU]), 2500},
		"idle":                        {value(e.IdleW), 50},
		"mean":                        {value(e.MeanW), 250},
		"above idle":                  {value(e.AboveIdleJ), 2000},
		"per request":                 {value(e.JPerRequest), 1250},
		"per output token":            {value(e.JPerOutputToken), 2500.0 / 52},
		"per token":                   {value(e.JPerToken), 10},
		"above idle per request":      {value(e.AboveIdleJPerRequest), 1000},
		"above idle per output token": {value(e.AboveIdleJPerOutputToken), 2000.0 / 52},
		"above idle per token":        {value(e.AboveIdleJPerToken), 8},
		"first row":                   {run.Charges[0].TotalJ, 1000},
		"failed row, above idle":      {run.Charges[2].AboveIdleJ, 200},
		"requests a second":           {*r.Requests.PerSecond, 0.2},
		"tokens a second":             {*r.Requests.OutputTokensPerSecond, 5.2},
		"latency":                     {r.LatencyMS.Request.Avg, 4500},
		"first token":                 {r.LatencyMS.TTFT.Avg, 1500},
		"between tokens":              {r.LatencyMS.ITL.Avg, 100},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-6 {
			t.Errorf("%s is %g, want %g", name, pair[0], pair[1])
		}
	}
	if codes(r) != "requests_failed" || *e.Basis != sensor.Measured || e.Attribution.Basis != sensor.Modelled {
		t.Errorf("got %v, %s, %+v", r.Warnings, *e.Basis, e.Attribution)
	}
}

func TestTheWeakestBasisAndTokenSourceWin(t *testing.T) {
	log := example()
	log.Devices = append(log.Devices, sensor.Device{ID: "b", Kind: sensor.CPU, Basis: sensor.Modelled, Traits: energy.Traits{Current: true}})
	first := log.Readings
	log.Readings = func(each func(journal.Reading) error) error {
		return first.Each(func(r journal.Reading) error {
			second := r
			second.Device = 1
			return errors.Join(each(r), each(second))
		})
	}
	log.Requests[0].TokenSource, log.Requests[0].InputTokens = "chunks", nil
	r := compute(t, log).Result
	if e := r.Energy; *e.Basis != sensor.Modelled || len(e.Scope) != 2 || math.Round(e.TotalJ.Estimate.Value) != 5000 ||
		*r.Requests.TokenSource != "chunks" || r.Requests.InputTokens != nil || e.JPerToken.Estimate != nil || e.JPerOutputToken.Estimate == nil {
		t.Errorf("got %+v", r)
	}
}

func TestALateClientIsWarnedOf(t *testing.T) {
	log := example()
	log.Requests[1].Lag = s / 2
	if r := compute(t, log).Result; !strings.Contains(codes(r), "client_lag") || r.LatencyMS.TTFT.Max != 2000 || r.LatencyMS.SendLag.Max != 500 {
		t.Errorf("got %v, %+v", r.Warnings, r.LatencyMS.TTFT)
	}
}

func TestABusyBaselineGivesNoNegativeEnergy(t *testing.T) {
	log := example()
	log.Baseline = &journal.Span{From: 3 * s, To: 5 * s}
	log.Requests = log.Requests[:1]
	log.Requests[0].Start = s
	run := compute(t, log)
	if e := run.Result.Energy; e.AboveIdleJ.Estimate != nil || e.AboveIdleJPerToken.Estimate != nil || !math.IsNaN(run.Charges[0].AboveIdleJ) || e.TotalJ.Estimate == nil {
		t.Errorf("got %+v", e)
	}
}

func TestAReplyThatCameAtOnceHasNoGapBetweenTokens(t *testing.T) {
	log := example()
	for i := range log.Requests {
		log.Requests[i].LastToken = log.Requests[i].FirstToken
	}
	if r := compute(t, log).Result; r.LatencyMS.ITL != nil || !strings.Contains(codes(r), "stream_buffered") {
		t.Errorf("got %+v, %v", r.LatencyMS.ITL, r.Warnings)
	}
}

// period is a stretch of a proxy's traffic, with a reading at each step but those left out.
func period(from, to, step time.Duration, joules func(at time.Duration) (j float64, read bool)) *draft {
	log := example()
	log.Header.Facts.PassingTraffic, log.Window, log.Baseline = true, &journal.Window{From: from, To: &to, Cut: true}, nil
	var readings []journal.Reading
	for at, since := step, time.Duration(0); at <= 30*s; at += step {
		if j, read := joules(at); read {
			readings, since = append(readings, journal.Reading{Since: since, At: at, Joules: &j}), at
		}
	}
	log.Readings = journal.Rows(readings)
	return log
}

func TestAProxysRequestsShareWhatACounterShowsOfAGap(t *testing.T) {
	log := period(s, 20*s, s/10, func(at time.Duration) (float64, bool) {
		return 50*at.Seconds() + 200*(min(max(at, 2*s), 12*s)-2*s).Seconds(), at < 23*s/2 || at > 18*s
	})
	run := compute(t, log)
	sum := run.Result.Energy.UnattributedJ.Estimate.Value
	for i, r := range log.Requests {
		got := run.Charges[i].TotalJ
		sum += got
		want := 250 * (*r.End - r.Start).Seconds()
		if !(math.Abs(got/want-1) < 0.03) {
			t.Errorf("request %d has %g J, want %g", i, got, want)
		}
	}
	if total := run.Result.Energy.TotalJ.Estimate.Value; math.Abs(sum-total) > 1e-6 {
		t.Errorf("the parts add up to %g J of %g", sum, total)
	}
}

func TestAProxysPeriodsAddUpAroundABurst(t *testing.T) {
	total := func(from, to time.Duration) float64 {
		log := period(from, to, s/10, func(at time.Duration) (float64, bool) {
			at = at.Truncate(s)
			return 100*at.Seconds() + 100*(min(max(at, 14*s), 16*s)-14*s).Seconds(), true
		})
		log.Devices[0].Traits, log.Requests = energy.Traits{}, nil
		return compute(t, log).Result.Energy.TotalJ.Estimate.Value
	}
	for roll := 13 * s; roll < 17*s; roll += s / 4 {
		if sum := total(5*s, roll) + total(roll, 25*s); math.Abs(sum-2200) > 1 {
			t.Errorf("rolled at %s, they hold %.0f J of 2200", roll, sum)
		}
	}
}

func TestAProxyIsGivenNoAdviceOnItsLoad(t *testing.T) {
	log := period(2*s, 5*s, s/10, func(at time.Duration) (float64, bool) { return 50 * at.Seconds(), true })
	first := &log.Requests[0]
	first.FirstToken, first.LastToken, first.OutputTokens, first.ModelLoad = nil, nil, nil, new(s)
	r := compute(t, log).Result
	if said := fmt.Sprint(r.Warnings, r.Energy.IdleW.Reason); codes(r) != "cold_start tokens_unknown tokens_prorated short_window" || strings.Contains(said, "--") || strings.Contains(said, "Send") {
		t.Error(said)
	}
}

func TestAProxysRequestsShareASlowSensorsSteps(t *testing.T) {
	log := period(5*s, 25*s, s/4, func(at time.Duration) (float64, bool) { return 50 * at.Truncate(4*s).Seconds(), true })
	log.Devices[0].Traits = energy.Traits{}
	second := log.Requests[1]
	want := 50 * (*second.End - second.Start).Seconds()
	if got := compute(t, log).Charges[1].TotalJ; !(math.Abs(got-want) < 1) {
		t.Errorf("got %g J, want %g", got, want)
	}
}
