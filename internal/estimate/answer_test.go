package estimate

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func estimatorOf(t *testing.T, setup Setup, rows []Row) *Estimator {
	var b Book
	testbench.Must(t, b.Add("p", NewProfile(setup, rows), false))
	e, err := b.Estimator("p")
	testbench.Must(t, err)
	return e
}

func card(change func(*sensor.Device)) []sensor.Device {
	d := sensor.Device{ID: "GPU-1", Kind: sensor.GPU, Name: "H100", Sensor: "nvml", Basis: sensor.Measured, Driver: "550", PowerLimitW: new(700.0)}
	if change != nil {
		change(&d)
	}
	return []sensor.Device{d}
}

func tokenRows(n int) []Row { return worlds()[1].rows(rand.New(rand.NewPCG(9, 9)), n) }

func warned(a *Answer, code notice.Code) bool {
	return a.Warnings.Has(code)
}

func TestAnotherSetupIsRefusedByItsDifference(t *testing.T) {
	e := estimatorOf(t, SetupOf(card(nil)), tokenRows(20))
	for want, use := range map[string]Use{
		"hardware: H100, not A100":       {Devices: card(func(d *sensor.Device) { d.Name = "A100" })},
		"hardware: H100, not 2 × H100":   {Devices: append(card(nil), card(nil)...)},
		"power limit: 700 W, not 300 W":  {Devices: card(func(d *sensor.Device) { d.PowerLimitW = new(300.0) })},
		"driver: 550, not 570":           {Devices: card(func(d *sensor.Device) { d.Driver = "570" })},
		"basis: measured, not simulated": {Devices: card(func(d *sensor.Device) { d.Basis = sensor.Simulated })},
		"concurrency: 1, not 8":          {Devices: card(nil), Concurrency: 8},
	} {
		if _, err := e.For(use); !errors.Is(err, ErrSetup) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q; got %v", want, err)
		}
		use.AnySetup = true
		allowed, err := e.For(use)
		testbench.Must(t, err)
		if a, _ := allowed.Task(Size{Magnitude: 300}); !warned(a, "other_setup") || a.EnergyJ.Estimate == nil {
			t.Errorf("%s, allowed: got %+v", want, a)
		}
	}
	twin := card(func(d *sensor.Device) { d.ID, d.Sensor, d.Driver = "GPU-2", "dcgm", "" })
	for _, devices := range [][]sensor.Device{twin, nil} {
		checked, err := e.For(Use{Devices: devices})
		testbench.Must(t, err)
		if a, _ := checked.Task(Size{Magnitude: 300}); warned(a, "setup_unchecked") != (devices == nil) {
			t.Errorf("on %v: got %v", devices, a.Warnings)
		}
	}
}

func TestAMagnitudeOnTokensCoversNotKnowingTheSplit(t *testing.T) {
	e := estimatorOf(t, Setup{}, tokenRows(200))
	a, err := e.Task(Size{Magnitude: 300})
	testbench.Must(t, err)
	for _, s := range []Size{{Input: 250, Output: 50}, {Input: 150, Output: 150}} {
		if got := a.EnergyJ.Estimate; !within(linearTokens(s), got.Low, got.High) {
			t.Errorf("%+v does not hold the %g J of %v", got, linearTokens(s), s)
		}
		if split, _ := e.Task(s); warned(split, "split_unknown") || !warned(a, "split_unknown") {
			t.Errorf("got %v with the split, and %v without", split.Warnings, a.Warnings)
		}
	}
}

func TestATraceIsTheSumOfItsTasks(t *testing.T) {
	e, tasks := estimatorOf(t, Setup{}, tokenRows(200)), []Size{{Input: 100, Output: 50}, {Input: 500, Output: 20}, {Input: 100, Output: 5000}}
	var want float64
	for _, s := range tasks {
		want += linearTokens(s)
	}
	a, err := e.Tasks(journal.Rows(tasks))
	testbench.Must(t, err)
	if math.Abs(a.EnergyJ.Estimate.Value/want-1) > 0.03 || a.Tasks != 3 || a.ExtrapolatedTasks != 1 || !a.Extrapolated || a.Basis != sensor.Modelled {
		t.Errorf("want %g J; got %+v in %+v", want, a.EnergyJ.Estimate, a)
	}
}

func TestRowsThatSupportNoFigureGiveNullAndNotZero(t *testing.T) {
	belowIdle := tokenRows(10)
	for i := range belowIdle {
		belowIdle[i].Joules = new(-0.1 * float64(i))
	}
	for want, rows := range map[string][]Row{"too few rows": tokenRows(MinRows - 1), "no more than idle": belowIdle} {
		a, err := estimatorOf(t, Setup{}, rows).Task(rows[0].Size)
		if err != nil || a.EnergyJ.Estimate != nil || a.Fit != nil || !strings.Contains(a.EnergyJ.Reason, want) {
			t.Errorf("want %q; got %+v, %v", want, a, err)
		}
	}
}

func TestTheLatestTagNamesNoOtherModel(t *testing.T) {
	var b Book
	testbench.Must(t, b.Add("p", NewProfile(Setup{Model: "llama"}, tokenRows(1)), false))
	testbench.Must(t, b.Admits("p", Setup{Model: "llama:latest"}))
	if err := b.Admits("p", Setup{Model: "llama:1b"}); !errors.Is(err, ErrSetup) {
		t.Errorf("with another tag, got %v", err)
	}
}
