package genaiperf

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

// AnalysisFile is the name of a sweep's own export.
const AnalysisFile = "analyze_export" + suffix + ".csv"

// Point is one run of a sweep. One with no Run keeps its number, and has no row.
type Point struct {
	Invocation Invocation
	Run        *result.Run
}

// A line is the little that is kept of a point, so that one run is held at a time.
type line struct {
	name      string
	in        Invocation
	figures   summaries
	telemetry telemetry
}

// ExportAnalysis writes the AnalysisFile at path, whole or not at all.
// Points are numbered as they come, and listed from the highest request throughput down.
func ExportAnalysis(path string, points iter.Seq2[Point, error]) error {
	var lines []line
	number := -1
	for p, err := range points {
		if err != nil {
			return err
		}
		number++
		if p.Run == nil {
			continue
		}
		e, err := newExport(p.Invocation, p.Run)
		if err != nil {
			return err
		}
		lines = append(lines, line{report.CSVText(fmt.Sprintf("%s_run_config_%d", e.in.text("model"), number)), e.in, e.figures, e.telemetry})
	}
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Compare(b.figures[requestThroughput].get("avg"), a.figures[requestThroughput].get("avg"))
	})
	var all telemetry
	for _, l := range lines {
		all = append(all, l.telemetry...)
	}
	return WriteCSV(path, performanceSection(lines), gpuSection(lines), all.bases())
}

func performanceSection(lines []line) [][]string {
	load := "Concurrency"
	if slices.ContainsFunc(lines, func(l line) bool { return l.in.number("request-rate") > 0 }) {
		load = "Request Rate"
	}
	rows := [][]string{{
		"Config Name", load, "ISL", "Num Dataset Entries",
		"p99 Time To First Token (ms)", "p99 Inter Token Latency (ms)", "p99 Request Latency (ms)", "p99 Output Sequence Length (tokens)",
		"Avg. Output Token Throughput (tokens/sec)", "Request Throughput (requests/sec)",
	}}
	for _, l := range lines {
		f := l.figures
		level := missing
		length := missing
		entries := missing
		_, v := l.in.stimulus()
		switch v := v.(type) {
		case int:
			level = plain(float64(v))
		case float:
			level = plain(float64(v))
		}
		p99 := f[inputLength].get("p99")
		if observed(p99) {
			length = plain(math.Floor(p99))
		}
		n := l.in.number("num-dataset-entries")
		if n > 0 { // else there was no such limit
			entries = plain(n)
		}
		rows = append(rows, []string{
			l.name, level, length, entries,
			fixed(f[firstToken].get("p99")), fixed(f[interToken].get("p99")), fixed(f[requestLatency].get("p99")), fixed(f[outputLength].get("p99")),
			fixed(f[tokenThroughput].get("avg")), fixed(f[requestThroughput].get("avg")),
		})
	}
	return rows
}

func gpuSection(lines []line) [][]string {
	var keys []string
	byCard := map[string][][]string{}
	for _, l := range lines {
		for _, g := range l.telemetry {
			if byCard[g.key] == nil {
				keys = append(keys, g.key)
			}
			row := []string{l.name, report.CSVText(g.key)}
			for _, m := range []sensor.Metric{sensor.Power, sensor.Energy, sensor.Utilization, sensor.MemoryUsed} {
				row = append(row, fixed(g.metrics[m].get("p99")))
			}
			row = append(row, fixed(g.metrics[sensor.PowerLimit].get("avg")), fixed(g.metrics[sensor.MemoryTotal].get("avg")))
			byCard[g.key] = append(byCard[g.key], row)
		}
	}
	rows := [][]string{{
		"Config Name", "GPU", "p99 GPU Power Usage (W)", "p99 GPU Energy Consumption (MJ)", "p99 GPU Utilization (%)",
		"p99 GPU Memory Used (GB)", "Avg. GPU Power Limit (W)", "Avg. GPU Total Memory (GB)",
	}}
	for _, key := range keys {
		rows = append(rows, byCard[key]...)
	}
	return rows
}
