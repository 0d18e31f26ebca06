//go:build unix

package e2e

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// standIns starts the stand-in driver. told gives what a card says besides its power,
// by "QUANTITY CARD" or, for every card, "QUANTITY".
func standIns(t *testing.T, n testbench.NVML, told map[string]float64) (cards []*sim.Card, env []string) {
	t.Parallel()
	for i := range n.Cards {
		cards = append(cards, sim.NewCard(sim.DefaultSensor(), uint64(i)))
	}
	n.Answer = func(quantity string, card int) (string, float64) {
		for _, key := range []string{fmt.Sprint(quantity, " ", card), quantity} {
			if v, ok := told[key]; ok {
				return testbench.NVMLOK, v
			}
		}
		return nvmlAnswer(cards[card%100%len(cards)], quantity, "")
	}
	return cards, n.Start(t)
}

func indices(res *result.Result) (list string) {
	for _, d := range res.Energy.Devices {
		list += d.Index
	}
	return list
}

func TestAllOfNVMLsTelemetry(t *testing.T) {
	told := map[string]float64{"hot": 1, "process": float64(os.Getpid())}
	for metric := range sensor.Units() {
		told[string(metric)] = float64(len(metric) + int(metric[len(metric)-5])%7*11 + int(metric[len(metric)/2])%5) // its own, under 100 or so
	}
	told["sm_utilization"], told["gpu_power_limit"] = 42, 700
	cards, env := standIns(t, testbench.NVML{Cards: 1}, told)
	r := shell(t, env, "--json -v --baseline 1s", load(t, 1.5, cards...)).wait(0)
	res := r.result()
	checkTables(t, res)
	got := res.Telemetry[0]
	told["energy_consumption"], told["gpu_power_usage"] = res.Energy.TotalJ.Estimate.Value, got.Metrics[sensor.Power].Avg
	for metric, s := range got.Metrics {
		if s == nil || math.Abs(s.Avg-told[string(metric)]) > 1e-6 {
			t.Errorf("%s is %+v, want %g", metric, s, told[string(metric)])
		}
	}
	wantEqual(t, len(got.Metrics), 29)
	wantEqual(t, got.Units[sensor.PowerThrottled], "ns")
	wantEqual(t, *got.BaselineTemperatureC, told["gpu_temperature"])
	wantEqual(t, fmt.Sprint(got.Throttled), "map[power_cap:1 thermal:1]")
	wantWarning(t, res, "throttled", "by heat for 100 %")
	wantWarning(t, res, "device_shared", fmt.Sprintf("e2e.test (PID %d)", os.Getpid()))
	for _, text := range []string{"\nPower ", "\nMemory ", "\nUtilization ", "p99", fmt.Sprintf(" %.1f\n", told["energy_consumption"])} {
		if !strings.Contains(r.stderr.String(), text) {
			t.Errorf("--verbose lacks %q: %s", text, &r.stderr)
		}
	}
	rows, err := csv.NewReader(&start(t, nil, "export", res.Dir, "telemetry").wait(0).stdout).ReadAll()
	testbench.Must(t, err)
	if !slices.ContainsFunc(rows, func(row []string) bool { return row[2]+row[3]+row[4] == "sm_utilization42%" }) {
		t.Errorf("got %v", rows)
	}
}

func TestTheCommandsOwnProcessIsNoStranger(t *testing.T) {
	t.Parallel()
	pidFile, card := t.TempDir()+"/pid", sim.NewCard(sim.DefaultSensor(), 1)
	env := testbench.NVML{Cards: 1, Answer: func(quantity string, _ int) (status string, pid float64) {
		if text, _ := os.ReadFile(pidFile); quantity == "process" {
			_, _ = fmt.Sscan(string(text), &pid) // 0, for none, until it is written
			return testbench.NVMLOK, pid
		}
		return nvmlAnswer(card, quantity, "")
	}}.Start(t)
	res := shell(t, env, "--json --baseline 0", "sleep 1.5 & echo $! >"+pidFile+"; wait").wait(0).result()
	p := res.Telemetry[0].Processes
	wantEqual(t, len(p), 1)
	wantEqual(t, p[0].Own, true)
	wantEqual(t, p[0].Name, "sleep")
	wantEqual(t, warning(res, "device_shared"), "")
}

func TestTwoProgramsOnAServersCardAreNamed(t *testing.T) {
	_, env := standIns(t, testbench.NVML{Cards: 2}, map[string]float64{"process": float64(os.Getpid()), "second_process 1": 1 << 23})
	res := profile(t, env, serve(t).url, "--osl 20 --baseline 0").wait(0).result()
	wantWarning(t, res, "device_shared", "GPU 1")
	if strings.Contains(warning(res, "device_shared"), "GPU 0") {
		t.Errorf("got %v", res.Warnings)
	}
}

