package proxy

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const (
	simulatedIdleW = 75
	rounding       = 1e-9
)

// mixedTraffic sends 24 requests, three at a time. No two have the same number of output tokens.
func mixedTraffic(p *virtualProxy) (receipts []gjson.Result) {
	var ids [3][]string
	var clients sync.WaitGroup
	for client, tenant := range []string{"red", "blue", "red"} {
		clients.Go(func() {
			for i := range 8 {
				ids[client] = append(ids[client], p.chat(tenant, 50+300*i, 40+20*i+client))
			}
		})
	}
	clients.Wait()
	for _, id := range slices.Concat(ids[:]...) {
		receipts = append(receipts, p.own("requests/"+id))
	}
	return receipts
}

// checkNoGap fails unless each period begins where the one before it ended.
func checkNoGap(t *testing.T, periods []*result.Result) {
	t.Helper()
	for i := 1; i < len(periods); i++ {
		gap := periods[i].Window.Start.Sub(windowEnd(periods[i-1]))
		if gap.Abs() > time.Microsecond {
			t.Errorf("period %d begins %s after the last ended", i, gap)
		}
	}
}

func TestEachRequestIsChargedItsTrueShare(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.start()
		began := time.Now()
		receipts := mixedTraffic(p)

		truth := p.sim.Truth(began, time.Now())
		trueJ := map[int64]float64{}
		for _, c := range truth.Charges {
			trueJ[int64(c.OutputTokens)] = c.AboveIdleJ
		}
		var meanError, redJ float64
		for _, r := range receipts {
			if r.Get("status").Str != "done" {
				t.Fatalf("got %s", r.Raw)
			}
			meanError += math.Abs(r.Get("above_idle_j").Num/trueJ[r.Get("output_tokens").Int()]-1) / float64(len(receipts))
			if r.Get("tenant").Str == "red" {
				redJ += r.Get("total_j").Num
			}
		}
		t.Logf("a request is %.1f %% off on average", 100*meanError)
		if meanError > 0.08 {
			t.Error("want it within 8 %")
		}

		sum := p.metrics()
		near(t, "red's energy", sum("request_energy_joules_total", `tenant="red"`), redJ, rounding)
		near(t, "the energy", sum("energy_joules_total", ""), sum("request_energy_joules_total", "")+sum("unattributed_energy_joules_total", ""), rounding)
		near(t, "the successful requests", sum("requests_total", `outcome="ok"`), 24, 0)
		near(t, "the output tokens", sum("output_tokens_total", ""), float64(truth.OutputTokens), 0)
		near(t, "the unmetered time", sum("unmetered_seconds_total", ""), 0, 0)
		status := p.own("status")
		near(t, "the live total", status.Get("total_j").Num, p.sim.Card.Energy(began, status.Get("power.@reverse.0.at").Time()), 0.01)
	})
}

func TestPeriodsRollAndAddUp(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.options.Roll = 2 * time.Second
		p.start()
		began := time.Now()
		mixedTraffic(p)
		periods := p.periods()

		if len(periods) < 3 {
			t.Fatalf("got %d periods in %s", len(periods), time.Since(began))
		}
		if !periods[0].Window.Start.Equal(began) {
			t.Errorf("the first began at %s, and traffic at %s", periods[0].Window.Start, began)
		}
		checkNoGap(t, periods)
		var joules, requests, counted float64
		for i, res := range periods {
			if res.Status != journal.Complete {
				t.Errorf("period %d is %s", i, res.Status)
			}
			if i > 0 {
				near(t, "a period's start past the clock's even second", res.Window.Start.Sub(res.Window.Start.Truncate(2*time.Second)).Seconds(), 0, 0)
			}
			if i > 0 && i < len(periods)-1 {
				near(t, "a period's length", *res.Window.Seconds, 2, 0.001)
			}
			near(t, "a period's idle power", res.Energy.IdleW.Estimate.Value, simulatedIdleW, 0.01)
			joules += res.Energy.TotalJ.Estimate.Value
			requests += res.Requests.InWindow
			counted += float64(res.Requests.OK)
		}
		near(t, "the periods' energy", joules, p.sim.Card.Energy(began, windowEnd(periods[len(periods)-1])), 0.005)
		near(t, "the periods' shares of requests", requests, 24, rounding)
		near(t, "the periods' requests", counted, 24, 0)
	})
}

func TestIdlePowerIsTheMedianOfTheLastThreeQuietStretches(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.start()
		idleW := func() float64 { return p.own("status").Get("idle_w.value").Num }
		near(t, "idle power at the start", idleW(), simulatedIdleW, 0.01)

		time.Sleep(7 * time.Second)
		p.sim.Card.Draw(120)
		time.Sleep(4 * time.Second)
		near(t, "idle power after one odd stretch", idleW(), simulatedIdleW, 0.01)
		time.Sleep(10 * time.Second)
		near(t, "idle power after a lasting change", idleW(), 120, 0.01)
	})
}

