package estimate

import (
	"reflect"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// atLoad is a profile of a run whose rows are all of so many joules.
func atLoad(concurrency int, joules float64) *Profile {
	setup := SetupOf(card(nil))
	setup.Method = Attributed
	setup.Concurrency = concurrency
	var rows []Row
	for range MinRows {
		rows = append(rows, NewRow(Size{Input: 8, Output: 32}, joules))
	}
	p := NewProfile(setup, rows)
	p.Recordings[0].Run = &Run{IdleW: 70, StepS: 1, AboveIdleW: []float64{200, 210}, Requests: []Flight{{StartS: 0.5, TTFTS: 0.25, LatencyS: 1, Input: 8, Output: 32}}}
	return p
}

func TestAFileOfTheFirstFormatTakesRunsAndKeepsItsRows(t *testing.T) {
	path, _ := goodFile(t)
	before, err := Load(path)
	testbench.Must(t, err)
	added := atLoad(16, 1)
	_, err = add(t.Context(), path, "p", added)
	testbench.Must(t, err)
	after, err := Load(path)
	testbench.Must(t, err)
	if after.Format != thirdFormat {
		t.Errorf("the format is %s", after.Format)
	}
	added.Recordings[0].Concurrency = 16
	want := &Profile{before.Profiles["p"].Setup, append(before.Profiles["p"].Recordings, added.Recordings...)}
	if !reflect.DeepEqual(after.Profiles["p"], want) {
		t.Errorf("got %+v, want %+v", after.Profiles["p"], want)
	}
}

func TestATaskIsEstimatedOnlyFromTheRowsAtItsConcurrency(t *testing.T) {
	alone := atLoad(1, 100)
	alone.Setup.Method = Alone
	alone.Recordings[0].Run = nil
	var b, merged Book
	for _, p := range []*Profile{alone, atLoad(1, 90), atLoad(16, 10)} {
		testbench.Must(t, b.Add("p", p, false))
	}
	testbench.Must(t, merged.Add("p", atLoad(64, 4), false))
	testbench.Must(t, b.Merge(&merged))
	e, err := b.Estimator("p")
	testbench.Must(t, err)
	for concurrency, want := range map[int]float64{0: 100, 1: 100, 18: 10, 64: 4} {
		chosen, err := e.For(Use{Concurrency: concurrency})
		testbench.Must(t, err)
		a, err := chosen.Task(Size{Input: 8, Output: 32})
		testbench.Must(t, err)
		if got := *NewRow(Size{}, a.EnergyJ.Estimate.Value).Joules; got != want {
			t.Errorf("at %d, got %g J, want %g", concurrency, got, want)
		}
	}
}
