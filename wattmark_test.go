package wattmark_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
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

func open(t *testing.T, profiles string) (*wattmark.Meter, *sim.Card) {
	t.Parallel()
	card, url := serveCard(t)
	meter, err := wattmark.Open(t.Context(), wattmark.Options{MetricsURLs: []string{url}, Profiles: profiles})
	testbench.Must(t, err)
	t.Cleanup(func() { meter.Close() })
	return meter, card
}

func TestWindowsNestAndOverlapFromManyGoroutines(t *testing.T) {
	meter, card := open(t, filepath.Join(t.TempDir(), "p.toml"))
	_, err := meter.RecordIdle(t.Context(), wattmark.IdleOptions{Interval: time.Second, Batches: 1, Repetitions: 1})
	testbench.Must(t, err)
	card.Draw(400)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			time.Sleep(time.Duration(400+50*i) * time.Millisecond)
			window, from := meter.Start(), time.Now()
			time.Sleep(time.Duration(900-75*i) * time.Millisecond)
			before, _ := meter.Total()
			m, err := window.Result(t.Context())
			after, _ := meter.Total()
			// A busy host delays the polls. The figure may then be further off, as far as its interval admits.
			truth := card.Energy(from, from.Add(m.Duration))
			allowed := min(max(0.15*truth, (m.TotalJ.High-m.TotalJ.Low)/2), 0.45*truth)
			if err != nil || math.Abs(m.TotalJ.Value-truth) > allowed || m.TotalJ.Basis != wattmark.Simulated {
				t.Errorf("got %+v, %v; the truth is %g J", m, err, truth)
			}
			if m.AboveIdleJ == nil || math.Abs((m.TotalJ.Value-m.AboveIdleJ.Value)/m.Duration.Seconds()/75-1) > 0.15 {
				t.Errorf("got %+v above idle, of %+v", m.AboveIdleJ, m)
			}
			if before.Value <= 0 || after.Value <= before.Value {
				t.Errorf("the total went from %+v to %+v", before, after)
			}
		})
	}
	all.Wait()
}

func TestWhatCannotBeGivenIsAnErrorOrNil(t *testing.T) {
	file := filepath.Join(t.TempDir(), "p.toml")
	recorded, err := os.ReadFile("testdata/wattmark-profiles.toml")
	testbench.Must(t, err)
	testbench.Must(t, os.WriteFile(file, recorded, 0o600))
	meter, _ := open(t, file)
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

func TestTheLibraryImportsNoProtocolClusterOrCommandLine(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	testbench.Must(t, err)
	if !strings.Contains(string(out), "/internal/meter\n") {
		t.Fatalf("these are not its imports: %s", out)
	}
	for banned := range strings.FieldsSeq("grpc k8s.io spf13/ /internal/cli /internal/study/cluster /internal/job/experiment /internal/bench/load /internal/bench/protocol /internal/sim /internal/study /internal/job/task") {
		if strings.Contains(string(out), banned) {
			t.Errorf("it imports %s", banned)
		}
	}
}
