package wattmark_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func serveCard(t *testing.T) (*sim.Card, string) {
	simulator := sim.Start(sim.DefaultOptions())
	server := httptest.NewServer(simulator.Handler())
	t.Cleanup(func() {
		server.Close()
		simulator.Close()
	})
	return simulator.Card, server.URL
}

// onVirtualClock gives a test a meter on a simulated card.
func onVirtualClock(t *testing.T, seed uint64, profiles string, test func(*testing.T, *wattmark.Meter, *sim.Simulator)) {
	synctest.Test(t, func(t *testing.T) {
		options := sim.DefaultOptions()
		options.Seed = seed
		simulator := sim.Start(options)
		defer simulator.Close()
		settings := wattmark.Options{MetricsURLs: []string{"http://127.0.0.1/metrics"}, Profiles: profiles}
		meter, err := wattmark.OpenThrough(t.Context(), settings, testbench.InProcess{Handler: simulator.Handler()})
		testbench.Must(t, err)
		defer meter.Close()
		test(t, meter, simulator)
	})
}

type measured struct {
	wattmark.Measurement
	trueJ float64
}

// overlap records idle power, and then measures a busy card in eight nested windows of 0.4 to 0.9 s.
func overlap(t *testing.T, meter *wattmark.Meter, card *sim.Card, delay time.Duration) []measured {
	_, err := meter.RecordIdle(t.Context(), wattmark.IdleOptions{Interval: time.Second, Batches: 1, Repetitions: 1})
	testbench.Must(t, err)
	time.Sleep(delay)
	card.Draw(400)
	windows := make([]measured, 8)
	var all sync.WaitGroup
	for i := range windows {
		all.Go(func() {
			time.Sleep(time.Duration(400+50*i) * time.Millisecond)
			window := meter.Start()
			from := time.Now()
			time.Sleep(time.Duration(900-75*i) * time.Millisecond)
			before, _ := meter.Total()
			m, err := window.Result(t.Context())
			if err != nil {
				t.Error(err)
			}
			after, _ := meter.Total()
			if after.Value <= before.Value {
				t.Errorf("the total went from %+v to %+v", before, after)
			}
			windows[i] = measured{m, card.Energy(from, from.Add(m.Duration))}
		})
	}
	all.Wait()
	return windows
}

func TestWindowsThatOverlapAreEachWithin15Percent(t *testing.T) {
	var worst float64
	for seed := range uint64(20) {
		onVirtualClock(t, seed, filepath.Join(t.TempDir(), "p.toml"), func(t *testing.T, meter *wattmark.Meter, s *sim.Simulator) {
			for _, w := range overlap(t, meter, s.Card, time.Duration(seed)*7*time.Millisecond) {
				off := math.Abs(w.TotalJ.Value/w.trueJ - 1)
				worst = max(worst, off)
				if off > 0.15 {
					t.Errorf("seed %d: got %+v; the truth is %g J", seed, w.TotalJ, w.trueJ)
				}
				idleW := (w.TotalJ.Value - w.AboveIdleJ.Value) / w.Duration.Seconds()
				if math.Abs(idleW/75-1) > 0.15 {
					t.Errorf("seed %d: %g W were taken out as idle", seed, idleW)
				}
			}
		})
	}
	t.Logf("the worst is %.1f %% off", 100*worst)
}

// A busy host delays the polls, so accuracy is left to the test above.
func TestWindowsOverlapInRealTime(t *testing.T) {
	t.Parallel()
	card, url := serveCard(t)
	meter, err := wattmark.Open(t.Context(), wattmark.Options{MetricsURLs: []string{url}, Profiles: filepath.Join(t.TempDir(), "p.toml")})
	testbench.Must(t, err)
	defer meter.Close()
	for _, w := range overlap(t, meter, card, 0) {
		if w.TotalJ.Basis != wattmark.Simulated {
			t.Errorf("got %+v", w)
		}
		if w.AboveIdleJ == nil {
			t.Errorf("there is no energy above idle: %v", w.Warnings)
		}
	}
}

func TestAWindowWithNoFigureKeepsItsLengthAndWarnings(t *testing.T) {
	onVirtualClock(t, 1, "", func(t *testing.T, meter *wattmark.Meter, s *sim.Simulator) {
		blank, err := sim.ParseFaults([]string{"blank-values"})
		testbench.Must(t, err)
		s.SetFaults(blank)
		window := meter.Start()
		time.Sleep(10 * time.Second)
		m, err := window.Result(t.Context())
		if _, ok := errors.AsType[*wattmark.NoFigureError](err); !ok {
			t.Fatalf("got %+v, %v", m, err)
		}
		if m.Duration != 10*time.Second {
			t.Errorf("it lasted %s", m.Duration)
		}
		if len(m.Warnings) == 0 {
			t.Error("there is no warning")
		}
	})
}

