//go:build unix

package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// This file has NVIDIA cards with the habits that real ones are reported to have.

func lossyCard() *sim.Card {
	card := sim.NewCard(sim.DefaultSensor(), 1)
	card.SetHabits(sim.Habits{ReadLoss: 10 * time.Millisecond})
	return card
}

// disturbable starts a driver with those cards, and keeps when the first was last disturbed.
func disturbable(t *testing.T, cards ...*sim.Card) (env []string, disturbed *atomic.Pointer[time.Time]) {
	disturbed = new(atomic.Pointer[time.Time])
	return testbench.NVML{Cards: len(cards), SMI: true, Answer: func(quantity string, card int) (string, float64) {
		if card == 0 && (quantity == "energy" || quantity == "instant") {
			disturbed.Store(new(time.Now()))
		}
		return nvmlAnswer(cards[card], quantity, "")
	}}.Start(t), disturbed
}

func TestACounterThatLosesEnergyIsLeftAlone(t *testing.T) {
	t.Parallel()
	t.Run("by NVML, beside a sound one of the same name", func(t *testing.T) {
		t.Parallel()
		lossy, sound := lossyCard(), sim.NewCard(sim.DefaultSensor(), 2)
		env, disturbed := disturbable(t, lossy, sound)
		res := shell(t, env, "--json --baseline 0", load(t, 8, lossy, sound)).wait(0).result()
		devices := res.Energy.Devices
		checkEnergy(t, res, devices[0].TotalJ, lossy, 3)
		total := devices[0].TotalJ.Estimate
		t.Logf("it gives %+v", total)
		wantAtLeast(t, total.Low, 0.9*total.Value)
		wantAtMost(t, total.High, 1.1*total.Value)
		wantEqual(t, devices[0].Method, energy.Integral)
		wantEqual(t, devices[1].Method, energy.Counter)
		wantWarning(t, res, "counter_loses_energy", "GPU 0")
		wantEqual(t, disturbed.Load().Before(*res.Window.Start), true)
	})
	t.Run("by nvidia-smi", func(t *testing.T) {
		t.Parallel()
		env, disturbed := disturbable(t, lossyCard())
		res := shell(t, env, "--json --baseline 0 --sensor nvidia-smi", ":").wait(0).result()
		wantEqual(t, *res.Setup.Hardware[0].PowerLimitW, 700)
		wantEqual(t, disturbed.Load(), nil)
	})
	t.Run("by doctor", func(t *testing.T) {
		t.Parallel()
		env, _ := disturbable(t, lossyCard())
		driver := strings.TrimPrefix(env[0], "LD_LIBRARY_PATH=")
		r := start(t, append(env, "PATH="+driver), "doctor").wait(0)
		wantLines(t, r, `\[ok\] +nvml: GPU 0 .* 7\d\.\d W now, by its power alone`, `\[warn\] nvml: The energy counter of GPU 0 .* -> `, `\[ok\] +counted: READY`)
	})
	t.Run("by the exporter that doctor sets up", func(t *testing.T) {
		t.Parallel()
		sound, _ := disturbable(t, sim.NewCard(sim.DefaultSensor(), 2))
		mixed, _ := disturbable(t, sim.NewCard(sim.DefaultSensor(), 2), lossyCard())
		noDriver := sound[:1]
		disturbing := regexp.MustCompile(`(?m)^DCGM_FI_DEV_(TOTAL_ENERGY_CONSUMPTION|POWER_USAGE_INSTANT),`)
		asked := func(env []string) int {
			return len(disturbing.FindAllString(start(t, env, "doctor", "--dcgm-config").wait(0).stdout.String(), -1))
		}
		wantEqual(t, asked(sound), 2)
		wantEqual(t, asked(mixed), 0)
		wantEqual(t, asked(noDriver), 0)
	})
}

