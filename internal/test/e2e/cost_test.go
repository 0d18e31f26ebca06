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

	"github.com/wattmark/wattmark/internal/meter/result"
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
		r := shell(b, env, "--json --baseline 0", "sleep 60").wait(0)
		share, e := coreShare(r, began), r.result().Energy
		if b.ReportMetric(share, "%core"); share >= 1 || len(e.Devices) != 8 || e.TotalJ.Estimate == nil {
			b.Errorf("%d cards took %.2f %% of a core, and gave %+v", len(e.Devices), share, e.TotalJ)
		}
	}
}

func BenchmarkSixtyFourExporters(b *testing.B) {
	var urls strings.Builder
	for i := range 65 {
		n := newNode("node"+strconv.Itoa(i), 8)
		if i == 64 {
			n.delay = 2 * time.Second
		}
		urls.WriteString(n.serve(b))
	}
	for b.Loop() {
		began := time.Now()
		r := shell(b, nil, "--json -q --baseline 0 --server-metrics-urls"+urls.String(), "sleep 30").wait(0)
		share, res := coreShare(r, began), r.result()
		var slowest float64
		for i, d := range res.Energy.Devices[:64*8] {
			if d.TotalJ.Estimate == nil || res.Telemetry[i].Metrics["pcie_replay_counter"] == nil {
				b.Fatalf("%s has no figures: %s", d.Label(), d.TotalJ.Reason)
			}
			slowest = max(slowest, *d.UpdatePeriodMS)
		}
		b.ReportMetric(share, "%core")
		b.ReportMetric(slowest, "ms-slowest-of-64")
		if b.ReportMetric(peakMB(r), "MB"); share >= 100 || slowest > 115 {
			b.Errorf("it took %.0f %% of a core, and beside one slow exporter another was read every %.0f ms", share, slowest)
		}
	}
}

func BenchmarkImport(b *testing.B) {
	for _, cards := range []int{1, 8} {
		var shortest float64
		for _, rows := range []int{1e6, 1e7} {
			b.Run(fmt.Sprintf("%d-cards/%d-rows", cards, rows), func(b *testing.B) {
				path, watts := longLog(b, cards, rows)
				for b.Loop() {
					began := time.Now()
					r := start(b, nil, "import", "--json", "--power", path).wait(0)
					each := float64(time.Since(began).Nanoseconds()) / float64(rows)
					if shortest == 0 {
						shortest = each
					}
					b.ReportMetric(each, "ns/row")
					b.ReportMetric(peakMB(r), "MB")
					if e := r.result().Energy; peakMB(r) >= 200 || each > 1.5*shortest || !near(e.MeanW, watts) {
						b.Errorf("it took %.0f MB, and %.0f ns a row against %.0f; it gave %+v W for %g", peakMB(r), each, shortest, e.MeanW.Estimate, watts)
					}
				}
			})
		}
	}
}

func near(f result.Figure, want float64) bool {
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
	l := newLab(b, "engine: [vllm, transformers]\nserving_mode: server\nserver: {traffic: {rate: 1}}\ntask: {model: gpt2}\n"+sweepOf(5))
	for b.Loop() {
		began := time.Now()
		r := start(b, nil, "study", "plan", l.file, "--json").wait(0)
		took := time.Since(began)
		if b.ReportMetric(peakMB(r), "MB"); took > 2*time.Second || peakMB(r) > 200 || strings.Count(r.stdout.String(), `"cycle":`) != 30_000 {
			b.Errorf("it took %s and %.0f MB", took, peakMB(r))
		}
	}
}

// The cost is what wattmark writes for runs 6 to 25, and its CPU time.
func BenchmarkRecordingARun(b *testing.B) {
	cost := func(sweep string) (written, cpuMS float64) {
		l := newLab(b, brief+"engine: sim\n"+sweep)
		r := l.run()
		var at [2]struct{ written, ticks float64 }
		for i, runs := range []int{5, 25} {
			eventually(b, "the runs", func() bool {
				done, _ := filepath.Glob(filepath.Join(l.out, "*", "runs", "*", "*", "result.json"))
				return len(done) >= runs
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
		return (at[1].written - at[0].written) / 20, 10 * (at[1].ticks - at[0].ticks) / 20
	}
	for b.Loop() {
		small, smallCPU := cost("study_execution: {n_cycles: 30}")
		large, largeCPU := cost(sweepOf(10))
		b.Logf("of 30 runs, each writes %.0f kB and takes %.0f ms of CPU; of 30,000, %.0f kB and %.0f ms", small/1e3, smallCPU, large/1e3, largeCPU)
		if large > 1.2*small || largeCPU > 1.5*smallCPU {
			b.Error("the cost grows with the study")
		}
	}
}

func BenchmarkHelp(b *testing.B) {
	var times []time.Duration
	for b.Loop() {
		for range 100 {
			cmd := exec.CommandContext(b.Context(), program, "--help")
			began := time.Now()
			testbench.Must(b, cmd.Run())
			times = append(times, time.Since(began))
		}
	}
	slices.Sort(times)
	median := times[len(times)/2]
	if b.ReportMetric(median.Seconds()*1000, "median-ms"); median > 50*time.Millisecond {
		b.Errorf("--help takes %s; want under 50 ms", median)
	}
}
