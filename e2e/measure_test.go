//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// shell starts `wattmark measure` on a line of shell, with flags split at spaces.
func shell(t testing.TB, env []string, flags, line string) *run {
	t.Helper()
	return start(t, append([]string{"PATH=/usr/bin:/bin"}, env...), append(strings.Fields("measure "+flags), "--", "sh", "-c", line)...)
}

// load is a line of shell that has the cards draw 300 W for some seconds.
func load(t testing.TB, seconds float64, cards ...*sim.Card) string {
	pipe := filepath.Join(t.TempDir(), "load")
	testbench.Must(t, syscall.Mkfifo(pipe, 0o600))
	orders, err := os.OpenFile(pipe, os.O_RDWR, 0)
	testbench.Must(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewScanner(orders); lines.Scan() && lines.Text() != "end"; {
			for _, card := range cards {
				if lines.Text() == "on" {
					card.Draw(300)
				} else {
					card.Rest()
				}
			}
		}
	}()
	t.Cleanup(func() {
		fmt.Fprintln(orders, "end")
		<-done
		orders.Close()
	})
	return fmt.Sprintf("echo on >'%s'; sleep %g; echo off >'%[1]s'; sleep 0.02", pipe, seconds)
}

func (r *run) study() *aggregate.Study {
	r.t.Helper()
	var s aggregate.Study
	testbench.Must(r.t, json.Unmarshal(r.stdout.Bytes(), &s))
	return &s
}

func (r *run) awaitFile(name string) {
	r.t.Helper()
	eventually(r.t, name, func() bool {
		_, err := os.Stat(filepath.Join(r.cmd.Dir, name))
		return err == nil
	})
}

func TestABurstIsMeasuredAndPriced(t *testing.T) {
	t.Parallel()
	s := serve(t)
	r := shell(t, []string{"LLEM_CARBON_INTENSITY=999", "WATTMARK_CARBON_INTENSITY=400", "LLEM_DATACENTER_PUE=1.5"},
		"--json --baseline 1s --price 0.3"+s.metrics, load(t, 0.35, s.Card)+"; echo out # --key sk-123").wait(0)
	res := r.result()
	checkEnergy(t, res, res.Energy.TotalJ, s.Card, 4)
	checkTables(t, res)
	wantNull(t, res.Energy.JPerOutputToken, "no requests")
	wantWarning(t, res, "short_window", "--repeat")
	kWh, f := res.Energy.TotalJ.Estimate.Value/3.6e6, res.Footprint
	for _, pair := range [][2]float64{
		{res.Energy.TotalKWh.Estimate.Value, kWh}, {f.FacilityKWh.Estimate.Value, 1.5 * kWh}, {f.Cost.Estimate.Value, 0.45 * kWh}, {f.CO2G.Estimate.Value, 600 * kWh},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 1e-9 {
			t.Errorf("got %g, want %g", pair[0], pair[1])
		}
	}
	said := r.stderr.String()
	wantEqual(t, *res.ExitStatus, 0)
	wantText(t, said, "\nout\n")
	wantText(t, said, "Footprint (simulated)")
	wantNoText(t, fmt.Sprint(files(t, res.Dir)), "sk-123")

	stored := files(t, res.Dir)
	again := start(t, nil, "report", "--json", "--price", "0", res.Dir).wait(0).result().Footprint
	wantEqual(t, again.Cost.Estimate.Value, 0)
	wantEqual(t, *again.CO2G.Estimate, *f.CO2G.Estimate)
	wantEqual(t, files(t, res.Dir)["result.json"], stored["result.json"])
}

func TestTheCommandKeepsItsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), program, "measure", "--sensor", "none", "-o", t.TempDir(), "sh", "-c", "cat; echo \"$@\" >&2; exit 7", "sh", "--json", "-m", "a", "b")
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in\x00put"), &stdout, &stderr
	_ = cmd.Run() // the status says it all
	wantEqual(t, cmd.ProcessState.ExitCode(), 7)
	wantEqual(t, stdout.String(), "in\x00put")
	wantText(t, stderr.String(), "\n--json -m a b\n")
	wantText(t, stderr.String(), "exited with status 7")
	if res := shell(t, nil, "--json --sensor none", "kill -SEGV $$").wait(139).result(); res.Status != "failed" || !strings.Contains(res.Error, "segmentation") {
		t.Errorf("got %s, %s", res.Status, res.Error)
	}
	for command, status := range map[string]int{"absent --key sk-123": 127, "/": 126} {
		r := start(t, nil, "measure", "--sensor", "none", "--", command).wait(status)
		if len(files(t, r.cmd.Dir)) > 0 || strings.Contains(r.stderr.String(), "sk-123") {
			t.Errorf("got %s", &r.stderr)
		}
	}
}

func TestEachSignalReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	r := shell(t, nil, "--json --sensor none", `for s in INT USR1 HUP; do trap "echo $s >>got; : >$s" $s; done; : >ready; while :; do sleep 0.05; done 2>/dev/null`)
	r.awaitFile("ready")
	for _, s := range []struct {
		name   string
		signal syscall.Signal
		to     int
	}{{"INT", syscall.SIGINT, -1}, {"USR1", syscall.SIGUSR1, 1}, {"HUP", syscall.SIGHUP, -1}} {
		testbench.Must(t, syscall.Kill(s.to*r.cmd.Process.Pid, s.signal)) // to its group, or to it alone
		r.awaitFile(s.name)
	}
	testbench.Must(t, r.cmd.Process.Signal(syscall.SIGTERM))
	if res := r.wait(143).result(); res.Status != "interrupted" || files(t, r.cmd.Dir)["got"] != "INT\nUSR1\nHUP\n" {
		t.Errorf("got %s, and %q", res.Status, files(t, r.cmd.Dir)["got"])
	}
}

func TestOnATerminalTheCommandReadsItAndGetsOneCtrlC(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it gives script(1) the flags of util-linux")
	}
	t.Parallel()
	dir := t.TempDir()
	const inner = `trap "echo INT >>got" INT; : >ready; until read line </dev/tty; do :; done; sleep 0.3; echo $line >>got; exit 5`
	testbench.Must(t, os.WriteFile(filepath.Join(dir, "inner"), []byte(inner), 0o600))
	cmd := exec.CommandContext(t.Context(), testbench.Program(t, "script"), "-qec", "exec "+program+" measure --sensor none -- sh inner", os.DevNull)
	keyboard, err := cmd.StdinPipe()
	testbench.Must(t, err)
	cmd.Dir = dir
	testbench.Must(t, cmd.Start())
	r := &run{t: t, cmd: cmd}
	r.awaitFile("ready")
	fmt.Fprint(keyboard, "\x03")
	r.awaitFile("got")
	fmt.Fprintln(keyboard, "typed")
	r.wait(5)
	if files(t, dir)["got"] != "INT\ntyped\n" {
		t.Errorf("got %q", files(t, dir)["got"])
	}
}

func TestRepeats(t *testing.T) {
	t.Parallel()
	t.Run("they share one baseline", func(t *testing.T) {
		t.Parallel()
		s := serve(t)
		r := shell(t, nil, "--json --repeat 3 --baseline 1s --name job"+s.metrics, load(t, 0.3, s.Card)).wait(0)
		study := r.study()
		var truth float64
		for i, run := range study.Runs {
			res := start(t, nil, "report", "--json", filepath.Join(study.Dir, *run.Dir)).wait(0).result()
			truth += s.Card.Energy(*res.Window.Start, windowEnd(res)) / 3
			wantEqual(t, run.Cycle, i+1)
			wantEqual(t, run.Status, "complete")
			wantKnown(t, res.Energy.AboveIdleJ.Estimate)
		}
		mean := study.Experiments[0].Summary.TotalJ.Estimate
		wantEqual(t, study.Format, "wattmark.study/1")
		wantAtMost(t, mean.Low, truth)
		wantAtLeast(t, mean.High, truth)
		if shown := start(t, nil, "report", study.Dir).wait(0).stdout.String(); !strings.Contains(shown, "job: 3 of 3 runs complete") || !strings.Contains(shown, "J a run") {
			t.Errorf("got %s", shown)
		}
	})
	t.Run("a failure ends them", func(t *testing.T) {
		t.Parallel()
		study := shell(t, nil, "--json --repeat 4 --sensor none", "[ -e once ] && exit 9; : >once").wait(9).study()
		if got := fmt.Sprint(study.Status, study.Runs[0].Status, study.Runs[1].Status, study.Runs[2].Status, study.Runs[2].Dir); got != "failedcompletefailedpending<nil>" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("each reads stdin from its start", func(t *testing.T) {
		t.Parallel()
		line := fmt.Sprintf("echo ab >in; %s measure -q --sensor none --repeat 2 -- cat <in 2>/dev/null; echo ab | %[1]s measure -q --sensor none --repeat 2 -- cat", program)
		if r := shell(t, nil, "-q --sensor none", line).wait(0); r.stdout.String() != "ab\nab\nab\nab\n" {
			t.Errorf("got %s%s", &r.stdout, &r.stderr)
		}
	})
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		r := shell(t, nil, "--repeat 3 --baseline 0"+serve(t).metrics, "[ -e once ] && sleep 0.5 && : >twice && exec sleep 30; : >once; sleep 0.3")
		r.awaitFile("twice")
		testbench.Must(t, r.cmd.Process.Kill())
		r.wait(-1)
		study := start(t, nil, "report", "--json", r.dir()).wait(0).study()
		if got := fmt.Sprint(study.Status, study.Runs[0].Status, study.Runs[1].Status, study.Runs[2].Status, study.Experiments[0].Summary.Runs); got != "interruptedcompleteinterruptedpending1" {
			t.Errorf("got %s", got)
		}
	})
}
