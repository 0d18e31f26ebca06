package study

import (
	"slices"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

func TestRunsOnAnotherMeasuredCardAreWarnedOf(t *testing.T) {
	for _, c := range []struct {
		basis sensor.Basis
		id    string
		want  bool
	}{
		{sensor.Measured, "a", false},
		{sensor.Measured, "b", true},
		{sensor.Modelled, "b", false},
		{sensor.Simulated, "b", false},
	} {
		r := played(mustPlan(t, fourCells), func(int, int) (float64, string) { return 1, "H100" })
		for _, res := range r.results {
			res.Energy.Devices = []figures.Device{{ID: "a", Basis: c.basis, UnmeasuredS: new(0.0)}}
		}
		r.results[0].Energy.Devices[0].ID = c.id
		r.conclude()
		if got := r.Warnings.Has(runcode.SeveralDevices); got != c.want {
			t.Errorf("%+v: got %v", c, r.Warnings)
		}
	}
}

func TestAWarningSaysHowManyRunsHaveIt(t *testing.T) {
	r := played(mustPlan(t, fourCells), func(_, cell int) (float64, string) { return 1 + float64(cell), "H100" })
	r.results[0] = nil
	r.results[1].Warnings = notice.List{{Code: "same", Message: "Alike."}, {Code: "own", Message: "1 s."}}
	r.results[2].Warnings = notice.List{{Code: "same", Message: "Alike."}, {Code: "own", Message: "2 s."}, {Code: "own", Message: "3 s."}}
	r.results[3].Warnings = notice.List{{Code: "same", Message: "Alike."}, {Code: "lone", Message: "Once."}}
	r.conclude()
	want := notice.List{{Code: "same", Message: "3 of 11 runs: Alike."}, {Code: "own", Message: "2 of 11 runs, such as run 2: 1 s."}, {Code: "lone", Message: "Run 4: Once."}}
	if !slices.Equal(r.Warnings, want) {
		t.Errorf("got %v", r.Warnings)
	}
}

func TestASweepOfOneValueIsNoted(t *testing.T) {
	for sweep, want := range map[string]bool{
		"task.random_seed: [1]": true, "sim.engine_params.fault: [a b]": true,
		"task.random_seed: [1, 2]": false, "seeds: [{}, {task.random_seed: 1}]": false,
	} {
		warnings := mustPlan(t, "engine: sim\nsweep: {"+sweep+"}").Preview().Warnings
		if got := slices.ContainsFunc(warnings, func(w notice.Notice) bool { return w.Code == "single_value" }); got != want {
			t.Errorf("%s: got %v", sweep, warnings)
		}
	}
}
