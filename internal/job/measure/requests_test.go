package measure

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A client is a benchmark on a virtual clock, which logs as AIPerf does.
type client struct {
	t    *testing.T
	card *sim.Card
	dir  string
	stop context.CancelFunc
}

// send has the card draw watts for some requests of a second and 100 tokens each, and returns their log.
func (c client) send(phase string, requests int, watts float64) (log string) {
	c.card.Draw(watts)
	defer c.card.Rest()
	for range requests {
		start := time.Now()
		time.Sleep(time.Second)
		log += aiperfLine(phase, start, time.Now())
	}
	return log
}

func aiperfLine(phase string, start, end time.Time) string {
	const line = `{"metadata":{"request_start_ns":%d,"request_end_ns":%d,"benchmark_phase":%[3]q,"phase_name":%[3]q},"metrics":{"usage_prompt_tokens":{"value":9},"usage_completion_tokens":{"value":100}}}` + "\n"
	return fmt.Sprintf(line, start.UnixNano(), end.UnixNano(), phase)
}

func (c client) write(name, log string) {
	testbench.Must(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(log), 0o600))
}

// wrap measures command, which gives its exit status. before, if it is not nil, comes first.
func wrap(t *testing.T, requests string, before func(client), command func(client) int) (res *result.Result, unread string) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Unix(1_800_000_000, 0)))
		s := sim.Start(sim.Options{Seed: 1, Sensor: sim.DefaultSensor()})
		defer s.Close()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		c := client{t, s.Card, dir, stop}
		if before != nil {
			before(c)
			time.Sleep(5 * time.Second)
		}
		cfg := spec.Measure{
			Args: []string{"benchmark"}, ResultsDir: dir, Requests: filepath.Join(dir, requests),
			Measurement: meter.Measurement{MetricsURLs: []string{"http://127.0.0.1/metrics"}, BaselineSeconds: 3},
		}
		var err error
		res, err = Run(ctx, cfg, Options{
			Transport: testbench.InProcess{Handler: s.Handler()},
			Execute:   func() (runner.Exit, error) { return runner.Exit{Status: command(c)}, nil },
			Unread:    func(err error) { unread = err.Error() },
		})
		testbench.Must(t, err)
	})
	return res, unread
}

func wantPerToken(t *testing.T, res *result.Result, requests int, truth float64) {
	t.Helper()
	e := res.Energy.JPerOutputToken.Estimate
	if e == nil {
		t.Fatalf("no figure: %s; %s", res.Energy.JPerOutputToken.Reason, res.Error)
	}
	if math.Abs(e.Value/truth-1) > 0.01 || e.Low > truth || e.High < truth {
		t.Errorf("got %+v J for a token, want %g", *e, truth)
	}
	if res.Requests.Sent != requests {
		t.Errorf("got %d requests, want %d", res.Requests.Sent, requests)
	}
}

func TestTheWindowIsThatOfTheMeasuredRequests(t *testing.T) {
	res, _ := wrap(t, "log", nil, func(c client) int {
		time.Sleep(4 * time.Second)
		c.write("log", c.send("warmup", 3, 600)+c.send("profiling", 10, 300))
		time.Sleep(3 * time.Second)
		return 0
	})
	wantPerToken(t, res, 10, 3)
	if res.Energy.AboveIdleJPerOutputToken.Estimate == nil {
		t.Errorf("nothing above idle: %s", res.Energy.AboveIdleJPerOutputToken.Reason)
	}
	if len(res.Warnings) > 0 {
		t.Errorf("got %v", res.Warnings)
	}
}

func TestRowsThatEarlierRunsLeftInATableAreDropped(t *testing.T) {
	log := "start_ms,end_ms,input_tokens,output_tokens\n"
	add := func(c client) int {
		start := time.Now()
		c.send("", 10, 300)
		log += fmt.Sprintf("%d,%d,9,1000\n", start.UnixMilli(), time.Now().UnixMilli())
		c.write("log", log)
		return 0
	}
	res, _ := wrap(t, "log", func(c client) { add(c) }, add)
	wantPerToken(t, res, 1, 3)
}