func TestTrafficAndItsTailAreNeverTakenForIdle(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.options.Baseline = 0
		p.start()
		first := p.chat("", 100, 1500)
		if got := p.own("requests/" + first).Get("above_idle_j").Raw; got != "null" {
			t.Errorf("before any quiet, a request has %s J above idle", got)
		}
		time.Sleep(7 * time.Second)
		near(t, "idle power", p.own("status").Get("idle_w.value").Num, simulatedIdleW, 0.01)
	})
}

func TestRequestsShareWhatWasDrawnInAShortOutage(t *testing.T) {
	for _, outage := range []time.Duration{5 * time.Second, 40 * time.Second} {
		t.Run(outage.String(), func(t *testing.T) {
			onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
				p.start()
				p.exporterDown.Store(true)
				time.AfterFunc(outage, func() { p.exporterDown.Store(false) })
				began := time.Now()
				during := p.chat("", 100, 200)
				trueJ := p.sim.Card.Energy(began, time.Now())
				time.Sleep(outage + 3*time.Second)

				near(t, "its receipt", p.own("requests/"+during).Get("total_j").Num, trueJ, 0.1)
				near(t, "the unmetered time", p.metrics()("unmetered_seconds_total", ""), 0, 0)
				near(t, "its row", usageOf(p.periods(), result.Work, "sim"), trueJ, 0.1)
			})
		})
	}
}

// usageOf adds up the joules of a kind and a model. It is NaN if some are not known.
func usageOf(periods []*result.Result, kind result.UsageKind, model string) (joules float64) {
	for _, res := range periods {
		for _, row := range res.Usage {
			switch {
			case row.Kind != kind || row.Model != model:
			case row.TotalJ.Estimate == nil:
				return math.NaN()
			default:
				joules += row.TotalJ.Estimate.Value
			}
		}
	}
	return joules
}

func TestARequestThatMeetsALongOutageHasNoEnergy(t *testing.T) {
	const outage = 70 * time.Second
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.start()
		p.exporterDown.Store(true)
		time.AfterFunc(outage, func() { p.exporterDown.Store(false) })
		during := p.chat("", 100, 100)
		time.Sleep(outage / 2)
		if !p.own("status").Get("stale").Bool() {
			t.Error("the figures are not said to be stale")
		}
		time.Sleep(outage/2 + 3*time.Second)
		after := p.chat("", 100, 100)

		if got := p.own("requests/" + during); got.Get("total_j").Raw != "null" {
			t.Errorf("during it: got %s", got.Raw)
		}
		if got := p.own("requests/" + after); got.Get("above_idle_j").Num <= 0 {
			t.Errorf("after it: got %s", got.Raw)
		}
		// The counter may span the last 3 s of it.
		near(t, "the unmetered time", p.metrics()("unmetered_seconds_total", ""), outage.Seconds(), 3/outage.Seconds())
		near(t, "the lines about it", float64(p.timesLogged("its energy is not known")), 1, 0)
		checkNoGap(t, p.periods())
	})
}

func TestASensorThatComesLateBeginsANewPeriod(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.exporterDown.Store(true)
		p.start()
		p.chat("", 100, 20)
		p.exporterDown.Store(false)
		straddling := p.chat("", 100, 1500)
		last := p.chat("", 100, 100)

		if got := p.own("requests/" + straddling); got.Get("total_j").Raw != "null" {
			t.Errorf("the request in flight got %s", got.Raw)
		}
		if got := p.own("requests/" + last); got.Get("total_j").Num <= 0 {
			t.Errorf("the request after it got %s", got.Raw)
		}
		periods := p.periods()
		if len(periods) != 2 {
			t.Fatalf("got %d periods, want 2", len(periods))
		}
		checkNoGap(t, periods)
		if e := periods[0].Energy.TotalJ.Estimate; e != nil {
			t.Errorf("with no sensor, a period has %v", e)
		}
		second := periods[1]
		near(t, "the second period's energy", second.Energy.TotalJ.Estimate.Value, p.sim.Card.Energy(*second.Window.Start, windowEnd(second)), 0.01)
		near(t, "the periods' requests", float64(periods[0].Requests.OK+second.Requests.OK), 3, 0)
	})
}

func TestSensorsThatAnswerAreNotOpenedAgainHoweverStale(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, p *virtualProxy) {
		p.start()
		stuck, err := sim.ParseFaults([]string{"stuck-sensor"})
		testbench.Must(t, err)
		p.sim.SetFaults(stuck)
		time.Sleep(2 * time.Minute)
		near(t, "the lines about it", float64(p.timesLogged("its energy is not known")), 1, 0)
		near(t, "the number of periods", float64(len(p.periods())), 1, 0)
	})
}