// It runs apart from the others, since a starved host misses updates too.
func TestEightSlowCardsMissNoUpdate(t *testing.T) {
	for name, c := range map[string]struct {
		callTime time.Duration
		queues   bool
	}{
		"15 ms for each call":                     {callTime: 15 * time.Millisecond},
		"15 ms for each card, one call at a time": {callTime: 7500 * time.Microsecond, queues: true},
	} {
		t.Run(name, func(t *testing.T) {
			// Each update adds about 7.6 J at idle, and a missed one shows as twice that.
			const longestStepJ = 11
			var cards []*sim.Card
			for i := range uint64(8) {
				cards = append(cards, sim.NewCard(sim.DefaultSensor(), i))
			}
			var driver sync.Mutex
			env := testbench.NVML{Cards: len(cards), Answer: func(quantity string, card int) (string, float64) {
				if quantity == "energy" || quantity == "instant" {
					if c.queues {
						driver.Lock()
						defer driver.Unlock()
					}
					time.Sleep(c.callTime)
				}
				return nvmlAnswer(cards[card], quantity, "")
			}}.Start(t)
			res := shell(t, env, "--json --baseline 0", "sleep 2").wait(0).result()
			rows := start(t, nil, "export", res.Dir, "power", "--format", "jsonl").wait(0).stdout.String()
			counters := map[string]float64{}
			for line := range strings.Lines(rows) {
				var row struct {
					Device   string
					Time     float64 `json:"time_s"`
					CounterJ float64 `json:"counter_j"`
				}
				testbench.Must(t, json.Unmarshal([]byte(line), &row))
				if row.Time > 0 {
					wantAtMost(t, row.CounterJ-counters[row.Device], longestStepJ)
				}
				counters[row.Device] = row.CounterJ
			}
			wantEqual(t, len(counters), len(cards))
			for i, d := range res.Energy.Devices {
				wantEqual(t, d.Method, energy.Counter)
				wantNear(t, *d.UpdatePeriodMS, 101, 3)
				checkEnergy(t, res, d.TotalJ, cards[i], 3)
			}
		})
	}
}

func TestASuperchipsModuleIsNamed(t *testing.T) {
	t.Parallel()
	const gh200, gb200 = 2, 3
	measured := func(t *testing.T, model float64) (*run, *sim.Card) {
		t.Parallel()
		module := sim.NewCard(sim.DefaultSensor(), 1)
		env := testbench.NVML{Cards: 1, Answer: func(quantity string, _ int) (string, float64) {
			status, value := nvmlAnswer(module, strings.TrimPrefix(quantity, "module_"), "")
			switch quantity {
			case "model":
				value = model
			case "instant", "power":
				value *= 0.4
			}
			return status, value
		}}.Start(t)
		return shell(t, env, "--json --baseline 0", load(t, 1.5, module)).wait(0), module
	}
	t.Run("a GH200 is its module", func(t *testing.T) {
		r, module := measured(t, gh200)
		res := r.result()
		checkEnergy(t, res, res.Energy.TotalJ, module, 3)
		wantEqual(t, res.Energy.Devices[0].Scope, sensor.Module)
		wantEqual(t, res.Energy.Devices[0].Method, energy.Counter)
		wantWarning(t, res, "module_scope", "its CPU")
		wantEqual(t, warning(res, "sensor_conflict"), "")
	})
	t.Run("a GB200 shares its module, and is the GPU alone", func(t *testing.T) {
		r, _ := measured(t, gb200)
		d := r.result().Energy.Devices[0]
		wantEqual(t, d.Scope, "")
		wantEqual(t, d.Method, energy.Integral)
	})
}

func TestAJetsonGivesNullWithTheReason(t *testing.T) {
	t.Parallel()
	const orin = 4
	env := testbench.NVML{Cards: 1, Answer: func(quantity string, _ int) (string, float64) {
		if quantity == "model" {
			return testbench.NVMLOK, orin
		}
		return testbench.NVMLUnsupported, 0
	}}.Start(t)
	res := shell(t, env, "--json --baseline 0", ":").wait(0).result()
	wantNull(t, res.Energy.TotalJ, "as on a Jetson")
}
