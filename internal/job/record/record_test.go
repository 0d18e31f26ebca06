package record

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/estimate"
	"github.com/wattmark/wattmark/internal/estimate/source"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/idle"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const idleW, loadW = 75, 375

// A bench is a simulated card on a virtual clock, and a profile file.
type bench struct {
	*meter.Recorder
	card   *sim.Card
	target Target
}

func onBench(t *testing.T, test func(*testing.T, bench)) {
	file := filepath.Join(t.TempDir(), estimate.DefaultFile)
	synctest.Test(t, func(t *testing.T) {
		simulator := sim.Start(sim.DefaultOptions())
		defer simulator.Close()
		live, err := meter.Open(t.Context(), meter.Choice{
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}}, Transport: testbench.InProcess{Handler: simulator.Handler()},
		})
		testbench.Must(t, err)
		defer live.Stop()
		test(t, bench{live, simulator.Card, Target{File: file, Name: "p"}})
	})
}

// work is sized in milliseconds.
func (b bench) work(_ context.Context, run int) (estimate.Size, error) {
	ms := 50 << (run % 6)
	b.card.Draw(loadW)
	defer b.card.Rest()
	time.Sleep(time.Duration(ms) * time.Millisecond)
	return estimate.Size{Magnitude: float64(ms)}, nil
}

func TestIdleRecordAndEstimateFindTheCardsTruth(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		go func() { // another program, in the first interval of each batch
			for range 3 {
				time.Sleep(500 * time.Millisecond)
				b.card.Draw(loadW)
				time.Sleep(500 * time.Millisecond)
				b.card.Draw(idleW)
				time.Sleep(5 * time.Second)
			}
		}()
		idle, err := Idle(t.Context(), b.Recorder, b.target.File, idle.Survey{Interval: 2 * time.Second, Batches: 3, Repetitions: 3}, func(string) {})
		testbench.Must(t, err)
		if e := idle.IdleW.Estimate; math.Abs(e.Value/idleW-1) > 0.02 || e.Low > idleW || e.High < idleW {
			t.Errorf("idle power is %+v", e)
		}
		o, err := Run(t.Context(), b.Recorder, Plan{Target: b.target, Task: b.work, Runs: DefaultRuns})
		testbench.Must(t, err)
		if o.Added != DefaultRuns || *o.IdleW.Estimate != *idle.IdleW.Estimate || o.Profile.Fit.Form != "linear" || o.Profile.Setup.Basis != "simulated" {
			t.Errorf("got %+v", o)
		}
		book, err := estimate.Load(b.target.File)
		testbench.Must(t, err)
		estimator, err := book.Estimator("p")
		testbench.Must(t, err)
		for _, ms := range []float64{70, 300, 1000} {
			a, err := estimator.Task(estimate.Size{Magnitude: ms})
			testbench.Must(t, err)
			e, truth := a.EnergyJ.Estimate, (loadW-idleW)*ms/1000
			if t.Logf("%g ms: %.1f J (%.1f to %.1f); the truth is %g J", ms, e.Value, e.Low, e.High, truth); math.Abs(e.Value/truth-1) > 0.03 || truth < e.Low || truth > e.High {
				t.Error("want it within 3 %, and the truth inside")
			}
		}
	})
}