func TestAnEstimatorHoldsAProfileAgainstHardware(t *testing.T) {
	const file = "testdata/wattmark-profiles.toml"
	size := wattmark.Tokens(500, 100)
	want, err := wattmark.EstimateFrom(file, "chat", size)
	testbench.Must(t, err)
	_, url := serveCard(t)
	estimator, err := wattmark.NewEstimator(wattmark.Options{MetricsURLs: []string{url}, Profiles: file})
	testbench.Must(t, err)

	here, err := estimator.Estimate(t.Context(), "chat", size)
	testbench.Must(t, err)
	if here.EnergyJ != want.EnergyJ {
		t.Errorf("here: got %+v, want %+v", here, want)
	}
	named, err := estimator.EstimateOn(want.Hardware, "chat", size)
	testbench.Must(t, err)
	if named.EnergyJ != want.EnergyJ {
		t.Errorf("on %s: got %+v, want %+v", want.Hardware, named, want)
	}
	if _, err := estimator.EstimateOn("an abacus", "chat", size); !errors.Is(err, wattmark.ErrSetup) {
		t.Errorf("on other hardware: got %v", err)
	}
}

func TestWhatCannotBeGivenIsAnErrorOrNil(t *testing.T) {
	file := filepath.Join(t.TempDir(), "p.toml")
	recorded, err := os.ReadFile("testdata/wattmark-profiles.toml")
	testbench.Must(t, err)
	testbench.Must(t, os.WriteFile(file, recorded, 0o600))
	onVirtualClock(t, 1, file, func(t *testing.T, meter *wattmark.Meter, _ *sim.Simulator) {
		size := wattmark.Tokens(500, 100)
		_, err = meter.Estimate("chat", size)
		testbench.Must(t, err)
		if _, err := meter.Estimate("other", size); !errors.Is(err, wattmark.ErrNoProfile) {
			t.Errorf("an unknown name: %v", err)
		}
		testbench.Must(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(recorded), "Simulated H100", "A100")), 0o600))
		if _, err := meter.Estimate("chat", size); !errors.Is(err, wattmark.ErrSetup) || !strings.Contains(err.Error(), "A100, not Simulated H100") {
			t.Errorf("another card: %v", err)
		}

		window := meter.Start()
		time.Sleep(300 * time.Millisecond)
		if m, err := window.Result(t.Context()); err != nil || m.AboveIdleJ != nil || m.Warnings[len(m.Warnings)-1].Code != "no_above_idle" {
			t.Errorf("with no idle power: %+v, %v", m, err)
		}
		_, err = meter.RecordIdle(t.Context(), wattmark.IdleOptions{Interval: time.Second, Batches: 1, Repetitions: 1})
		testbench.Must(t, err)
		if _, err := meter.Record(t.Context(), "few", func(context.Context) (wattmark.Size, error) { return wattmark.Size{}, io.EOF }, wattmark.RecordOptions{}); !errors.Is(err, io.EOF) {
			t.Errorf("a task that fails: %v", err)
		}
		_, err = meter.Record(t.Context(), "few", func(context.Context) (wattmark.Size, error) {
			time.Sleep(200 * time.Millisecond)
			return wattmark.Magnitude(3), nil
		}, wattmark.RecordOptions{Runs: 1})
		testbench.Must(t, err)
		if _, err := meter.Estimate("few", wattmark.Magnitude(3)); !errors.Is(err, wattmark.ErrNoFigure) || !strings.Contains(err.Error(), "too few rows") {
			t.Errorf("one row: %v", err)
		}

		window = meter.Start()
		testbench.Must(t, meter.Close())
		_, windowErr := window.Result(t.Context())
		if _, err := meter.Total(); err == nil || windowErr == nil {
			t.Errorf("after Close: %v and %v", err, windowErr)
		}
	})
}

func TestAMeterWithNothingToReadDoesNotOpen(t *testing.T) {
	if _, err := wattmark.Open(t.Context(), wattmark.Options{Sensors: []string{"none"}}); err == nil || !strings.Contains(err.Error(), "no sensor") {
		t.Errorf("got %v", err)
	}
}

// Their figures vary, so they have no Output for go test to hold them to.
func TestTheExamplesRun(t *testing.T) {
	_, url := serveCard(t)
	t.Setenv("WATTMARK_DCGM_URL", url)
	t.Setenv("WATTMARK_SYSFS", t.TempDir())
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	testbench.Must(t, err)
	defer out.Close()
	stdout := os.Stdout
	os.Stdout = out
	var both sync.WaitGroup
	both.Go(ExampleMeter_Start)
	both.Go(ExampleMeter_Total)
	both.Wait()
	os.Stdout = stdout
	if text, _ := os.ReadFile(out.Name()); strings.Count(string(text), " J ") != 3 {
		t.Errorf("got %q", text)
	}
}
