//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const endless = "--streaming --concurrency 4 --osl 60 --request-count 100000 --baseline 1s"

// signal reaches the run's whole process group, as a key at a terminal does.
func (r *run) signal(s syscall.Signal) { testbench.Must(r.t, syscall.Kill(-r.cmd.Process.Pid, s)) }

func TestCtrlC(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, s.metrics+endless)
	s.awaitRequests(t, 3+24)
	time.Sleep(200 * time.Millisecond)
	r.signal(syscall.SIGINT)
	res := r.wait(130).result()
	c := res.Requests
	wantEqual(t, res.Status, journal.Interrupted)
	wantAtLeast(t, c.OK, 20)
	wantOther(t, c.CutOff, 0)
	wantEqual(t, c.CutOff, c.Failed)
	wantEqual(t, c.Sent, c.OK+c.Failed)
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 2)
	checkTables(t, res)
	wantWarning(t, res, "requests_cut_off", "in flight")

	// What the finished requests cost must lie inside the interval.
	var finished float64
	for _, row := range requestRows(t, res.Dir) {
		if row.OK {
			finished += *row.TotalJ / float64(*res.Requests.OutputTokens)
		}
	}
	if e := res.Energy.JPerOutputToken.Estimate; finished < e.Low || finished > e.High {
		t.Errorf("got %+v; the finished requests cost %g J a token", e, finished)
	}
}

func TestCtrlCBeforeTheWindow(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, s.metrics+"--baseline 1h")
	r.dir()
	r.signal(syscall.SIGTERM)
	res := r.wait(130).result()
	wantNull(t, res.Energy.TotalJ, "before anything was measured")
	if res.Status != journal.Interrupted || res.Window.Seconds != nil {
		t.Errorf("got %s", &r.stdout)
	}
}

func TestKillNine(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, []string{"WATTMARK_API_KEY=s3cr3t-key"}, s.url, s.metrics+endless)
	s.awaitRequests(t, 3+16)
	dir := r.dir()

	live := start(t, nil, "report", "--json", dir).wait(0).result()
	if _, err := os.Stat(filepath.Join(dir, "result.json")); err == nil || live.Requests.OK == 0 {
		t.Errorf("a live run was finished by its reader, or showed nothing: %+v", live.Requests)
	}
	wantWarning(t, live, "still_running", "so far")

	s.awaitRequests(t, 3+32)
	secondBefore := s.soFar().OutputTokens - 3
	time.Sleep(time.Second)
	killed := time.Now()
	r.signal(syscall.SIGKILL)
	r.wait(-1)
	for name, text := range files(t, dir) {
		if strings.Contains(text, "s3cr3t") {
			t.Errorf("%s holds the key", name)
		}
	}

	// Several readers at once must agree, and leave one whole result.
	readers := []*run{start(t, nil, "report", dir), start(t, nil, "export", dir, "power"), start(t, nil, "report", dir)}
	for _, reader := range readers {
		if out := reader.wait(0).stdout.String(); strings.Contains(out, "still going") {
			t.Errorf("a reader took another for the run:\n%s", out)
		}
	}
	stored := files(t, dir)
	res := start(t, nil, "report", "--json", dir).wait(0).result()
	lost := killed.Sub(windowEnd(res))
	t.Logf("the last %s were lost", lost)
	wantEqual(t, res.Status, journal.Interrupted)
	wantAtMost(t, lost, time.Second)
	wantAtLeast(t, *res.Requests.OutputTokens, secondBefore)
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 3)
	checkTables(t, res)
	wantWarning(t, res, "unfinished", "killed")
	if _, err := os.Stat(store.JournalDir(dir)); err == nil || !maps.Equal(files(t, dir), stored) {
		t.Error("want the journal gone, and the result never rewritten")
	}
}

func TestTheEngineNeverOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			if signal == syscall.SIGKILL && runtime.GOOS != "linux" {
				t.Skip("only Linux ends a child with its parent")
			}
			t.Parallel()
			r := start(t, nil, "run", "-e", "sim", "-n", "100000", "--baseline", "0", "--json")
			dir := r.dir()
			eventually(t, "some measured requests", func() bool {
				log, err := journalfile.Read(store.JournalDir(dir))
				return err == nil && log.Requests.Len() > 30
			})
			var cfg spec.Experiment
			testbench.Must(t, json.Unmarshal([]byte(files(t, dir)["config.json"]), &cfg))
			r.signal(signal)
			if r.wait(status); signal == syscall.SIGINT {
				// The engine, and its exporter, must have outlived the Ctrl-C itself.
				if res := r.result(); res.Energy.TotalJ.Estimate == nil || warning(res, "edge_unmeasured") != "" {
					t.Errorf("got %v", res.Warnings)
				}
			}
			eventually(t, "the engine's port to be free", func() bool {
				listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(cfg.Endpoint.URL, "http://"))
				return err == nil && listener.Close() == nil
			})
		})
	}
}

func TestCtrlCDoesNotHideALostResult(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := profile(t, nil, s.url, "--sensor none "+endless)
	s.awaitRequests(t, 4)
	testbench.Must(t, os.RemoveAll(r.dir()))
	r.signal(syscall.SIGINT)
	r.wait(1)
	if !strings.Contains(r.stderr.String(), "there is no result") {
		t.Errorf("got %s", &r.stderr)
	}
}
