//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// newServedRack has a server that is already running, beside the stand-in cards.
func newServedRack(t *testing.T, onLock func(k *rack, mhz int) string) *rack {
	k := newRack(t, "none", func(*rack, float64) string { return testbench.NVMLOK })
	k.onLock = func(mhz int) string { return onLock(k, mhz) }
	k.write(servedFile(t))
	return k
}

func servedFile(t *testing.T) string {
	return fmt.Sprintf("engine: endpoint\nendpoint: {url: '%s', type: chat}\n", newSpy(t, nil).url) +
		strings.Replace(shortTask, "{", "{model: m, ", 1) + timedServer()
}

func TestAClockIsResetOnEveryWayOut(t *testing.T) {
	t.Parallel()
	const clocks = "--clocks=1200"
	const thereAndBack = "1:1200MHz 1:0MHz" // the first time, to see whether it may
	allow := func(*rack, int) string { return testbench.NVMLOK }
	// The signal comes at the worst time, inside the call that locks a run's clock.
	signalled := func(signal syscall.Signal) func(*rack, int) string {
		return func(k *rack, mhz int) string {
			if mhz > 0 && len(k.sets) == 2 {
				_ = k.running.cmd.Process.Signal(signal) // its exit status shows that it came
			}
			return testbench.NVMLOK
		}
	}
	for name, test := range map[string]func(*testing.T){
		"success": func(t *testing.T) {
			k := newServedRack(t, allow)
			k.tune(clocks).wait(2).says("name the server's with measurement.gpus")
			k.start("--clocks=2000").wait(2).says("up to 1980 MHz")
			k.start(clocks, "--dry-run").wait(0)
			k.want("")
			got := k.start(clocks).wait(0).tuning()
			lockedRuns := 0
			for _, run := range got.Runs {
				res, err := store.Read(filepath.Join(got.Dir, *run.Dir))
				testbench.Must(t, err)
				locked := res.Setup.LockedClockMHz == 1200
				wantEqual(t, locked, strings.HasSuffix(run.Experiment, "-1200mhz"))
				if locked {
					lockedRuns++
				}
			}
			wantAbove(t, lockedRuns, 0)
			k.want(thereAndBack + strings.Repeat(" "+thereAndBack, lockedRuns))
		},
		"no permission": func(t *testing.T) {
			k := newServedRack(t, func(*rack, int) string { return testbench.NVMLDenied })
			r := k.start(clocks).wait(2).says("only root")
			wantEqual(t, strings.Contains(r.stderr.String(), "may still be"), false)
			wantEqual(t, len(k.complete()), 0)
		},
		"a reset that fails": func(t *testing.T) {
			k := newServedRack(t, func(k *rack, mhz int) string {
				if mhz == 0 && len(k.sets) == 3 {
					return testbench.NVMLLost
				}
				return testbench.NVMLOK
			})
			k.start(clocks).wait(1).says("may still be locked at 1200 MHz").says("-rgc")
			wantEqual(t, len(k.complete()), 2)
		},
		"SIGTERM": func(t *testing.T) {
			k := newServedRack(t, signalled(syscall.SIGTERM))
			k.start(clocks).wait(130)
			k.want(thereAndBack + " " + thereAndBack)
		},
		"SIGKILL and the guard": func(t *testing.T) {
			k := newServedRack(t, signalled(syscall.SIGKILL))
			k.start(clocks).wait(-1)
			eventually(t, "the guard", func() bool { return k.history() == thereAndBack+" "+thereAndBack })
		},
		"a file's own settings": func(t *testing.T) {
			k := newServedRack(t, allow)
			file := servedFile(t)
			k.write(file + "gpu: {clock_mhz: 1200, power_limit_w: 300}\n")
			once := func(flags ...string) *run {
				return start(t, k.env, append([]string{"run", k.file, "--json", "--gpus", "1", "--cycles", "1"}, flags...)...)
			}
			once().wait(2).says("allow that with --change-gpus")
			k.want("")
			res := once("--change-gpus").wait(0).result()
			wantEqual(t, res.Setup.LockedClockMHz, 1200)
			wantEqual(t, *res.Setup.Hardware[0].PowerLimitW, 300)
			k.write(file + "gpu: {power_limit_w: 650}\n")
			once().wait(0)
			k.want("1:1200MHz 1:300 1:650 1:0MHz")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestTuneFindsTheSimulatorsBestClock(t *testing.T) {
	t.Parallel()
	l := newLab(t, "engine: sim\n"+strings.Replace(shortTask, "max_output_tokens: 16", "max_output_tokens: 128", 1)+briefServer("concurrency: 4"))
	got := l.tune("--clocks", "1200").wait(0).tuning()
	wantEqual(t, got.Winner.Name, "sim clock_mhz=1200")
	best, err := os.ReadFile(filepath.Join(got.Dir, "best.yaml"))
	testbench.Must(t, err)
	wantEqual(t, strings.Contains(string(best), "clock_mhz: 1200"), true)
}
