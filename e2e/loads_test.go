//go:build unix

package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate/capacity"
	"github.com/wattmark/wattmark/internal/estimate/loads"
	"github.com/wattmark/wattmark/internal/job/record"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A realLoad is a recorded run of an A100, imported.
type realLoad struct {
	name, requests, dir string
	aboveIdleJ          float64
}

func importLoads(t *testing.T, setup string) (all []realLoad) {
	dir := testbench.Data(t, "loads/"+setup)
	logs, err := filepath.Glob(filepath.Join(dir, "*-requests.csv"))
	testbench.Must(t, err)
	for _, requests := range logs {
		name := strings.TrimSuffix(filepath.Base(requests), "-requests.csv")
		if name == "r01" { // its power was logged in step with its requests, and is no truth
			continue
		}
		power := filepath.Join(dir, name+"-power.csv")
		if _, err := os.Stat(power); err != nil {
			power = filepath.Join(dir, "power.csv")
		}
		res := start(t, nil, "import", "--json", "--baseline", "5s", "-o", t.TempDir(), "--power", power, "--requests", requests).wait(0).result()
		all = append(all, realLoad{name, requests, res.Dir, res.Energy.AboveIdleJ.Estimate.Value})
	}
	return all
}

func TestTwoLoadsOfARealSetupPredictItsOthers(t *testing.T) {
	testbench.OnlyThorough(t, "its bounds are on all pairs of loads, which take a minute")
	t.Parallel()
	for _, setup := range []string{"vllm-llama3.1-8b", "sglang-llama3.1-8b", "tensorrt-qwen2.5-7b"} {
		all := importLoads(t, setup)
		var misses, own, widths []float64
		var held float64
		for i, first := range all {
			for _, second := range all[i+1:] {
				f := newProfileFile(t)
				f.start("record p --from " + first.dir).wait(0)
				f.start("record p --from " + second.dir).wait(0)
				for _, asked := range all {
					e := printed[loads.Answer](f.start("estimate p --json --trace " + asked.requests)).EnergyJ.Estimate
					wantKnown(t, e)
					miss := 100 * math.Abs(e.Value/asked.aboveIdleJ-1)
					if asked == first || asked == second {
						own = append(own, miss)
						continue
					}
					width := 50 * (e.High - e.Low) / e.Value
					widths = append(widths, width)
					if e.Low <= asked.aboveIdleJ && asked.aboveIdleJ <= e.High && width < 25 {
						held++
					}
					misses = append(misses, miss)
					// This run drew idle power for 8 s with its first requests in flight, which no trace shows.
					stalled := setup == "sglang-llama3.1-8b" && asked.name == "c020"
					if miss > 16 && !stalled {
						t.Errorf("%s: %s and %s put %s off by %.1f %%", setup, first.name, second.name, asked.name, miss)
					}
				}
			}
		}
		s := stats.Summarize(misses)
		t.Logf("%s: %d predictions, %.1f %% off at the median and %.1f %% at worst; %.0f %% held, half-width %.1f %%; its own runs within %.2f %%",
			setup, s.Count, s.P50, s.Max, 100*held/float64(s.Count), stats.Summarize(widths).P50, slices.Max(own))
		wantAtMost(t, s.P50, 5)
		wantAtLeast(t, held, 0.8*float64(s.Count))
		wantAtMost(t, slices.Max(own), 3)
	}
}

func TestOneSteadyLoadSaysNothingOfAnother(t *testing.T) {
	t.Parallel()
	all := importLoads(t, "tensorrt-qwen2.5-7b")
	f := newProfileFile(t)
	f.start("record p --from " + all[2].dir).wait(0)
	own := printed[loads.Answer](f.start("estimate p --json --trace " + all[2].requests))
	wantNear(t, own.EnergyJ.Estimate.Value/all[2].aboveIdleJ, 1, 0.01)
	for _, other := range []realLoad{all[0], all[4], all[8]} {
		a := printed[loads.Answer](f.start("estimate p --json --trace " + other.requests))
		wantNull(t, a.EnergyJ, "recorded at one load")
		wantNull(t, a.TotalJ, "wattmark record")
	}
}

func TestASweptServerIsSizedAndPriced(t *testing.T) {
	t.Parallel()
	s, f := serve(t), newProfileFile(t)
	o := printed[record.Outcome](f.start("record chat --json -m sim --baseline 1s --batches 1 --max-output-tokens 32 --max-concurrency 4 -u " + s.url + s.metrics))
	wantEqual(t, o.Added, 2)
	wantEqual(t, fmt.Sprint(o.Profile.Loads), "[1 4]")
	f.start("record table --from " + f.beside("t.csv", linearTable(1, 10))).wait(0)

	const asked = "capacity chat table --request-rate 30 --input-tokens 200 --output-tokens 20 --slo-ttft 5000 --price 0.5"
	plan := printed[capacity.Plan](f.start(asked + " --json"))
	d := plan.Deployments[0]
	wantEqual(t, *d.SLOMet, true)
	wantNear(t, d.Footprint.Cost.Estimate.Value, 0.5*d.DayJ.Estimate.Value/3.6e6, 1e-6)
	wantNull(t, plan.Deployments[1].Replicas, "holds no run")
	wantText(t, f.start(asked).wait(0).stdout.String(), "which keep the SLO")

	trace := f.beside("arrivals.csv", "start_s,input_tokens,output_tokens\n0,200,20\n10,200,20\n")
	a := printed[loads.Answer](f.start("estimate chat --json --speed 2 --trace " + trace))
	wantEqual(t, a.Predicted, true)
	wantAbove(t, a.Seconds.Estimate.Value, 5)
	wantBelow(t, a.Seconds.Estimate.Value, 10)
	wantText(t, f.start("estimate chat --trace "+trace).wait(0).stdout.String(), "Peak power")

	untimed := f.beside("untimed.csv", "input_tokens,output_tokens\n200,20\n300,20\n")
	for line, want := range map[string]string{
		"capacity --trace " + trace:                          "names of profiles",
		"capacity chat":                                      "one kind of traffic",
		"capacity chat --request-rate 5":                     "give --input-tokens and --output-tokens",
		"capacity chat --trace " + untimed:                   "does not say when",
		"capacity chat --speed 0 --trace " + trace:           "--speed is out of range",
		"capacity chat --slo-tpot NaN --trace " + trace:      "not above 0",
		"capacity chat --slo-percentile 99 --trace " + trace: "a share from",
		"capacity chat --replicas 3 --trace " + trace:        "fewer replicas",
		"capacity other --trace " + trace:                    `no profile "other"`,
		"estimate chat --speed 2 --trace " + untimed:         "does not say when",
		"estimate chat 100 --speed 2":                        "does nothing without --trace",
	} {
		f.start(line).refuses(2, want)
	}
}