func TestAnIdlePowerThatWouldShiftTheRowsIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		name             string
		low, watts, high float64
		works            bool
		want             string
	}{
		{"the right one, just after work", 74, idleW, 76, true, ""},
		{"one taken beside other work", 139, 140, 141, true, "idle_remeasured"},
		{"one taken with no model loaded", 29, 30, 31, true, "idle_remeasured"},
		{"a loose one", 25, idleW, 125, true, "idle_loose"},
		{"a task that leaves the card alone", 73, idleW, 77, false, "near_idle"},
	} {
		onBench(t, func(t *testing.T, b bench) {
			_, err := Idle(t.Context(), b.Recorder, b.target.File, idle.Survey{Interval: time.Second, Batches: 1, Repetitions: 1}, func(string) {})
			testbench.Must(t, err)
			_, err = estimate.Update(t.Context(), b.target.File, func(book *estimate.Book) error {
				book.Idle[0].Low, book.Idle[0].Watts, book.Idle[0].High = c.low, c.watts, c.high
				return nil
			})
			testbench.Must(t, err)
			plan := Plan{Target: b.target, Task: b.work, Runs: 6, Prepare: func(ctx context.Context) error {
				_, err := b.work(ctx, 5)
				return err
			}}
			if !c.works {
				plan.Prepare, plan.Task = nil, func(context.Context, int) (estimate.Size, error) {
					time.Sleep(time.Second)
					return estimate.Size{Magnitude: 1}, nil
				}
			}
			o, err := Run(t.Context(), b.Recorder, plan)
			testbench.Must(t, err)
			var got []string
			for _, w := range o.Warnings {
				if strings.Contains(string(w.Code), "idle") {
					got = append(got, string(w.Code))
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s: want %q; got %v", c.name, c.want, o.Warnings)
			}
			if math.Abs(o.IdleW.Estimate.Value-idleW) > 5 {
				t.Errorf("%s: %g W were taken out of the rows", c.name, o.IdleW.Estimate.Value)
			}
		})
	}
}

func TestWhatARecordingKeeps(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		for _, c := range []struct {
			name     string
			reset    bool
			third    func(cancel func()) (estimate.Size, error) // in place of the third of four runs
			err      error
			wantRows int
		}{
			{"a failure, first", false, func(func()) (estimate.Size, error) { return estimate.Size{}, io.EOF }, io.EOF, 0},
			{"a size of 0", false, func(func()) (estimate.Size, error) { return estimate.Size{}, nil }, nil, 3},
			{"an interrupt", false, interrupt, context.Canceled, 5},
			{"an interrupted reset", true, interrupt, context.Canceled, 5},
			{"a failed reset", true, func(func()) (estimate.Size, error) { return estimate.Size{}, io.EOF }, io.EOF, 5},
			{"a reset", true, func(func()) (estimate.Size, error) { return estimate.Size{}, nil }, nil, 3},
		} {
			ctx, cancel := context.WithCancel(t.Context())
			b.target.Reset = c.reset
			_, err := Run(ctx, b.Recorder, Plan{Target: b.target, Runs: 4, Task: func(ctx context.Context, run int) (estimate.Size, error) {
				if run == 2 {
					return c.third(cancel)
				}
				return b.work(ctx, run)
			}})
			cancel()
			book, loadErr := estimate.Load(b.target.File)
			testbench.Must(t, loadErr)
			if s, _ := book.Summarize("p"); !errors.Is(err, c.err) || s.Rows != c.wantRows {
				t.Errorf("%s: got %v and %d rows", c.name, err, s.Rows)
			}
		}
	})
}

func addTable(t *testing.T, target Target, path string) {
	p, _, err := source.FromTable(path, "", 0)
	testbench.Must(t, err)
	testbench.Must(t, NewOutcome(target).Save(t.Context(), target, p))
}

func interrupt(cancel func()) (estimate.Size, error) {
	cancel()
	return estimate.Size{Magnitude: 1}, nil
}

func TestNoTaskRunsForAFileThatCannotTakeItsRows(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		table := b.target.File + ".csv"
		testbench.Must(t, os.WriteFile(table, []byte("magnitude,energy_j\n1,2\n3,4\n"), 0o600))
		addTable(t, b.target, table)
		for _, file := range []string{b.target.File, table, filepath.Join(table+".d", "p.toml")} {
			_, err := Run(t.Context(), b.Recorder, Plan{Target: Target{File: file, Name: "p"}, Runs: 1, Task: func(context.Context, int) (estimate.Size, error) {
				t.Error("it ran for", file)
				return estimate.Size{}, nil
			}})
			if _, bad := errors.AsType[notice.BadInput](err); !bad {
				t.Errorf("%s: got %v", file, err)
			}
		}
	})
}
