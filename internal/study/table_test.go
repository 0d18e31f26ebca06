package study

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/stats"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

func TestTheTableOfExperimentsHasTheirSummaries(t *testing.T) {
	p := mustPlan(t, "serving_mode: offline\ntask: {model: =1+1}\nsweep: {task.random_seed: [1, 2, 3]}")
	r := played(p, func(run, cell int) (float64, string) {
		if cell == 1 && run < 3 {
			return 9, "A100"
		}
		return float64(1 + cell + run/3), "H100"
	})
	for i, turn := range p.turns {
		if turn.experiment == 2 {
			r.results[i] = nil
		}
	}
	r.conclude()
	var text bytes.Buffer
	testbench.Must(t, report.TidyCSV(&text, r.experimentTable()))
	lines, err := csv.NewReader(&text).ReadAll()
	testbench.Must(t, err)
	cell := func(row int, name string) string { return lines[row+1][slices.Index(lines[0], name)] }
	for name, want := range map[string][]string{
		"task.random_seed": {"1", "2", "2", "3"}, "model": slices.Repeat([]string{"'=1+1"}, 4), "runs": {"3", "1", "2", "0"},
		"j_per_output_token": {"2", "9", "3.5", ""}, "rank": {"1", "1", "2", ""}, "basis": {"measured", "measured", "measured", ""},
		"hardware": {"H100 (measured)", "A100 (measured)", "H100 (measured)", ""}, "requests_failed": {"0", "0", "0", ""},
	} {
		var got []string
		for row := range lines[1:] {
			got = append(got, cell(row, name))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	first := r.Experiments[0]
	if cell(0, "experiment") != first.ID || cell(0, "j_per_output_token_high") != fmt.Sprint(first.Summary.JPerOutputToken.Estimate.High) || cell(3, "reason") != noneComplete {
		t.Errorf("got %q", lines)
	}
}

func TestTheTablesHaveTheTailsAndWhatTheLimitsAreJudgedOn(t *testing.T) {
	p := mustPlan(t, "serving_mode: offline\ntask: {model: m}\nsweep: {task.random_seed: [1, 2]}")
	r := played(p, func(_, cell int) (float64, string) { return float64(1 + cell), "H100" })
	for i, res := range r.results {
		cycle := float64(r.Runs[i].Cycle)
		res.LatencyMS.TTFT = &stats.Summary{P50: 10, P90: 20 * cycle, P99: 30 * cycle}
		res.SLO = &result.SLO{Met: new(true), Percentile: 0.999, TTFT: &result.Verdict{Met: new(true), LimitMS: 500, ObservedMS: new(40 * cycle)}}
		res.Goodput = &result.Goodput{Share: new(1.0), PerSecond: new(7.0)}
		res.Requests.InputTokens = new(200)
		res.Requests.CachedTokens = new(50)
	}
	r.conclude()
	table := r.experimentTable()
	got := map[string]any{}
	for i, column := range table.Columns {
		got[column.Name] = table.Rows[0][i]
	}
	for name, want := range map[string]any{
		"ttft_p90_ms": 40.0, "ttft_p99_ms": 60.0, "slo_ttft_ms": 80.0, "slo_percentile": 99.9, "goodput_per_second": 7.0, "cached_share": 0.25, "itl_p99_ms": nil,
	} {
		value, present := got[name]
		if !present || value != want {
			t.Errorf("%s: got %v, want %v", name, value, want)
		}
	}
	if _, present := got["slo_tpot_ms"]; present {
		t.Error("there is a column for a limit that was not set")
	}
	var shown bytes.Buffer
	testbench.Must(t, report.Study(&shown, r.Study, report.Style{Width: 200}))
	if !regexp.MustCompile(`p99.9 TTFT ms +goodput/s .*\n.* 80.0 +7.00 `).Match(shown.Bytes()) {
		t.Errorf("the ranking is\n%s", &shown)
	}
}
