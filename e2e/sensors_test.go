//go:build unix

package e2e

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// fiveSeconds is a load that lasts a little over that, in 3+24 requests.
const fiveSeconds = " --streaming --concurrency 4 --request-count 24 --osl 115 --baseline 1s "

// job/experiment has the exporters with less to give, on a virtual clock.
func TestEnergyThroughDCGM(t *testing.T) {
	t.Parallel()
	s := serve(t)
	res := profile(t, nil, s.url, s.metrics+fiveSeconds).wait(0).result()
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 1)
	d := res.Energy.Devices[0]
	wantAtLeast(t, *res.Window.Seconds, 5)
	wantEqual(t, d.Method, energy.Counter)
	wantEqual(t, d.Basis, sensor.Simulated)
	wantAtLeast(t, res.Telemetry[0].Metrics["gpu_power_usage"].Max, 450)
	idle := res.Energy.IdleW.Estimate
	wantKnown(t, idle)
	wantAtMost(t, idle.Low, 75.2)
	wantAtLeast(t, idle.High, 74.8)
}

func TestAnExporterThatFailsGivesNullAndTheFix(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ faults, midway, warning, text string }{
		"dead from the start": {faults: "dead-exporter", warning: "sensor_unreachable", text: "check that it is running"},
		"dies midway":         {midway: "dead-exporter", warning: "sensor_lost", text: "check that it is running"},
		"left at 30 s":        {faults: "stale-exporter", warning: "sensor_stale", text: "DCGM_EXPORTER_INTERVAL=33"},
		"has no values":       {faults: "blank-values", warning: "sensor_lost", text: "no power or energy value"},
		"freezes midway":      {midway: "stuck-sensor", warning: "sensor_unresolved", text: "readings stop"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, strings.Fields(c.faults)...)
			r := profile(t, nil, s.url, s.metrics+"--streaming --osl 40 --baseline 0")
			if c.midway != "" {
				s.awaitRequests(t, 6)
				s.switchOn(t, c.midway)
			}
			res := r.wait(0).result()
			wantNull(t, res.Energy.TotalJ, c.text)
			wantNull(t, res.Energy.JPerOutputToken, c.text)
			wantWarning(t, res, c.warning, c.text)
			if c.faults == "stale-exporter" {
				before, _, _ := strings.Cut(r.stderr.String(), "\nMeasuring")
				wantText(t, before, "with one every 30s, a steady run needs")
			}
			if res.Requests.OK != 10 || res.LatencyMS.TTFT == nil {
				t.Errorf("got %+v", res.Requests)
			}
			for _, device := range res.Telemetry {
				if power := device.Metrics[sensor.Power]; power != nil {
					t.Errorf("its readings still gave %+v", power)
				}
			}
		})
	}
}

func TestOneDeadExporterNullsTheTotalsAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	s := serve(t)
	res := profile(t, nil, s.url, "--osl 20 --baseline 0"+s.metrics+closedURL()).wait(0).result()
	wantNull(t, res.Energy.TotalJ, "connection refused")
	wantNull(t, res.Energy.ByKind[sensor.GPU], "connection refused")
	checkEnergy(t, res, res.Energy.Devices[0].TotalJ, s.Card, 3)
}

func TestWithNoSensorTheRestIsStillMeasured(t *testing.T) {
	t.Parallel()
	noDriver := testbench.NVML{}.Start(t)[:1] // the library, with nothing behind it
	res := profile(t, noDriver, serve(t).url, "--osl 4").wait(0).result()
	wantNull(t, res.Energy.TotalJ, "--server-metrics-urls")
	if res.Energy.Basis != nil || *res.Requests.OutputTokensPerSecond <= 0 {
		t.Errorf("got %+v", res)
	}
	if r := profile(t, noDriver, serve(t).url, "--sensor nvml").wait(2); !strings.Contains(r.stderr.String(), "Driver Not Loaded") {
		t.Errorf("got %s", &r.stderr)
	}
}

func TestTheCPUModelIsLabelled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	t.Parallel()
	r := profile(t, nil, serve(t).url, "--sensor cpu-model --cpu-watts 80 --streaming --concurrency 16 --osl 100 --baseline 500ms").wait(0)
	res := r.result()
	e := res.Energy
	wantEqual(t, *e.Basis, sensor.Modelled)
	wantEqual(t, e.Scope[0], sensor.CPU)
	wantKnown(t, e.MeanW.Estimate)
	wantAtMost(t, e.MeanW.Estimate.Low, 80)
	wantText(t, r.stderr.String(), "Energy (CPU, modelled)")
	wantWarning(t, res, "modelled", "80 W")
}