func TestMIGThroughNVML(t *testing.T) {
	t.Parallel()
	const second = "MIG-00000000-0000-0000-0000-000000000201"
	for name, c := range map[string]struct {
		told         map[string]float64
		flags, env   string
		method       string
		secondsShare float64 // of the energy above idle
	}{
		"Hopper senses each slice":   {map[string]float64{"sm_utilization 200": 20, "sm_utilization 201": 80}, "--gpus " + second, "", "size-and-activity", 0.75},
		"Ampere only lists its work": {map[string]float64{"model": 1, "process 201": 1 << 23}, "", "CUDA_VISIBLE_DEVICES=" + second, "size-and-activity", 1},
		"nvidia-smi":                 {map[string]float64{}, "--sensor nvidia-smi --gpus " + second, "", "size", 3.0 / 7},
	} {
		t.Run(name, func(t *testing.T) {
			c.told["slices 1"], c.told["size 200"], c.told["size 201"] = 2, 4, 3
			cards, env := standIns(t, testbench.NVML{Cards: 2, SMI: true}, c.told)
			res := shell(t, append(env, strings.Fields(c.env)...), "--json --baseline 1s "+c.flags, load(t, 1.5, cards[1])).wait(0).result()
			checkEnergy(t, res, res.Energy.TotalJ, cards[1], 6)
			wantWarning(t, res, "mig_card", "the whole card's")
			e := res.Energy
			parts, total, above := e.Devices[0].Slices, e.TotalJ.Estimate.Value, e.AboveIdleJ.Estimate.Value
			wantEqual(t, len(e.Devices), 1)
			wantEqual(t, len(parts), 2)
			wantEqual(t, parts[0].Chosen, false)
			wantEqual(t, parts[1].Chosen, true)
			wantEqual(t, parts[1].Profile, "3g.20gb")
			wantEqual(t, parts[1].Basis, sensor.Modelled)
			wantEqual(t, *e.Basis, sensor.Measured)
			got := parts[1].TotalJ.Estimate.Value
			wantEqual(t, parts[1].Method, c.method)
			wantNear(t, got-(total-above)*3/7, above*c.secondsShare, 1e-6)
			wantNear(t, got+parts[0].TotalJ.Estimate.Value, total, 1e-6)
		})
	}
}

func TestMeasureFollowsWhatCUDASees(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ env, flags, want, warning string }{
		{env: "CUDA_VISIBLE_DEVICES=2,0 CUDA_DEVICE_ORDER=PCI_BUS_ID", want: "02"},
		{env: "CUDA_VISIBLE_DEVICES=1,-1,0 CUDA_DEVICE_ORDER=PCI_BUS_ID", want: "1"},
		{env: "CUDA_VISIBLE_DEVICES=0", want: "012", warning: "gpu_uncertain"}, // the cards differ, so CUDA's 0 may be any
		{env: "CUDA_VISIBLE_DEVICES=GPU-00000000-0000-0000-0000-000000000001", want: "1"},
		{env: "CUDA_VISIBLE_DEVICES=", want: "", warning: "no_sensor"},
		{env: "CUDA_VISIBLE_DEVICES=0", flags: "--gpus 00000000:1C:00.0", want: "2"},
	} {
		t.Run(c.env+c.flags, func(t *testing.T) {
			_, env := standIns(t, testbench.NVML{Cards: 3}, map[string]float64{"model 2": 1})
			res := shell(t, append(env, strings.Fields(c.env)...), "--json --baseline 0 "+c.flags, ":").wait(0).result()
			if indices(res) != c.want || c.warning != "" && warning(res, c.warning) == "" {
				t.Errorf("got %q, %v", indices(res), res.Warnings)
			}
		})
	}
}

func TestEnergyThroughNvidiaSMI(t *testing.T) {
	t.Parallel()
	for name, old := range map[string]bool{"a recent driver": false, "a driver that refuses newer fields": true} {
		t.Run(name, func(t *testing.T) {
			cards, env := standIns(t, testbench.NVML{Cards: 2, SMI: true, OldDriver: old}, map[string]float64{"gpu_clock_sm": 1410, "hot": 1})
			res := shell(t, env, "--json --baseline 0 --sensor nvidia-smi --gpus 1", load(t, 3, cards[1])).wait(0).result()
			checkEnergy(t, res, res.Energy.TotalJ, cards[1], 3)
			clock := res.Telemetry[0].Metrics[sensor.ClockSM]
			d := res.Energy.Devices[0]
			wantEqual(t, d.Sensor, "nvidia-smi")
			wantWarning(t, res, "power_averaged", "mean of the last 1s")
			if !old && (clock == nil || clock.Avg != 1410 || warning(res, "throttled") == "") {
				t.Errorf("got %+v, %+v, %v", d, clock, res.Warnings)
			}
		})
	}
	t.Run("beside NVML, each card counts once", func(t *testing.T) {
		_, env := standIns(t, testbench.NVML{Cards: 2, SMI: true}, nil)
		res := shell(t, env, "--json --baseline 0 --sensor nvidia-smi --sensor nvml", ":").wait(0).result()
		if indices(res) != "01" || res.Energy.Devices[1].Sensor != "nvml" {
			t.Errorf("got %+v", res.Energy.Devices)
		}
	})
	t.Run("auto falls back on it", func(t *testing.T) {
		_, env := standIns(t, testbench.NVML{Cards: 1, SMI: true}, nil)
		// Only nvidia-smi is told where the library is.
		dir := t.TempDir()
		library := strings.TrimPrefix(env[0], "LD_LIBRARY_PATH=")
		testbench.Must(t, os.WriteFile(dir+"/nvidia-smi", fmt.Appendf(nil, "#!/bin/sh\n%s exec %s/nvidia-smi \"$@\"\n", env[0], library), 0o700))
		res := shell(t, []string{env[2], "PATH=" + dir + ":/usr/bin:/bin"}, "--json --baseline 0", "sleep 0.3").wait(0).result()
		wantWarning(t, res, "nvidia_smi_fallback", "no energy counter")
		if res.Energy.TotalJ.Estimate == nil {
			t.Errorf("got %+v", res.Energy)
		}
	})
}
