package study

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
	"github.com/wattmark/wattmark/internal/view/report"
)

// played concludes a plan whose runs gave what each says, by the run's place and its cell.
func played(p *Plan, each func(run, cell int) (jPerToken float64, card string)) runSet {
	r := runSet{p.blank(), make([]*result.Result, len(p.turns))}
	for i, turn := range p.turns {
		j, card := each(i, turn.experiment)
		figure := figures.Known(energy.Estimate{Value: j, Low: 0.999 * j, High: 1.001 * j})
		r.results[i] = &result.Result{
			Status: journal.Complete, Window: result.Window{Start: new(time.Unix(int64(i), 0)), Seconds: new(1.0)},
			Energy: figures.Energy{
				Basis: new(sensor.Measured), Scope: []sensor.Kind{sensor.GPU}, TotalJ: figure, JPerOutputToken: figure,
				Devices: []figures.Device{{ID: card, Name: card, Basis: sensor.Measured}},
			},
		}
	}
	r.conclude()
	return r
}

func (r runSet) warns(code notice.Code) bool {
	return r.Warnings.Has(code)
}

const fourCells = "serving_mode: offline\ntask: {model: m}\nsweep: {task.random_seed: [1, 2, 3, 4]}\n"

func TestIntervalsAndDriftOverSeededStudies(t *testing.T) {
	const studies = 400
	p, random := mustPlan(t, fourCells), rand.New(rand.NewPCG(1, 2))
	var held, falseAlarms, caught int
	for range studies {
		noisy := func(drift float64) runSet {
			return played(p, func(run, cell int) (float64, string) {
				return float64(cell+1) * (1 + 0.02*random.NormFloat64()) * (1 + drift*float64(run)/11), "H100"
			})
		}
		steady := noisy(0)
		for cell, e := range steady.Experiments {
			if m := e.Summary.JPerOutputToken.Estimate; m.Low <= float64(cell+1) && float64(cell+1) <= m.High {
				held++
			}
			if *e.Summary.Rank != cell+1 {
				t.Fatalf("cell %d has rank %d", cell, *e.Summary.Rank)
			}
		}
		if steady.warns("drift") {
			falseAlarms++
		}
		if noisy(0.10).warns("drift") {
			caught++
		}
	}
	t.Logf("the truth was held %.1f %% of the time; drift was claimed in %.1f %% without any, and a drift of 10 %% caught in %.1f %%",
		25*float64(held)/studies, 100*float64(falseAlarms)/studies, 100*float64(caught)/studies)
	if share := float64(held) / 4 / studies; share < 0.93 || share > 0.97 || falseAlarms > studies*8/100 || caught < studies*90/100 {
		t.Error("want 95 %, at most 8 % and at least 90 %")
	}
}

func TestARankSaysWhenItIsATie(t *testing.T) {
	r := played(mustPlan(t, fourCells), func(run, cell int) (float64, string) {
		return []float64{5, 1.01, 1, 3}[cell] + 0.02*float64(run/4%2), "H100"
	})
	var got []any
	for _, e := range r.Experiments {
		got = append(got, *e.Summary.Rank, e.Summary.RankResolved)
	}
	if fmt.Sprint(got) != "[4 true 2 false 1 false 3 true]" {
		t.Errorf("got %v", got)
	}
}

func TestTheRankingHasIDsAndDoubtsSingleRuns(t *testing.T) {
	for cycles, doubted := range map[string]bool{"1": true, "3": false} {
		r := played(mustPlan(t, fourCells+"study_execution: {n_cycles: "+cycles+"}"), func(_, cell int) (float64, string) { return 1 + float64(cell), "H100" })
		var text strings.Builder
		testbench.Must(t, report.Study(&text, r.Study, report.Style{Width: 200}))
		if e := r.Experiments[2]; !strings.Contains(text.String(), e.ID+"   "+e.Name) || strings.Contains(text.String(), "from one run may be chance") != doubted {
			t.Errorf("with %s cycles, got %s", cycles, &text)
		}
	}
}

func TestDifferentHardwareIsNeverPooled(t *testing.T) {
	r := played(mustPlan(t, fourCells), func(run, cell int) (float64, string) {
		if cell == 0 && run < 4 || cell == 1 {
			return 10 + float64(cell), "A100"
		}
		return 1 + float64(cell), "H100"
	})
	mixed, alone := r.Experiments[0], r.Experiments[1].Summary
	if s := mixed.Summary; s.JPerOutputToken.Estimate != nil || s.Seconds.Estimate != nil || s.Rank != nil || !strings.Contains(s.TotalJ.Reason, "different hardware") || !r.warns("mixed_hardware") {
		t.Errorf("got %+v, %v", s, r.Warnings)
	}
	if a, h := mixed.ByHardware[0], mixed.ByHardware[1]; a.TotalJ.Estimate.Value != 10 || a.Runs != 1 || *a.Rank != 1 || h.TotalJ.Estimate.Value != 1 || h.Runs != 2 || *h.Rank != 1 || *alone.Rank != 2 {
		t.Errorf("got %+v and %+v", mixed.ByHardware, alone)
	}
	var text strings.Builder
	testbench.Must(t, report.Study(&text, r.Study, report.Style{Width: 200}))
	if !strings.Contains(text.String(), "On A100 (measured)") || !strings.Contains(text.String(), "On H100 (measured)") {
		t.Errorf("got %s", &text)
	}
}

func TestTheTableIsTheSameInCSVAndParquet(t *testing.T) {
	r := played(mustPlan(t, "engine: vllm\ntask: {model: =1+1}\nsweep: {vllm.engine_params.n: [-1, 2.5, null], vllm.engine_params.mixed: [1, '@a']}"),
		func(run, _ int) (float64, string) { return 1 + float64(run), "H100" })
	r.results[0].Status, r.results[0].Error, r.Dir = journal.Failed, "-it broke", t.TempDir()
	r.conclude()
	testbench.Must(t, r.store())
	text, err := os.ReadFile(filepath.Join(r.Dir, "runs.csv"))
	testbench.Must(t, err)
	lines, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	testbench.Must(t, err)
	type row struct {
		Model  string   `parquet:"model,optional"`
		N      *float64 `parquet:"vllm.engine_params.n,optional"`
		Mixed  string   `parquet:"vllm.engine_params.mixed,optional"`
		J      *float64 `parquet:"j_per_output_token,optional"`
		Reason string   `parquet:"reason,optional"`
	}
	rows, err := parquet.ReadFile[row](filepath.Join(r.Dir, "runs.parquet"))
	testbench.Must(t, err)
	if len(rows) != 18 || len(lines) != 19 || rows[0].J != nil || rows[0].Reason != "-it broke" {
		t.Fatalf("got %+v", rows)
	}
	number := func(v *float64) string {
		if v == nil {
			return ""
		}
		return fmt.Sprint(*v)
	}
	for i, got := range rows {
		cell := func(name string) string { return lines[i+1][slices.Index(lines[0], name)] }
		if cell("model") != "'=1+1" || got.Model != "=1+1" || cell("vllm.engine_params.n") != number(got.N) || cell("j_per_output_token") != number(got.J) ||
			cell("vllm.engine_params.mixed") != strings.Replace(got.Mixed, "@", "'@", 1) || i > 0 && math.Abs(*got.J-float64(i+1)) > 0 {
			t.Errorf("row %d: got %+v and %v", i, got, lines[i+1])
		}
	}
}
