package importer

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func recorded(t *testing.T, name string) string {
	data, err := os.ReadFile(testbench.Data(t, "power-logs/"+name))
	testbench.Must(t, err)
	return string(data)
}

// asSpreadsheet saves a log as a German spreadsheet would.
func asSpreadsheet(log string) string {
	log = regexp.MustCompile(`(\d)\.(\d)`).ReplaceAllString(strings.ReplaceAll(log, ", ", ";"), "$1,$2")
	log = regexp.MustCompile(`(?m)^(\d{4})/(\d\d)/(\d\d)`).ReplaceAllString(log, "$3.$2.$1")
	return "\uFEFFMessung vom 14.07.2023, Lauf 2;;\r\n;;\r\n" + strings.ReplaceAll(strings.TrimSpace(log)+"\n", "\n", "\r\n")
}

func TestRealLogs(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		joules  float64 // the trapezoid integral: as published, or else worked out apart from this program
		devices int
		codes   string
	}{
		"rtx3090-step.csv":             {3800, 1, ""},
		"a100-step.csv":                {1774, 1, ""},
		"a100-square-wave.csv":         {1309, 1, "power_aliasing"},
		"falcon-7b-inference.csv":      {40323, 1, "power_aliasing"},
		"v100-20ms.csv":                {4574, 1, ""},
		"stuck-sensor.csv":             {4988, 1, "power_averaged sensor_stuck"},
		"llama2-70b-4gpu-no-index.csv": {26796, 4, "devices_inferred power_averaged"},
	}
	all, _ := filepath.Glob(filepath.Join(testbench.Data(t, "power-logs"), "*.csv"))
	for _, path := range all {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c, log := cases[filepath.Base(path)], recorded(t, filepath.Base(path))
			res, err := load(t, log, "", spec.Import{})
			testbench.Must(t, err)
			total := res.Energy.TotalJ
			t.Logf("%+v, %+.3f %% off", total.Estimate, 100*(joules(total)/c.joules-1))
			if !within(joules(total), c.joules, 0.01) || len(res.Energy.Devices) != c.devices || codes(res) != c.codes {
				t.Fatalf("got %d devices, %q and %v", len(res.Energy.Devices), total.Reason, res.Warnings)
			}
			if strings.Contains(c.codes, "stuck") && total.Estimate.High < 1.4*c.joules {
				t.Error("a sensor that never moved is trusted")
			}
			saved, err := load(t, asSpreadsheet(log), "", spec.Import{})
			testbench.Must(t, err)
			if joules(saved.Energy.TotalJ) != joules(total) || !saved.Window.Start.Equal(*res.Window.Start) || codes(saved) != c.codes {
				t.Errorf("from a spreadsheet it gave %+v and %v", saved.Energy.TotalJ.Estimate, saved.Warnings)
			}
		})
	}
}

// The RTX 3090 logged its one-second mean beside its instant power. Its load began
// 1.4 s in, and the mean, taken as it is, reads 49, 34 and 17 % low over these windows.
func TestTheLagOfAMeanIsAllowedFor(t *testing.T) {
	t.Parallel()
	for _, seconds := range []float64{0.5, 1, 2} {
		part := func(column string) *result.Result {
			res, err := load(t, recorded(t, "rtx3090-step.csv"), "", spec.Import{From: new(1.4), To: new(1.4 + seconds), Columns: []string{column + "=power"}})
			testbench.Must(t, err)
			return res
		}
		instant, res := joules(part("power.draw.instant").Energy.TotalJ), part("power.draw")
		mean := res.Energy.TotalJ.Estimate
		t.Logf("over %g s the mean gives %+v, %+.1f %% from instant power", seconds, mean, 100*(mean.Value/instant-1))
		if !within(mean.Value, instant, 0.05/seconds) || mean.Low > instant || mean.High < instant || codes(res) != "power_averaged" {
			t.Errorf("instant power gives %g; warnings %v", instant, res.Warnings)
		}
	}
}

// After its load the card stays some 20 W high. Were the time after the window taken
// to be idle, that would be charged to the window.
func TestARealTailStaysOutsideTheWindow(t *testing.T) {
	t.Parallel()
	total := func(from, to float64) float64 {
		res, err := load(t, recorded(t, "rtx3090-step.csv"), "", spec.Import{From: &from, To: &to})
		testbench.Must(t, err)
		return joules(res.Energy.TotalJ)
	}
	if tail := total(5, 8.5) - total(5, 7.7); !within(tail, 0.8*151.5, 0.02) {
		t.Errorf("0.8 s of the tail cost %g J", tail)
	}
}