// nvmlAnswer is what a healthy card says, less the quantities that it lacks.
func nvmlAnswer(card *sim.Card, quantity, lacks string) (string, float64) {
	if strings.Contains(lacks, quantity) {
		return testbench.NVMLUnsupported, 0
	}
	if quantity == "energy" || quantity == "instant" {
		card.Disturb()
	}
	r := card.Read(time.Now()) // whatever else is asked is 0
	return testbench.NVMLOK, map[string]float64{"energy": r.CounterJ, "instant": r.InstantW, "power": r.AverageW, "limit": 700}[quantity]
}

func TestEnergyThroughNVML(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lacks     string
		oldDriver bool
		percent   float64
		method    energy.Method
		averaged  bool
	}{
		"counter":            {percent: 1, method: energy.Counter},
		"counter alone":      {lacks: "instant power limit", percent: 1, method: energy.Counter},
		"no counter":         {lacks: "energy", percent: 3, method: energy.Integral},
		"unsupported fields": {lacks: "energy instant limit", percent: 1, method: energy.Integral, averaged: true},
		"old driver":         {oldDriver: true, percent: 1, method: energy.Integral, averaged: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t)
			env := testbench.NVML{Cards: 1, OldDriver: c.oldDriver, Answer: func(quantity string, _ int) (string, float64) {
				return nvmlAnswer(s.Card, quantity, c.lacks)
			}}.Start(t)
			r := profile(t, env, s.url, fiveSeconds).wait(0)
			res := r.result()
			checkEnergy(t, res, res.Energy.TotalJ, s.Card, c.percent)
			d, h := res.Energy.Devices[0], res.Setup.Hardware[0]
			wantAtLeast(t, *res.Window.Seconds, 5)
			wantEqual(t, d.Sensor, "nvml")
			wantEqual(t, d.Method, c.method)
			wantAtLeast(t, *d.UpdatePeriodMS, 95)
			wantAtMost(t, *d.UpdatePeriodMS, 110)
			wantEqual(t, *h.Driver, "stand-in")
			wantEqual(t, h.PowerLimitW == nil, c.oldDriver || strings.Contains(c.lacks, "limit"))
			wantEqual(t, warning(res, "power_averaged") != "", c.averaged)
		})
	}
}

func TestSeveralCardsThroughNVML(t *testing.T) {
	t.Parallel()
	const load = "--osl 40 --baseline 1s "
	// Card 0 serves, and card 1 idles until it is lost.
	setUp := func(t *testing.T) (s server, lost *atomic.Bool, env []string) {
		t.Parallel()
		s, lost = serve(t), new(atomic.Bool)
		cards := []*sim.Card{s.Card, sim.NewCard(sim.DefaultSensor(), 1)}
		return s, lost, testbench.NVML{Cards: 2, Answer: func(quantity string, card int) (string, float64) {
			if card == 1 && lost.Load() {
				return testbench.NVMLLost, 0
			}
			return nvmlAnswer(cards[card], quantity, "")
		}}.Start(t)
	}
	t.Run("one is lost midway", func(t *testing.T) {
		s, lost, env := setUp(t)
		r := profile(t, env, s.url, load)
		s.awaitRequests(t, 6)
		lost.Store(true)
		res := r.wait(0).result()
		checkEnergy(t, res, res.Energy.Devices[0].TotalJ, s.Card, 2)
		wantNull(t, res.Energy.Devices[1].TotalJ, "fell off the bus")
		wantNull(t, res.Energy.JPerOutputToken, "fell off the bus")
		wantWarning(t, res, "sensor_lost", "GPU 1")
		checkTables(t, res)
	})
	t.Run("all count, each once, and the idle one is named", func(t *testing.T) {
		s, _, env := setUp(t)
		res := profile(t, env, s.url, load+"--sensor nvml"+s.metrics).wait(0).result()
		d := res.Energy.Devices
		if len(d) != 2 || res.Energy.TotalJ.Estimate.Value != d[0].TotalJ.Estimate.Value+d[1].TotalJ.Estimate.Value {
			t.Errorf("got %+v", res.Energy)
		}
		wantWarning(t, res, "device_idle", "GPU 1")
	})
	t.Run("--gpus picks", func(t *testing.T) {
		s, _, env := setUp(t)
		res := profile(t, env, s.url, load+"--gpus GPU-00000000-0000-0000-0000-000000000000").wait(0).result()
		checkEnergy(t, res, res.Energy.TotalJ, s.Card, 2)
		if r := profile(t, env, s.url, "--gpus 0,5").wait(2); !strings.Contains(r.stderr.String(), `"5", but the cards found are 0 (GPU-`) {
			t.Errorf("got %s", &r.stderr)
		}
	})
}
