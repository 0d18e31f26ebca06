package aiperf

import (
	"fmt"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

func withinATenth(value float64) figures.Figure {
	return figures.Known(energy.Estimate{Value: value, Low: 0.9 * value, High: 1.1 * value})
}

// mixedRun made 100 tokens with 300 J on NVIDIA's cards, 100 J on AMD's and 600 J on the CPU.
func mixedRun() *result.Run {
	return &result.Run{Log: &runlog.Log{}, Result: result.Result{Energy: figures.Energy{
		TotalJ: withinATenth(1000), JPerOutputToken: withinATenth(10), JPerRequest: withinATenth(500),
		ByKind: map[sensor.Kind]figures.Figure{sensor.GPU: withinATenth(400), sensor.CPU: withinATenth(600)},
		Devices: []figures.Device{
			{Kind: sensor.GPU, Sensor: "nvml", TotalJ: withinATenth(200)}, {Kind: sensor.GPU, Sensor: "dcgm", TotalJ: withinATenth(100)},
			{Kind: sensor.GPU, Sensor: "amd", TotalJ: withinATenth(100)}, {Kind: sensor.CPU, Sensor: "rapl", TotalJ: withinATenth(600)},
		},
	}}}
}

func shown(run *result.Run) map[string]string {
	byTag := map[string]string{}
	for _, m := range energyMetrics(run, spec.Traffic{Concurrency: 4}) {
		byTag[m.tag] = fmt.Sprintf("%.4g (%.4g to %.4g) %s", m.stats["avg"], m.stats["low"], m.stats["high"], m.unit)
	}
	return byTag
}

func TestEnergyIsThatOfTheGPUsAndOfEachVendor(t *testing.T) {
	got := shown(mixedRun())
	for tag, want := range map[string]string{
		"total_gpu_energy":               "400 (360 to 440) J",
		"energy_per_output_token":        "4000 (3600 to 4400) mJ/token",
		"nvidia_energy_per_output_token": "3000 (2700 to 3300) mJ/token",
		"amd_output_tokens_per_joule":    "1 (0.9091 to 1.111) tokens/J",
		"amd_energy_per_user":            "25 (22.5 to 27.5) joules/user",
	} {
		if got[tag] != want {
			t.Errorf("%s is %q, want %q", tag, got[tag], want)
		}
	}
}

func TestAFigureThatIsNullInTheResultIsLeftOut(t *testing.T) {
	run := mixedRun()
	run.Result.Energy.JPerOutputToken = figures.Null("others used the server")
	run.Result.Energy.JPerRequest = run.Result.Energy.JPerOutputToken
	const want = "map[amd_total_gpu_energy:100 (90 to 110) J nvidia_total_gpu_energy:300 (270 to 330) J total_gpu_energy:400 (360 to 440) J]"
	if got := fmt.Sprint(shown(run)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheIntervalOfRepeatsIsNoNarrowerThanTheirSensors(t *testing.T) {
	run := Figures{[]metric{{tag: "total_gpu_energy", unit: "J", stats: map[string]float64{"avg": 10, "low": 9, "high": 12}}}}
	got := spreads([]Figures{run, run})
	if s := got["total_gpu_energy_avg"]; len(got) != 1 || s.Low != 9 || s.High != 12 {
		t.Errorf("got %+v", got)
	}
}
