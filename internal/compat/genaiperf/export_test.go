package genaiperf

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

const origin = 5 * time.Second

func at(ms int) *time.Duration { return new(origin + time.Duration(ms)*time.Millisecond) }

// reply has its times in milliseconds into the window.
func reply(session, start, first, second, end, input, output int) journal.Request {
	return journal.Request{
		Phase: journal.Measured, Session: session, Start: *at(start), FirstToken: at(first), SecondToken: at(second), LastToken: at(end), End: at(end),
		InputTokens: &input, OutputTokens: &output,
	}
}

func runOf(requests ...journal.Request) *result.Run {
	run := &result.Run{Origin: origin, Log: &runlog.Log{Requests: runlog.RequestsOf(requests...)}}
	run.Result.Window.Seconds = new(4.0)
	run.Result.Requests = result.Requests{OK: 3, PerSecond: new(0.75), OutputTokensPerSecond: new(30.75)}
	return run
}

// example's good requests take 500, 1,000 and 3,000 ms, with tokens 40, 20 and 37.5 ms apart.
func example() *result.Run {
	failed := reply(1, 0, 1, 2, 3, 9999, 9999)
	failed.Error = "HTTP 500"
	run := runOf(reply(1, 0, 100, 110, 500, 10, 11), reply(2, 0, 200, 220, 1000, 20, 41), failed, reply(1, 1000, 1375, 1405, 4000, 60, 71))
	run.Log.Devices = []sensor.Device{{ID: "GPU-a", Index: "0", Host: "a", Kind: sensor.GPU, Basis: sensor.Measured}, {ID: "cpu", Kind: sensor.CPU}}
	power := func(device, ms int, w, j float64) journal.Reading {
		return journal.Reading{Device: device, At: *at(ms), Watts: &w, Joules: &j}
	}
	run.Log.Readings = journal.Rows([]journal.Reading{power(0, -1, 9, 9), power(0, 0, 100, 2e6), power(1, 5, 7, 7), power(0, 4000, 300, 4e6), power(0, 4001, 9, 9)})
	run.Log.States = journal.Rows([]journal.State{{At: *at(9), State: sensor.State{Metrics: map[sensor.Metric]float64{sensor.PowerLimit: 1000, sensor.SMUtilization: 50}}}})
	return run
}

func chat(more ...any) Invocation {
	in := Invocation{"profile", map[string]any{"model": []string{"gpt2"}, "endpoint-type": "chat", "streaming": true}}
	for i := 0; i < len(more); i += 2 {
		in.Flags[more[i].(string)] = more[i+1]
	}
	return in
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testbench.Must(t, err)
	return string(data)
}

func exported(t *testing.T, in Invocation, run *result.Run) (document gjson.Result, table string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	testbench.Must(t, Export(dir, "my.run.json", in, run))
	written := read(t, filepath.Join(dir, "my.run_genai_perf.json"))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(written), "", "  "); err != nil || indented.String() != written {
		t.Fatalf("not JSON indented by two (%v):\n%s", err, written)
	}
	return gjson.Parse(written), read(t, filepath.Join(dir, "my.run_genai_perf.csv"))
}

// expect takes a float64 for a number, and else JSON text, of which none is an absent key.
func expect(t *testing.T, document gjson.Result, want map[string]any) {
	t.Helper()
	for path, value := range want {
		got := document.Get(path + "|@ugly")
		if n, ok := value.(float64); ok && (got.Type != gjson.Number || math.Abs(got.Num-n) > 1e-9) || !ok && got.Raw != value {
			t.Errorf("%s is %s, want %v", path, got.Raw, value)
		}
	}
}

func sameLines(t *testing.T, got, want string) {
	t.Helper()
	if got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("got\n%s\nwant, with CRLF,\n%s", got, want)
	}
}

