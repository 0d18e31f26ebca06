package study

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"testing"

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
	testbench.Must(t, report.Tidy(&text, r.experimentTable(), "csv"))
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
