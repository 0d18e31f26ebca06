//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestTheMainJob(t *testing.T) {
	t.Parallel()
	r := start(t, nil, "run", "-e", "sim").wait(0)
	for _, want := range []string{
		`0\.\d+ J per output token +\(95 % interval 0\.\d+ to 0\.\d+, simulated\)`, `Energy \(GPU, simulated\)`,
		`to the first token +\d`, `output tokens/s`, `100 requests succeeded, 0 failed`,
	} {
		if !regexp.MustCompile(want).Match(r.stdout.Bytes()) {
			t.Errorf("no %s in:\n%s", want, &r.stdout)
		}
	}
	if all := r.stdout.String() + r.stderr.String(); strings.ContainsAny(all, "\x1b\r") {
		t.Errorf("want plain lines; got %q", all)
	}

	dir := r.dir()
	stored := files(t, dir)
	if names := slices.Sorted(maps.Keys(stored)); strings.Join(names, " ") != "config.json requests.parquet result.json served.parquet settings.yaml telemetry.parquet timeseries.parquet warmup.parquet" {
		t.Errorf("the folder holds %v", names)
	}
	reported := start(t, nil, "report", "--json", dir).wait(0)
	res := reported.result()
	for _, w := range res.Warnings {
		if !slices.Contains([]string{"client_lag", "client_bound", "sensor_gap"}, string(w.Code)) { // which are true of a busy host
			t.Errorf("want no warning; got %v", w)
		}
	}
	if again := start(t, nil, "report", dir).wait(0); again.stdout.String() != r.stdout.String() || reported.stdout.String() != stored["result.json"] {
		t.Errorf("report shows something else:\n%s", &again.stdout)
	}
	c := res.Requests
	wantEqual(t, *res.Energy.Basis, sensor.Simulated)
	wantEqual(t, *c.InputTokens, 100*256)
	wantEqual(t, *c.OutputTokens, 100*128)
	wantNear(t, res.Energy.JPerOutputToken.Estimate.Value*100*128, res.Energy.TotalJ.Estimate.Value, 1e-6)
	checkTables(t, res)
	after := files(t, dir)
	delete(after, store.ReportFile)
	if !maps.Equal(after, stored) {
		t.Error("reading a finished result changed it")
	}
	for table, column := range map[string]int{"requests": 10, "power": 4} {
		rows, err := csv.NewReader(&start(t, nil, "export", dir, table).wait(0).stdout).ReadAll()
		testbench.Must(t, err)
		if rows[0][column] != "basis" || len(rows) < 50 || rows[1][column] != "simulated" {
			t.Errorf("%s is not labelled: %v", table, rows[:2])
		}
	}
}

// checkTables wants the rows to add up, and the tables to give the result again.
func checkTables(t *testing.T, res *result.Result) {
	t.Helper()
	rows := requestRows(t, res.Dir)
	counted := slices.DeleteFunc(slices.Clone(rows), func(row store.RequestRow) bool { return row.Continues })
	if len(counted) != res.Requests.Sent {
		t.Errorf("%d rows for %d requests", len(counted), res.Requests.Sent)
	}
	if total := res.Energy.TotalJ.Estimate; total != nil {
		sum := res.Energy.UnattributedJ.Estimate.Value
		for _, row := range rows {
			if row.TotalJ == nil {
				t.Fatalf("request %d has no energy; warnings: %v", row.ID, res.Warnings)
			}
			sum += *row.TotalJ
		}
		if math.Abs(sum-total.Value) > 1e-6 {
			t.Errorf("the rows and the rest make %g of %g J", sum, total.Value)
		}
	}
	stored, err := store.ReadRun(res.Dir)
	testbench.Must(t, err)
	var again bytes.Buffer
	computed, err := tally.Compute(stored.Log, res.Dir)
	testbench.Must(t, err)
	testbench.Must(t, store.EncodeJSON(&again, computed.Result))
	if want := files(t, res.Dir)["result.json"]; again.String() != want {
		t.Errorf("computed from the tables:\n%s\nstored:\n%s", &again, want)
	}
}

// serveApart starts `wattmark sim` as a process, and returns its URL.
func serveApart(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, append([]string{"sim", "--listen", ":0"}, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	testbench.Must(t, err)
	testbench.Must(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); !cmd.ProcessState.Success() {
			t.Errorf("the simulator ended with %s", cmd.ProcessState)
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	testbench.Must(t, err)
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
}

func askTruth(t testing.TB, url string, res *result.Result) (truth sim.Truth) {
	t.Helper()
	url = fmt.Sprintf("%s/sim/truth?start=%s&seconds=%f", url, res.Window.Start.Format(time.RFC3339Nano), *res.Window.Seconds)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	testbench.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testbench.Must(t, err)
	defer resp.Body.Close()
	testbench.Must(t, json.NewDecoder(resp.Body).Decode(&truth))
	return truth
}

func TestTheSimCommand(t *testing.T) {
	t.Parallel()
	url := serveApart(t, "--fault", "error-status")
	profile(t, nil, url, "--sensor none --osl 4").wait(1)

	req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url+"/sim/faults", strings.NewReader("early-stop"))
	testbench.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testbench.Must(t, err)
	resp.Body.Close()
	res := profile(t, []string{"WATTMARK_DCGM_URL=" + url}, url, "--baseline 0 --osl 40").wait(0).result()
	truth, e := askTruth(t, url, res), res.Energy.TotalJ.Estimate
	wantEqual(t, *res.Requests.OutputTokens, 200)
	wantKnown(t, e)
	wantAtLeast(t, truth.EnergyJ, e.Low)
	wantAtMost(t, truth.EnergyJ, e.High)
	wantNull(t, res.Energy.AboveIdleJ, "--baseline")
	wantWarning(t, res, "short_window", "5 s")
}

// The simulator runs as a process of its own, as a real server would.
func BenchmarkTimeToFirstToken(b *testing.B) {
	requests := testbench.Size(200, 20)
	for _, d := range testbench.Size(dialects, dialects[:1]) {
		for _, quirk := range []string{"plain", "reasoning", "tool-calls", "merged-tokens", "odd-framing"} {
			b.Run(d.name+"/"+quirk, func(b *testing.B) {
				for b.Loop() {
					url := serveApart(b, "--fault", strings.TrimPrefix(quirk, "plain"))
					flags := fmt.Sprintf("%s --streaming --concurrency 4 --request-count %d --osl 8 --baseline 0 --server-metrics-urls %s", d.flags, requests, url)
					res := profile(b, nil, url, flags).wait(0).result()
					if timed := res.LatencyMS.TTFT.Count; timed != requests {
						b.Fatalf("%d requests were timed", timed)
					}
					times := askTruth(b, url, res).TTFTMS
					times = times[len(times)-requests:] // less the calibration
					slices.Sort(times)
					added := res.LatencyMS.TTFT.P50 - (times[requests/2-1]+times[requests/2])/2
					testbench.Under(b, math.Abs(added), 2, "ms-from-server")
				}
			})
		}
	}
}