func TestAStreamedRunInBothFiles(t *testing.T) {
	run := example()
	run.Result.Goodput = &result.Goodput{PerSecond: new(0.5)}
	document, table := exported(t, chat("goodput", map[string]float64{requestLatency: 1000}), run)
	expect(t, document, map[string]any{
		"@keys": `["request_throughput","request_latency","request_goodput","request_count","time_to_first_token","time_to_second_token","inter_token_latency",` +
			`"output_token_throughput","output_token_throughput_per_user","output_sequence_length","input_sequence_length","telemetry_stats","input_config","sessions","wattmark"]`,
		"request_latency.@keys":                      `["unit","avg","p1","p5","p10","p25","p50","p75","p90","p95","p99","min","max","std"]`,
		"request_latency.std":                        math.Sqrt(3.5e6 / 3),
		"request_count":                              `{"unit":"count","avg":3.0}`,
		"request_goodput":                            `{"unit":"requests/sec","avg":0.5}`,
		"telemetry_stats.@keys":                      `["gpu_power_usage","gpu_power_limit","energy_consumption","sm_utilization"]`,
		"telemetry_stats.gpu_power_limit":            `{"unit":"W","0":{"avg":1000.0}}`,
		"sessions.1.request_throughput.avg":          0.5,
		"sessions.1.output_token_throughput.avg":     20.5,
		"sessions.2.request_latency.max":             1000.0,
		"input_config.endpoint.custom":               `"v1/chat/completions"`,
		"input_config.perf_analyzer.stimulus":        `{"concurrency":1}`,
		"input_config.input.goodput":                 `{"request_latency":1000}`,
		"input_config.input.synthetic_tokens.mean":   550.0,
		"input_config.analyze.sweep_parameters":      `{"concurrency":{"min":1,"max":1024}}`,
		"input_config.perf_analyzer.measurement.num": `""`,
	})
	sameLines(t, table, `Metric,avg,min,max,p99,p95,p90,p75,p50,p25,p10,p5,p1
Time To First Token (ms),225.00,100.00,375.00,371.50,357.50,340.00,287.50,200.00,150.00,120.00,110.00,102.00
Time To Second Token (ms),20.00,10.00,30.00,29.80,29.00,28.00,25.00,20.00,15.00,12.00,11.00,10.20
Request Latency (ms),"1,500.00",500.00,"3,000.00","2,960.00","2,800.00","2,600.00","2,000.00","1,000.00",750.00,600.00,550.00,510.00
Inter Token Latency (ms),32.50,20.00,40.00,39.95,39.75,39.50,38.75,37.50,28.75,23.50,21.75,20.35
Output Token Throughput Per User (tokens/sec/user),33.89,25.00,50.00,49.53,47.67,45.33,38.33,26.67,25.83,25.33,25.17,25.03
Output Sequence Length (tokens),41.00,11.00,71.00,70.40,68.00,65.00,56.00,41.00,26.00,17.00,14.00,11.60
Input Sequence Length (tokens),30.00,10.00,60.00,59.20,56.00,52.00,40.00,20.00,15.00,12.00,11.00,10.20

Metric,Value
Output Token Throughput (tokens/sec),30.75
Request Throughput (per sec),0.75
Request Goodput (per sec),0.50
Request Count (count),3.00

Metric,GPU,avg,min,max,p99,p95,p90,p75,p50,p25,p10,p5,p1
GPU Power Usage (W),0,200.00,100.00,300.00,298.00,290.00,280.00,250.00,200.00,150.00,120.00,110.00,102.00
Energy Consumption (MJ),0,3.00,2.00,4.00,3.98,3.90,3.80,3.50,3.00,2.50,2.20,2.10,2.02
Sm Utilization (%),0,50.00,50.00,50.00,50.00,50.00,50.00,50.00,50.00,50.00,50.00,50.00,50.00

Metric,GPU,Value
GPU Power Limit (W),0,1000.00
`)
}

func TestEachEndpointTypeHasItsOwnMetrics(t *testing.T) {
	for _, name := range []string{"embeddings", "rankings", "nvclip"} {
		document, table := exported(t, chat("endpoint-type", name), example())
		expect(t, document, map[string]any{"request_latency.avg": 1500.0, inputLength: "", tokenThroughput: ""})
		if strings.Contains(table, "Token") {
			t.Errorf("%s has tokens:\n%s", name, table)
		}
	}
	document, table := exported(t, chat("endpoint-type", "image_retrieval", "batch-size-image", 2), example())
	expect(t, document, map[string]any{"image_latency.avg": 750.0, "image_throughput.max": 4.0, "image_throughput.unit": `"pages/sec"`})
	if !strings.Contains(table, "\nImage Latency (ms/image),750.00,") {
		t.Error(table)
	}
}

func TestWhatWasNotObservedIsNoNumber(t *testing.T) {
	run := runOf(journal.Request{Start: origin, End: at(10)})
	run.Result.Requests.OutputTokensPerSecond = nil
	run.Result.Goodput = &result.Goodput{Reason: "no first tokens"}
	document, table := exported(t, chat("streaming", false), run)
	expect(t, document, map[string]any{
		"@keys": `["request_throughput","request_latency","request_goodput","request_count","input_config","wattmark"]`, "request_goodput.avg": "null",
		"wattmark.basis": "null", "wattmark.energy.total_j.value": "null",
	})
	if strings.Contains(table, "First") || !strings.Contains(table, "Length (tokens),N/A,") || !strings.Contains(table, "Goodput (per sec),N/A") {
		t.Error(table)
	}
	document, _ = exported(t, Invocation{}, &result.Run{Log: &runlog.Log{}})
	expect(t, document, map[string]any{"@keys": `["request_count","input_config","wattmark"]`})
}

