package genaiperf

import (
	"cmp"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
)

// An export is what the files say of one run.
type export struct {
	in        Invocation
	result    *result.Result
	requests  iter.Seq[journal.Request]
	figures   summaries
	telemetry telemetry
}

func newExport(in Invocation, run *result.Run) (e export, err error) {
	e = export{in: in, result: &run.Result, requests: TimedRequests(run)}
	e.figures = runFigures(in, run, e.requests)
	e.telemetry, err = readTelemetry(run)
	return e, err
}

const suffix = "_genai_perf"

// Files is the paths of a run's two exports in dir.
func Files(dir, profileExportFile string) (document, table string) {
	name := filepath.Base(cmp.Or(profileExportFile, "profile_export.json"))
	path := filepath.Join(dir, cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)+suffix)
	return path + ".json", path + ".csv"
}

// Export writes <stem>_genai_perf.json and .csv in dir, which it makes. Each appears
// whole or not at all, and replaces an earlier one.
func Export(dir, profileExportFile string, in Invocation, run *result.Run) error {
	e, err := newExport(in, run)
	if err != nil {
		return err
	}
	document, table := Files(dir, profileExportFile)
	if err := Replace(document, e.writeJSON); err != nil {
		return err
	}
	return WriteCSV(table, slices.Concat(e.sections(), e.telemetry.sections(), e.status())...)
}

// status is a section of our own, there only if the figures are of a part of the run.
func (e export) status() [][][]string {
	if e.result.Status != journal.Interrupted && e.result.Status != journal.Failed {
		return nil
	}
	return [][][]string{{{"Run", "Value"}, {"Status", string(e.result.Status)}}}
}

func (e export) writeJSON(w io.Writer) error {
	metrics := e.in.metrics()
	top := e.figures.object(metrics)
	stats := e.telemetry.object()
	if stats != nil {
		top = append(top, member{"telemetry_stats", stats})
	}
	top = append(top, member{"input_config", e.in.inputConfig()})
	_, err := io.WriteString(w, "{")
	for i := 0; i < len(top) && err == nil; i++ {
		err = top[i].write(w, i, 1)
	}
	if err == nil {
		err = writeSessions(w, metrics, e.requests, sessionBatch)
	}
	if err == nil {
		err = member{"wattmark", e.own()}.write(w, len(top), 1)
	}
	if err == nil {
		_, err = io.WriteString(w, "\n}")
	}
	return err
}

// own is what GenAI-Perf has no key for, and a reader needs before quoting the rest.
func (e export) own() object {
	gpus := object{}
	for _, g := range e.telemetry {
		gpus = append(gpus, member{g.key, object{{"id", g.device.ID}, {"host", g.device.Host}, {"basis", g.device.Basis}}})
	}
	r := e.result
	return object{
		{"dir", r.Dir}, {"status", r.Status}, {"basis", r.Energy.Basis}, {"window", r.Window}, {"failed_requests", r.Requests.Failed},
		{"energy", r.Energy}, {"gpus", gpus}, {"warnings", append(notice.List{}, r.Warnings...)},
	}
}

func (e export) sections() [][][]string {
	metrics := e.in.metrics()
	each := [][]string{header("Metric")}
	whole := [][]string{{"Metric", "Value"}}
	streamed := []string{firstToken, secondToken, interToken, userThroughput}
	for _, key := range []string{
		firstToken, secondToken, requestLatency, interToken, userThroughput, outputLength, inputLength, imageThroughput, imageLatency,
		tokenThroughput, requestThroughput, requestGoodput, requestCount,
	} {
		m, applies := find(metrics, key)
		s := e.figures[key]
		switch {
		case !applies, key == requestGoodput && s == nil, slices.Contains(streamed, key) && !e.in.on("streaming"):
		case m.of == nil:
			whole = append(whole, []string{title(key, m.csvUnit), grouped(s.get("avg"))})
		default:
			each = append(each, s.row(title(key, m.csvUnit)))
		}
	}
	return [][][]string{each, whole}
}
