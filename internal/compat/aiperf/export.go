package aiperf

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/wattmark/wattmark/internal/compat/genaiperf"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
)

// This file writes a run's exports.

const (
	// schemaVersion is that of AIPerf 0.13's summary, whose keys these are some of.
	schemaVersion = "1.4"
	// usualRecords is the most requests that get a line each unasked. They take about 70 MB.
	usualRecords = 100_000
)

// Figures is what a run's summary holds.
type Figures struct{ metrics []metric }

// Write makes each file appear whole or not at all.
func (e Exports) Write(run *result.Run) (Figures, error) {
	r := &run.Result
	metrics := slices.Concat(distributions(e.load.Invocation, run), totals(r), energyMetrics(run, e.load.Experiment.Traffic))
	if err := writeJSON(e.document, summary(r, metrics)); err != nil {
		return Figures{}, err
	}
	if err := genaiperf.WriteCSV(e.table, sections(r, metrics)...); err != nil {
		return Figures{}, err
	}
	if e.level == "summary" || e.level == "" && r.Requests.Sent > usualRecords {
		return Figures{metrics}, nil
	}
	return Figures{metrics}, genaiperf.Replace(e.records, func(w io.Writer) error { return writeRecords(w, e.load.Invocation, run) })
}

func writeJSON(path string, document map[string]any) error {
	return genaiperf.Replace(path, func(w io.Writer) error { return store.EncodeJSON(w, document) })
}

type errorDetails struct {
	Message string `json:"message"`
}

func summary(r *result.Result, metrics []metric) map[string]any {
	failures := []any{}
	for _, failure := range r.Requests.Errors {
		failures = append(failures, map[string]any{"error_details": errorDetails{failure.Message}, "count": failure.Count})
	}
	document := map[string]any{
		"schema_version": schemaVersion, "was_cancelled": r.Status == journal.Interrupted, "error_summary": failures,
		// What AIPerf has no key for, and a reader needs before quoting the rest.
		"wattmark": map[string]any{
			"dir": r.Dir, "status": r.Status, "basis": r.Energy.Basis, "window": r.Window, "energy": r.Energy,
			"defaults": r.Setup.Defaults, "warnings": append(notice.List{}, r.Warnings...),
		},
	}
	if r.Window.Start != nil && r.Window.Seconds != nil {
		document["start_time"] = r.Window.Start
		document["end_time"] = r.Window.Start.Add(time.Duration(*r.Window.Seconds * float64(time.Second)))
	}
	for _, m := range metrics {
		fields := map[string]any{"unit": m.unit}
		for name, value := range m.stats {
			fields[name] = value
		}
		document[m.tag] = fields
	}
	return document
}

// sections ends with two of our own: what the energy rests on, and the status of a run that did not finish.
func sections(r *result.Result, metrics []metric) [][][]string {
	columns := []string{"avg", "min", "max", "sum", "p1", "p5", "p10", "p25", "p50", "p75", "p90", "p95", "p99", "std"}
	each := [][]string{append([]string{"Metric"}, columns...)}
	whole := [][]string{{"Metric", "Value"}}
	cell := func(v float64) string { return strconv.FormatFloat(v, 'f', 2, 64) }
	for _, m := range metrics {
		row := []string{m.heading()}
		switch {
		case m.title == "":
		case m.isDistribution():
			for _, column := range columns {
				row = append(row, cell(m.stats[column]))
			}
			each = append(each, row)
		default:
			whole = append(whole, append(row, cell(m.stats["avg"])))
		}
	}
	own := [][]string{{"Run", "Value"}, {"Status", string(r.Status)}}
	if r.Energy.Basis != nil {
		own = append(own, []string{"Energy Basis", string(*r.Energy.Basis)})
	}
	return [][][]string{each, whole, own}
}

// A record is one line of profile_export.jsonl.
type record struct {
	Metadata metadata           `json:"metadata"`
	Metrics  map[string]measure `json:"metrics"`
	Error    *errorDetails      `json:"error,omitempty"`
}

type metadata struct {
	Number       int    `json:"session_num"`
	Conversation string `json:"conversation_id,omitempty"`
	Turn         int    `json:"turn_index"`
	Start        int64  `json:"request_start_ns"`
	End          int64  `json:"request_end_ns"`
	Worker       string `json:"worker_id"`
	Processor    string `json:"record_processor_id"`
	Phase        string `json:"benchmark_phase"`
	Cancelled    bool   `json:"was_cancelled"`
}

type measure struct {
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
}

// writeRecords has a line for each measured request that ended.
func writeRecords(w io.Writer, in genaiperf.Invocation, run *result.Run) error {
	if run.Result.Window.Start == nil {
		return nil
	}
	unix := func(at time.Duration) int64 { return run.Result.Window.Start.Add(at - run.Origin).UnixNano() }
	ofRequest := in.OfRequest()
	metrics := requestMetrics()
	encoder := json.NewEncoder(w)
	for _, r := range run.Log.Requests.All() {
		if r.End == nil {
			continue
		}
		line := record{Metrics: map[string]measure{}, Metadata: metadata{
			Number: r.ID, Turn: max(r.Turn-1, 0), Start: unix(r.Start), End: unix(*r.End),
			Worker: "wattmark", Processor: "wattmark", Phase: "profiling", Cancelled: r.CutOff,
		}}
		if r.Session > 0 {
			line.Metadata.Conversation = strconv.Itoa(r.Session)
		}
		if r.Error != "" {
			line.Error = &errorDetails{r.Error}
		}
		for _, m := range metrics {
			of := ofRequest[m.tag]
			if of != nil && r.OK() && observed(of(r)) {
				line.Metrics[m.tag] = measure{of(r), m.unit}
			}
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
