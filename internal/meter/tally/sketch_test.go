package tally

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/result/sketch"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func sketchOf(t *testing.T, run *result.Run) *sketch.Sketch {
	t.Helper()
	s, err := Sketch(run, []sensor.Metric{sensor.Temperature, sensor.ClockSM}, 3000)
	testbench.Must(t, err)
	return s
}

// area is the integral of a timeline's steps, and how many of them are not known.
func area(line *sketch.Timeline, steps []float64) (sum float64, gaps int) {
	for _, v := range steps {
		if math.IsNaN(v) {
			gaps++
		} else {
			sum += v * (line.To - line.From) / float64(len(steps))
		}
	}
	return sum, gaps
}

func TestASketchAddsUpToItsRun(t *testing.T) {
	log := example()
	log.LastReading = 13 * s
	got := sketchOf(t, compute(t, log))
	joules, gaps := area(got.Whole, got.Whole.Power[0].Mean)
	good, _ := area(got.Whole, got.Whole.InFlight[sketch.Succeeded])
	bad, _ := area(got.Whole, got.Whole.InFlight[sketch.NotSucceeded])
	if text := fmt.Sprintf("%.0f %d %.3f %.3f %.0f %v %d", joules, gaps, good, bad, got.PeaksW, got.Phases, len(got.Flights)); text != "2650 0 9.000 1.000 [250] [{baseline -2 0} {window 0 10}] 3" {
		t.Errorf("got %s", text)
	}
	if counts := got.RequestMS.Counts; counts[0] != 1 || counts[len(counts)-1] != 1 || len(got.ByOutput) != 2 {
		t.Errorf("the two good requests gave %v and %v", counts, got.ByOutput)
	}
}

func TestARequestThatStraddlesTheWindowHasNoDot(t *testing.T) {
	log := example()
	log.Header.Method = journal.Method{Kind: journal.Windowed, FromSeconds: 1, ToSeconds: 10}
	run := compute(t, log)
	got := sketchOf(t, run)
	counted := 0
	for _, n := range got.RequestMS.Counts {
		counted += n
	}
	if len(got.ByOutput) != 1 || got.ByOutput[0].Joules != run.Charges[1].TotalJ || counted != run.Result.LatencyMS.Request.Count {
		t.Errorf("got %v, and %d latencies", got.ByOutput, counted)
	}
}

func TestALongCounterIsDrawnAcrossItsSeamsAndNotItsRestart(t *testing.T) {
	const polls, restart, spike = 120_000, 70_000, 45_000 // the last falls on a seam
	log := example()
	log.Baseline, log.Requests, log.Window = nil, nil, &journal.Window{To: new(polls * s)}
	log.Readings = func(each func(journal.Reading) error) (err error) {
		for n, joules := 0, 0.0; n <= polls && err == nil; n++ {
			if joules += map[bool]float64{false: 100, true: 900}[n == spike]; n == restart {
				joules = 0
			}
			err = each(journal.Reading{Since: time.Duration(n-1) * s, At: time.Duration(n) * s, Joules: new(joules)})
		}
		return err
	}
	got := sketchOf(t, compute(t, log)).Whole
	track := got.Power[0]
	if joules, gaps := area(got, track.Mean); math.Abs(joules-100*polls-800) > 1 || gaps > 0 || track.Peak != 900 || slices.Min(track.Low) != 100 || !track.FromCounter {
		t.Errorf("got %.0f J with %d gaps, from %g to %g W", joules, gaps, slices.Min(track.Low), track.Peak)
	}
}

func TestOnlyDevicesOfOneKindAndBasisAreSummed(t *testing.T) {
	log := example()
	log.Devices, log.LastReading = nil, 13*s
	var readings []journal.Reading
	for i, d := range []sensor.Device{{Kind: sensor.GPU}, {Kind: sensor.GPU}, {Kind: sensor.CPU}, {Kind: sensor.GPU, Basis: sensor.Modelled}} {
		d.ID, d.Traits = fmt.Sprint(i), energy.Traits{Period: s / 10}
		log.Devices = append(log.Devices, d)
		for at := time.Duration(0); at <= 13*s; at += s / 10 {
			if i != 1 || at <= 4*s || at >= 8*s {
				readings = append(readings, journal.Reading{Device: i, Since: at - s/10, At: at, Watts: new(100.0)})
			}
		}
	}
	log.Readings = journal.Rows(readings)
	got := sketchOf(t, compute(t, log)).Whole
	var sums []string
	for _, sum := range got.Sums {
		joules, _ := area(got, sum.Mean)
		sums = append(sums, fmt.Sprintf("%v %.0f", sum.Devices, joules/100))
	}
	// While one of two is silent their sum is unknown, and not the other's power.
	if fmt.Sprint(sums) != "[[0 1] 18 [2] 13 [3] 13]" {
		t.Errorf("got %v", sums)
	}
}

func TestStoredTelemetryIsSketchedAsItsJournalWas(t *testing.T) {
	log := example()
	log.Devices = append(log.Devices, sensor.Device{ID: "b", Kind: sensor.GPU}, sensor.Device{ID: "c", Kind: sensor.CPU})
	var states []journal.State
	for n := range 70_000 { // more than a row group
		metrics := []map[sensor.Metric]float64{{sensor.Temperature: float64(n % 89)}, nil, {sensor.Utilization: 5, sensor.ClockSM: float64(n), sensor.Temperature: 1}, {sensor.MemoryUsed: 1}}[n%4]
		states = append(states, journal.State{Device: n % 3, At: time.Duration(n) * 100 * time.Microsecond, State: sensor.State{Metrics: metrics}})
	}
	log.States = journal.Rows(states)
	run := compute(t, log)
	folder, err := store.Create(t.TempDir(), "", time.Now(), nil)
	testbench.Must(t, err)
	defer folder.Release()
	testbench.Must(t, folder.Finish(run))
	stored, err := store.ReadRun(folder.Dir)
	testbench.Must(t, err)
	got, want := sketchOf(t, stored).Gauges, sketchOf(t, run).Gauges
	if clocks := got[sensor.ClockSM]; len(clocks) != 2 || clocks[1].Peak != 69_994 || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %.300s\nwant %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}
