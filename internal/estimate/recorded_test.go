package estimate_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// heldOut deals the (input, output) pairs into five folds, and predicts each from the
// others. It gives the median error, the share held and the median half-width, in percent.
func heldOut(t *testing.T, rows []estimate.Row, seed uint64) [3]float64 {
	const folds = 5
	var pairs []estimate.Size
	for _, r := range rows {
		if !slices.Contains(pairs, r.Size) {
			pairs = append(pairs, r.Size)
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	var errors, widths []float64
	var held float64
	for fold := range folds {
		inFold := func(r estimate.Row) bool { return slices.Index(pairs, r.Size)%folds == fold }
		var book estimate.Book
		testbench.Must(t, book.Add("p", estimate.NewProfile(estimate.Setup{}, slices.DeleteFunc(slices.Clone(rows), inFold)), false))
		e, err := book.Estimator("p")
		testbench.Must(t, err)
		for _, r := range rows {
			if !inFold(r) {
				continue
			}
			a, err := e.Task(r.Size)
			testbench.Must(t, err)
			got := a.EnergyJ.Estimate
			errors, widths = append(errors, 100*math.Abs(got.Value / *r.Joules - 1)), append(widths, 50*(got.High-got.Low)/got.Value)
			if got.Low <= *r.Joules && *r.Joules <= got.High {
				held += 100 / float64(len(rows))
			}
		}
	}
	return [3]float64{stats.Summarize(errors).P50, held, stats.Summarize(widths).P50}
}

func TestRealCallsOfUnseenLengthsArePredicted(t *testing.T) {
	dealings := testbench.Cases(t, 20)
	files := []string{"falcon-7b-v100", "llama2-7b-a100", "llama2-7b-a100-grid", "mistral-7b-a100-grid"}
	byDealing := [3][]float64{make([]float64, dealings), make([]float64, dealings), make([]float64, dealings)}
	for _, name := range files {
		p, _, err := source.FromTable(testbench.Data(t, "request-energy/"+name+".csv"), "", 0)
		testbench.Must(t, err)
		var mean [3]float64
		for seed := range dealings {
			for i, v := range heldOut(t, p.Rows(), seed) {
				mean[i] += v / float64(dealings)
				byDealing[i][seed] += v / float64(len(files))
			}
		}
		t.Logf("%-20s %3d rows: median error %.1f %%, %.1f %% held, half-width %.1f %%", name, len(p.Rows()), mean[0], mean[1], mean[2])
	}
	errors, held, widths := stats.Summarize(byDealing[0]), stats.Summarize(byDealing[1]), stats.Summarize(byDealing[2])
	t.Logf("over the files: median error %.2f %% (%.1f to %.1f by dealing), %.1f %% held (%.1f to %.1f), half-width %.1f %% (%.1f to %.1f)",
		errors.Avg, errors.Min, errors.Max, held.Avg, held.Min, held.Max, widths.Avg, widths.Min, widths.Max)
	if errors.Avg > 4 || held.Avg < 90 || widths.Avg >= 25 {
		t.Error("want an error of 4 % or less, 90 % or more held, and a half-width under 25 %")
	}
}
