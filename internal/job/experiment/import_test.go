package experiment

import (
	"math"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/job/importer"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

// importAgain exports a run's readings and requests, and imports those.
func importAgain(t *testing.T, live *result.Result) *result.Result {
	run, err := store.ReadRun(live.Dir)
	testbench.Must(t, err)
	exported := func(table, format string) string {
		sheet, err := report.RunSheet(table)
		testbench.Must(t, err)
		export, err := report.ExportAs(format)
		testbench.Must(t, err)
		var text strings.Builder
		testbench.Must(t, export(&text, sheet(run), nil))
		return writeFile(t, table, text.String())
	}
	res, err := importer.Run(t.Context(), spec.Import{Power: exported("power", "csv"), Requests: exported("requests", "jsonl"), ResultsDir: t.TempDir()}, "test")
	testbench.Must(t, err)
	return res
}

func TestARunsOwnExportsImportWithinTwoPercent(t *testing.T) {
	twoSeconds := profileSettings()
	twoSeconds.Traffic = spec.Traffic{Concurrency: 1, Requests: 10}
	twoSeconds.Workload.OutputTokens.Mean = 30
	twoSeconds.Measurement.BaselineSeconds = 0
	for name, cfg := range map[string]spec.Experiment{"two seconds": twoSeconds, "five seconds": profileSettings()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var total score
			for seed := range seeds() {
				live, truth := runVirtually(t, seed, cfg)
				imported := importAgain(t, live)
				total.add(t, imported.Energy.TotalJ, truth.EnergyJ)
				got := imported.Energy.JPerOutputToken.Estimate.Value
				want := live.Energy.JPerOutputToken.Estimate.Value
				if math.Abs(got/want-1) > 0.02 {
					t.Errorf("seed %d: got %g J a token, and the live run %g", seed, got, want)
				}
			}
			total.check(t, 2)
		})
	}
}
