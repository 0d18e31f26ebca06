//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// These benchmarks hold the built program to what it may cost. Each fails past its target.

// coreShare is the CPU that a whole run used, start and finish included, in percent of a core.
func coreShare(r *run, began time.Time) float64 {
	return 100 * (r.cmd.ProcessState.UserTime() + r.cmd.ProcessState.SystemTime()).Seconds() / time.Since(began).Seconds()
}

// forgetPeak lowers this process's peak memory to what it needs now, as a child starts
// with its parent's.
func forgetPeak(b *testing.B) {
	debug.FreeOSMemory()
	debug.FreeOSMemory() // pools are emptied only by the second
	testbench.Must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

func peakMB(r *run) float64 {
	usage, _ := r.cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return float64(usage.Maxrss) * 1024 / 1e6
}

// The stand-in answers at next to no cost, so this is wattmark's share and not a driver's.
func BenchmarkEightCardsThroughNVML(b *testing.B) {
	env := testbench.NVML{Cards: 8}.Start(b)
	for b.Loop() {
		began := time.Now()
		r := shell(b, env, "--json --baseline 0", testbench.Size("sleep 60", "sleep 2")).wait(0)
		testbench.Under(b, coreShare(r, began), 1, "%core")
		e := r.result().Energy
		if len(e.Devices) != 8 {
			b.Errorf("got %d cards", len(e.Devices))
		}
		if e.TotalJ.Estimate == nil {
			b.Error(e.TotalJ.Reason)
		}
	}
}

func BenchmarkSixtyFourExporters(b *testing.B) {
	var urls strings.Builder
	quick := testbench.Size(64, 4) // and one more is slow
	for i := range quick + 1 {
		n := newNode("node"+strconv.Itoa(i), 8)
		if i == quick {
			n.delay = 2 * time.Second
		}
		urls.WriteString(n.serve(b))
	}
	for b.Loop() {
		began := time.Now()
		r := shell(b, nil, "--json -q --baseline 0 --server-metrics-urls"+urls.String(), testbench.Size("sleep 30", "sleep 3")).wait(0)
		share, res := coreShare(r, began), r.result()
		var slowest float64
		for i, d := range res.Energy.Devices[:quick*8] {
			if d.TotalJ.Estimate == nil || res.Telemetry[i].Metrics["pcie_replay_counter"] == nil {
				b.Fatalf("%s has no figures: %s", d.Label(), d.TotalJ.Reason)
			}
			slowest = max(slowest, *d.UpdatePeriodMS)
		}
		testbench.Under(b, share, 100, "%core")
		testbench.Under(b, slowest, 115, "ms-slowest-of-64")
		b.ReportMetric(peakMB(r), "MB")
	}
}

func BenchmarkImport(b *testing.B) {
	for _, cards := range []int{1, 8} {
		var shortest float64
		for _, rows := range testbench.Size([]int{1e6, 1e7}, []int{1e5}) {
			b.Run(fmt.Sprintf("%d-cards/%d-rows", cards, rows), func(b *testing.B) {
				path, watts := longLog(b, cards, rows)
				for b.Loop() {
					began := time.Now()
					r := start(b, nil, "import", "--json", "--power", path).wait(0)
					each := float64(time.Since(began).Nanoseconds()) / float64(rows)
					if shortest == 0 {
						shortest = each
					}
					testbench.Under(b, each, 1.5*shortest, "ns/row")
					testbench.Under(b, peakMB(r), 200, "MB")
					if mean := r.result().Energy.MeanW; !near(mean, watts) {
						b.Errorf("it gave %+v W for %g", mean.Estimate, watts)
					}
				}
			})
		}
	}
}

func near(f figures.Figure, want float64) bool {
	return f.Estimate != nil && f.Estimate.Value > 0.999*want && f.Estimate.Value < 1.001*want
}

// longLog writes what nvidia-smi would every 100 ms, and returns its mean power.
func longLog(b *testing.B, cards, rows int) (path string, watts float64) {
	path = filepath.Join(b.TempDir(), "long.csv")
	file, err := os.Create(path)
	testbench.Must(b, err)
	defer file.Close()
	w := bufio.NewWriter(file)
	fmt.Fprintln(w, "timestamp, index, power.draw.instant [W], utilization.gpu [%], temperature.gpu")
	for i := range rows {
		round := i / cards
		at := time.Date(2024, 4, 5, 0, 0, 0, 0, time.UTC).Add(time.Duration(100*round+i%cards) * time.Millisecond)
		power := float64(6000+round/300%2*24000+i*7919%997) / 100
		watts += power * float64(cards) / float64(rows)
		fmt.Fprintf(w, "%s, %d, %.2f W, %d %%, %d\n", at.Format("2006/01/02 15:04:05.000"), i%cards, power, i%101, 40+round%30)
	}
	testbench.Must(b, w.Flush())
	return path, watts
}

// sweepOf is a study of so many thousand experiments.
func sweepOf(thousands int) string {
	return fmt.Sprintf("sweep: {task.random_seed: {min: 1, max: 1000, num: 1000}, task.max_input_tokens: {min: 11, max: %d, num: %d}}\n", 10+thousands, thousands)
}

func BenchmarkPlanningTenThousandExperiments(b *testing.B) {
	thousands := testbench.Size(5, 2) // for each of two engines
	l := newLab(b, "engine: [vllm, transformers]\nserving_mode: server\nserver: {traffic: {rate: 1}}\ntask: {model: gpt2}\n"+sweepOf(thousands))
	for b.Loop() {
		began := time.Now()
		r := start(b, nil, "study", "plan", l.file, "--json").wait(0)
		testbench.Under(b, time.Since(began).Seconds(), 2, "s")
		testbench.Under(b, peakMB(r), 200, "MB")
		if runs, want := strings.Count(r.stdout.String(), `"cycle":`), 3*2*1000*thousands; runs != want {
			b.Errorf("it planned %d runs, want %d", runs, want)
		}
	}
}

// The cost is what wattmark writes for runs 6 to 25, and its CPU time.
func BenchmarkRecordingARun(b *testing.B) {
	first, runs := testbench.Size(5, 1), testbench.Size(20, 2)
	cost := func(sweep string) (written, cpuMS float64) {
		l := newLab(b, brief+"engine: sim\n"+sweep)
		r := l.run()
		var at [2]struct{ written, ticks float64 }
		for i, wanted := range []int{first, first + runs} {
			eventually(b, "the runs", func() bool {
				done, _ := filepath.Glob(filepath.Join(l.out, "*", "runs", "*", "*", "result.json"))
				return len(done) >= wanted
			})
			io, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", r.cmd.Process.Pid))
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.cmd.Process.Pid))
			at[i].written, _ = strconv.ParseFloat(strings.Fields(string(io))[3], 64)
			for _, field := range strings.Fields(string(stat))[13:15] {
				ticks, _ := strconv.ParseFloat(field, 64)
				at[i].ticks += ticks
			}
		}
		testbench.Must(b, r.cmd.Process.Kill())
		r.wait(-1)
		return (at[1].written - at[0].written) / float64(runs), 10 * (at[1].ticks - at[0].ticks) / float64(runs)
	}
	for b.Loop() {
		small, smallCPU := cost("study_execution: {n_cycles: 30}")
		large, largeCPU := cost(sweepOf(testbench.Size(10, 2)))
		b.ReportMetric(small/1e3, "kB/run-of-30")
		b.ReportMetric(smallCPU, "cpu-ms/run-of-30")
		testbench.Under(b, large/1e3, 1.2*small/1e3, "kB/run-of-30000")
		testbench.Under(b, largeCPU, 1.5*smallCPU, "cpu-ms/run-of-30000")
	}
}

func BenchmarkHelp(b *testing.B) {
	var times []time.Duration
	for b.Loop() {
		for range testbench.Size(100, 3) {
			cmd := exec.CommandContext(b.Context(), program, "--help")
			began := time.Now()
			testbench.Must(b, cmd.Run())
			times = append(times, time.Since(began))
		}
	}
	slices.Sort(times)
	median := times[len(times)/2]
	testbench.Under(b, median.Seconds()*1000, 50, "median-ms")
}
