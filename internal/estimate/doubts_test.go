package estimate

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestARecordingsDoubtsReachItsEstimates(t *testing.T) {
	path, p := filepath.Join(t.TempDir(), DefaultFile), NewProfile(SetupOf(nil), []Row{NewRow(Size{Magnitude: 1}, 5)})
	p.Doubt(notice.List{{Code: "short_window"}, {Code: "idle_moved"}})
	_, err := Update(t.Context(), path, func(b *Book) error { return b.Add("p", p, false) })
	testbench.Must(t, err)
	estimator, err := NewReader(path).Estimator("p")
	testbench.Must(t, err)
	if answer, err := estimator.Task(Size{Magnitude: 1}); err != nil || len(answer.Warnings) != 1 || answer.Warnings[0].Code != "idle_moved" {
		t.Errorf("got %+v, %v", answer, err)
	}
}

func TestAFewDoubtedRowsOfLiveTrafficAreNotWarnedOf(t *testing.T) {
	for doubted, want := range map[int]bool{2: false, 10: true} {
		b, late := &Book{}, NewProfile(Setup{Method: Live}, tokenRows(doubted))
		late.Doubt(notice.List{{Code: "near_idle"}})
		testbench.Must(t, b.Follow("p", NewProfile(Setup{Method: Live}, tokenRows(40)), 100))
		testbench.Must(t, b.Follow("p", late, 100))
		e, err := b.Estimator("p")
		testbench.Must(t, err)
		if a, _ := e.Task(Size{Input: 100, Output: 50}); warned(a, "near_idle") != want {
			t.Errorf("with %d doubted beside 40, got %v", doubted, a.Warnings)
		}
	}
}

func TestAFitOfNoiseSaysSo(t *testing.T) {
	noise := tokenRows(40)
	for i := range noise {
		noise[i].Joules = new(float64(i*7%11) - 3)
	}
	for want, rows := range map[bool][]Row{true: noise, false: tokenRows(40)} {
		if a, _ := estimatorOf(t, Setup{}, rows).Task(rows[0].Size); a.EnergyJ.Estimate == nil || warned(a, "noisy_fit") != want {
			t.Errorf("noise is %t; got %+v", want, a)
		}
	}
}

func TestAnErrorInIdlePowerWidensEstimates(t *testing.T) {
	// Each task draws 100 W above idle, and 20 W too many were taken out.
	var rows []Row
	for seconds := 1.0; seconds <= 20; seconds++ {
		rows = append(rows, NewRow(Size{Magnitude: seconds}, 80*seconds))
	}
	p := NewProfile(SetupOf(nil), rows)
	p.AllowForIdle(energy.Estimate{Value: 95, Low: 70, High: 120}, 1, 80)
	path := filepath.Join(t.TempDir(), DefaultFile)
	_, err := Update(t.Context(), path, func(b *Book) error { return b.Add("p", p, false) })
	testbench.Must(t, err)
	estimator, err := NewReader(path).Estimator("p")
	testbench.Must(t, err)
	answer, err := estimator.Task(Size{Magnitude: 10})
	testbench.Must(t, err)
	high := answer.EnergyJ.Estimate.High
	if math.Abs(high-1050) > 5 {
		t.Errorf("the interval reaches %g J; want 1,050, which holds the true 1,000", high)
	}
}