func TestEachLoadOfSeveralLogsHasItsOwnFigure(t *testing.T) {
	res, _ := wrap(t, "*.jsonl", func(c client) { c.write("old.jsonl", c.send("profiling", 1, 300)) }, func(c client) int {
		c.write("low.jsonl", c.send("profiling", 8, 200))
		time.Sleep(5 * time.Second)
		high := c.send("profiling", 8, 500)
		c.write("high.jsonl", high)
		c.write("second-client.jsonl", high)
		return 0
	})
	whole, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	parts := whole.Log.Header.Facts.RequestLog.Benchmarks
	if len(parts) != 2 || parts[0].Name != "low.jsonl profiling" {
		t.Fatalf("got %+v", parts)
	}
	for i, truth := range []float64{2, 2.5} {
		part, err := folder.Recut(whole.Log, parts[i], folder.Options{Parent: t.TempDir(), Label: "part"})
		testbench.Must(t, err)
		wantPerToken(t, part, 8*(i+1), truth)
		if parts[i].Window.Cut {
			t.Errorf("%s has quiet on both sides, but is a cut", parts[i].Name)
		}
		if *part.Energy.IdleW.Estimate != *res.Energy.IdleW.Estimate {
			t.Errorf("idle power is %+v, and that of the whole %+v", *part.Energy.IdleW.Estimate, *res.Energy.IdleW.Estimate)
		}
	}
}

func TestALogThatMayNotBeThisRunsGivesNoFigureForAToken(t *testing.T) {
	good := func(c client) { c.write("log", c.send("profiling", 2, 300)) }
	shifted := func(by time.Duration) func(client) {
		return func(c client) {
			start := time.Now().Add(by)
			c.send("", 2, 300)
			c.write("log", aiperfLine("profiling", start, start.Add(2*time.Second)))
		}
	}
	work := func(c client) { c.send("", 2, 300) }
	for name, c := range map[string]struct {
		before, command func(client)
		exit            int
		status          journal.Status
		unread          string
	}{
		"none":         {nil, work, 0, journal.Failed, "did not write"},
		"stale":        {good, work, 0, journal.Failed, "from an earlier run"},
		"copied":       {good, shifted(-time.Hour), 0, journal.Failed, "from -3600.0 to -3598.0 s after"},
		"clock ahead":  {nil, shifted(time.Second), 0, journal.Failed, "whose clock agrees"},
		"clock behind": {nil, shifted(-time.Second), 0, journal.Failed, "whose clock agrees"},
		"no table":     {nil, func(c client) { work(c); c.write("log", "a private prompt") }, 0, journal.Failed, "no rows"},
		"failed":       {nil, good, 1, journal.Failed, ""},
		"interrupted":  {nil, func(c client) { good(c); c.stop() }, 0, journal.Interrupted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			res, unread := wrap(t, "log", c.before, func(client client) int {
				c.command(client)
				return c.exit
			})
			if res.Status != c.status || !strings.Contains(unread, c.unread) {
				t.Errorf("got %s and %q, want %s and %q", res.Status, unread, c.status, c.unread)
			}
			if res.Energy.JPerOutputToken.Estimate != nil || res.Energy.TotalJ.Estimate == nil {
				t.Errorf("want only the command's total; got %+v", res.Energy)
			}
			if strings.Contains(res.Error, "private") {
				t.Errorf("the log's text is stored: %s", res.Error)
			}
		})
	}
}

func TestAClockThatWasSet(t *testing.T) {
	w, err := watchLogs(spec.Measure{Requests: filepath.Join(t.TempDir(), "log")})
	testbench.Must(t, err)
	testbench.Must(t, os.WriteFile(w.pattern, []byte(aiperfLine("profiling", time.Unix(10, 0), time.Unix(110, 0))), 0o600))
	for step, refused := range map[time.Duration]bool{50 * time.Millisecond: false, time.Second: true, -time.Second: true} {
		_, err := w.read(life{Span: journal.Span{To: time.Hour}, step: step})
		if refused != (err != nil && strings.Contains(err.Error(), "clock was set")) {
			t.Errorf("a step of %s gives %v", step, err)
		}
	}
}
