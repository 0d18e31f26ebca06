package proxy

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/cpumodel"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestAnEstimateFromLiveTrafficSaysWhatItsRowsAreWorth(t *testing.T) {
	for _, c := range []struct {
		requests int
		idleW    energy.Estimate
		want     string
	}{
		{20, energy.Estimate{Value: 2, Low: 1.9, High: 2.1}, "not_measured"},
		{6, energy.Estimate{Value: 2, Low: 1.9, High: 2.1}, "few_rows not_measured"},
		{20, energy.Estimate{Value: 2, Low: 0, High: 4}, "idle_loose not_measured"},
		{20, energy.Estimate{Value: 30, Low: 15, High: 45}, "near_idle host_busy not_measured"},
	} {
		l := &learner{Options: Options{Proxy: spec.Proxy{Record: "p", Profiles: filepath.Join(t.TempDir(), "p.toml")}}, unwritten: map[string]*newRequests{}}
		l.meter = modelledCPU{c.idleW}
		for n := 1; n <= c.requests; n++ { // each draws 10 W above idle for n seconds
			sent := time.Unix(1000, 0)
			l.take([]*call{{
				model: "m", alone: float64(n), basis: sensor.Modelled, charge: result.Charge{AboveIdleJ: 10 * float64(n)},
				reply: protocol.Reply{Sent: sent, End: sent.Add(time.Duration(n) * time.Second), InputTokens: new(10), OutputTokens: new(10 * n), TokenSource: "usage"},
			}})
		}
		l.write(t.Context())
		e, err := estimate.NewReader(l.Profiles).Estimator("p")
		testbench.Must(t, err)
		a, err := e.Task(estimate.Size{Input: 10, Output: 30})
		testbench.Must(t, err)
		var codes []string
		for _, w := range a.Warnings {
			codes = append(codes, string(w.Code))
		}
		if got := strings.Join(codes, " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

type modelledCPU struct{ idleW energy.Estimate }

func (m modelledCPU) IdlePower() idle.Power { return idle.Power{{Watts: m.idleW}} }

func (modelledCPU) Devices() []sensor.Device {
	return []sensor.Device{{Kind: sensor.CPU, Sensor: cpumodel.Name, Basis: sensor.Modelled, PowerLimitW: new(40.0)}}
}
