package loads

import (
	"cmp"
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// leaderboardSweeps makes a steady run of each of the ML.ENERGY Leaderboard's points, by setup.
// It gives no idle power, so a usual one of each card is taken.
func leaderboardSweeps(t *testing.T) map[string][]*estimate.Run {
	const seconds = 30
	file, err := os.Open(testbench.Data(t, "serving-points.csv"))
	testbench.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testbench.Must(t, err)
	sweeps := map[string][]*estimate.Run{}
	for _, row := range rows[1:] {
		number := func(title string) float64 {
			v, err := strconv.ParseFloat(row[slices.Index(rows[0], title)], 64)
			testbench.Must(t, err)
			return v
		}
		batch := math.Round(number("avg_batch_size"))
		idleW := number("num_gpus") * map[string]float64{"H100": 90, "B200": 140}[row[2]]
		request := estimate.Flight{LatencyS: seconds, Output: int32(number("output_throughput_tokens_per_sec") * seconds / batch)}
		setup := strings.Join(row[:4], " ")
		sweeps[setup] = append(sweeps[setup], &estimate.Run{
			IdleW: idleW, StepS: 1,
			AboveIdleW: slices.Repeat([]float64{number("avg_power_watts") - idleW}, seconds),
			Requests:   slices.Repeat([]estimate.Flight{request}, int(batch)),
		})
	}
	return sweeps
}

func TestTheEndsOfARealSweepPredictTheBatchesBetween(t *testing.T) {
	testbench.Costly(t)
	var misses, widths []float64
	var held, setups float64
	for setup, runs := range leaderboardSweeps(t) {
		if len(runs) < 3 {
			continue
		}
		setups++
		slices.SortStableFunc(runs, func(a, b *estimate.Run) int { return cmp.Compare(len(a.Requests), len(b.Requests)) })
		model, err := Learn(profileOf("", runs[0], runs[len(runs)-1]))
		testbench.Must(t, err)
		for _, run := range runs[1 : len(runs)-1] {
			meanW := model.AsItRan(run.Requests).MeanW
			if meanW.Estimate == nil {
				t.Logf("%s: %s", setup, meanW.Reason)
				continue
			}
			e := meanW.Estimate
			truth := run.AboveIdleW[0] + run.IdleW
			misses = append(misses, 100*math.Abs(e.Value-truth)/run.AboveIdleW[0])
			widths = append(widths, 50*(e.High-e.Low)/(e.Value-run.IdleW))
			if e.Low <= truth && truth <= e.High {
				held++
			}
		}
	}
	s := stats.Summarize(misses)
	t.Logf("%g setups, %d predictions: %.1f %% off at the median and %.0f %% at worst; %.0f %% held, half-width %.0f %%",
		setups, s.Count, s.P50, s.Max, 100*held/float64(s.Count), stats.Summarize(widths).P50)
	if held < 0.75*float64(s.Count) {
		t.Error("want three in four held")
	}
}