func TestARequestFromBeforeTheWindowIsNotTimed(t *testing.T) {
	early := reply(0, -900, 1, 2, 100, 5, 5)
	document, _ := exported(t, chat(), runOf(early, reply(0, 0, 1, 2, 30, 5, 5)))
	expect(t, document, map[string]any{"request_latency.max": 30.0, "request_throughput.avg": 0.75})
	document, _ = exported(t, chat(), runOf(early))
	expect(t, document, map[string]any{"request_latency.max": 1000.0})
}

func TestASecondExportersCardStaysApartAndKeepsItsBasis(t *testing.T) {
	run := example()
	run.Log.Devices[1] = sensor.Device{ID: "GPU-b", Index: "0", Host: "=b", Kind: sensor.GPU, Basis: sensor.Simulated}
	run.Result.Dir, run.Result.Energy.Basis, run.Result.Energy.TotalJ = "results/x", new(sensor.Simulated), figures.Known(energy.Estimate{Value: 800})
	document, table := exported(t, chat(), run)
	expect(t, document, map[string]any{
		"telemetry_stats.gpu_power_usage.0.avg": 200.0, "telemetry_stats.energy_consumption.=b:0.avg": "7e-06",
		"wattmark.gpus.=b:0.basis": `"simulated"`, "wattmark.basis": `"simulated"`, "wattmark.dir": `"results/x"`, "wattmark.energy.total_j.value": 800.0,
	})
	if !strings.HasSuffix(table, "\r\n\r\nGPU,Basis\r\n'=b:0,simulated\r\n") {
		t.Error(table)
	}
}

func TestEveryMetricOfASensorIsExported(t *testing.T) {
	left := sensor.Units()
	for _, g := range gauges() {
		delete(left, g.metric)
	}
	if len(left) > 0 {
		t.Error(left)
	}
}

func TestSessionsAreTheSameInAnySizeOfBatch(t *testing.T) {
	requests := TimedRequests(example())
	var small, large strings.Builder
	testbench.Must(t, writeSessions(&small, chat().metrics(), requests, 1))
	testbench.Must(t, writeSessions(&large, chat().metrics(), requests, 10))
	if small.String() != large.String() {
		t.Errorf("%s\nis not\n%s", &small, &large)
	}
}

func TestAFailedWriteLeavesTheEarlierFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	testbench.Must(t, WriteCSV(path, [][]string{{"first"}}))
	testbench.Must(t, WriteCSV(path, [][]string{{"second"}}))
	err := Replace(path, func(w io.Writer) error {
		io.WriteString(w, strings.Repeat("x", 1<<16))
		return io.ErrShortWrite
	})
	if left, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, io.ErrShortWrite) || len(left) != 1 || read(t, path) != "second\r\n" {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

func TestAnalysis(t *testing.T) {
	fast := runOf(journal.Request{Start: origin, End: at(10)})
	fast.Result.Requests.PerSecond = new(2000.0)
	point := func(rate float64, run *result.Run) Point {
		return Point{chat("model", []string{"=m"}, "request-rate", rate, "sweep-type", "request_rate"), run}
	}
	path := filepath.Join(t.TempDir(), "new", "analyze_export_genai_perf.csv")
	testbench.Must(t, ExportAnalysis(path, func(yield func(Point, error) bool) {
		_ = yield(point(0.5, example()), nil) && yield(point(1, nil), nil) && yield(point(2048, fast), nil)
	}))
	if err := ExportAnalysis(path, func(yield func(Point, error) bool) { yield(Point{}, io.ErrUnexpectedEOF) }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("an unreadable point gave %v", err)
	}
	sameLines(t, read(t, path), `Config Name,Request Rate,ISL,Num Dataset Entries,p99 Time To First Token (ms),p99 Inter Token Latency (ms),p99 Request Latency (ms),p99 Output Sequence Length (tokens),Avg. Output Token Throughput (tokens/sec),Request Throughput (requests/sec)
'=m_run_config_2,2048,N/A,N/A,N/A,N/A,10.00,N/A,30.75,2000.00
'=m_run_config_0,0.5,59,N/A,371.50,39.95,2960.00,70.40,30.75,0.75

Config Name,GPU,p99 GPU Power Usage (W),p99 GPU Energy Consumption (MJ),p99 GPU Utilization (%),p99 GPU Memory Used (GB),Avg. GPU Power Limit (W),Avg. GPU Total Memory (GB)
'=m_run_config_0,0,298.00,3.98,N/A,N/A,1000.00,N/A
`)
}
