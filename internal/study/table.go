package study

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/view/report"
)

// Sheet is a table of the study in dir as it stands: its runs, its experiments' summaries, or the
// requests of all its complete runs.
func Sheet(dir, table string, labels Labels) (report.Sheet, error) {
	r, err := load(dir)
	if err != nil {
		return report.Sheet{}, err
	}
	if err := labels.Apply(r.Study); err != nil {
		return report.Sheet{}, err
	}
	r.conclude()
	sheetOf := func(t store.Tidy) report.Sheet {
		sheet := report.SheetOf(t)
		sheet.UnequalWork = r.Warnings.Has(runcode.UnequalWork)
		return sheet
	}
	switch table {
	case "runs":
		return sheetOf(r.runTable()), nil
	case "experiments":
		return sheetOf(r.experimentTable()), nil
	case "requests":
		return r.requestSheet(), nil
	}
	return report.Sheet{}, fmt.Errorf("%s holds a study, which has no table %q; use experiments, runs or requests, or name the folder of one of its runs", dir, table)
}

// requestSheet begins each request's row with its run and that run's settings. It reads one run at a time.
func (r runSet) requestSheet() report.Sheet {
	t := newTabulator(r.Experiments)
	experiments := r.byID()
	for i, run := range r.Runs {
		e := experiments[run.Experiment]
		t.run(i, run, e)
		t.text("engine", e.Engine)
		t.sweptSettings(e)
		t.Rows = append(t.Rows, t.row)
		t.row = nil
	}
	own := report.SheetOfRows[store.RequestRow](nil).Columns
	rows := func(each func([]any) error) error {
		for i, run := range r.Runs {
			if run.Status != journal.Complete {
				continue
			}
			stored, err := folder.OpenRun(filepath.Join(r.Dir, *run.Dir))
			if err != nil {
				return err
			}
			requests := report.SheetOfRows(store.RequestRows(stored)).Rows
			err = requests.Each(func(request []any) error { return each(slices.Concat(t.Rows[i], request)) })
			if err != nil {
				return err
			}
		}
		return nil
	}
	return report.Sheet{Columns: append(report.SheetOf(t.Tidy).Columns, own...), Rows: rows}
}

func (r runSet) byID() map[string]aggregate.Experiment {
	experiments := map[string]aggregate.Experiment{}
	for _, e := range r.Experiments {
		experiments[e.ID] = e
	}
	return experiments
}

// runTable gives figures only of complete runs, so that a mean over its rows is the summary's.
func (r runSet) runTable() store.Tidy {
	t := newTabulator(r.Experiments)
	experiments := r.byID()
	figures := metricsOf(r.results)
	for i, run := range r.Runs {
		e := experiments[run.Experiment]
		res := r.results[i]
		complete := run.Status == journal.Complete
		if !complete {
			res = &result.Result{}
		}
		t.run(i, run, e)
		t.text("status", string(run.Status))
		t.settings(e, res.Setup.Model)
		t.text("hardware", Hardware(res))
		t.text("host", res.Setup.Host)
		t.counted(res.Energy.Scope, res.Energy.Basis)
		t.put("start", "", valueOf(res.Window.Start).Format(time.RFC3339Nano), res.Window.Start != nil)
		for _, m := range figures {
			t.figure(m.name, m.of(res), !m.exact)
		}
		c := res.Requests
		t.put("requests_ok", 0, c.OK, complete)
		t.put("requests_failed", 0, c.Failed, complete)
		t.put("input_tokens", 0, valueOf(c.InputTokens), c.InputTokens != nil)
		t.put("output_tokens", 0, valueOf(c.OutputTokens), c.OutputTokens != nil)
		cached, counted := CachedShare(res)
		t.put("cached_share", 0.0, cached, counted)
		t.put("slo_met", false, valueOf(valueOf(res.SLO).Met), valueOf(res.SLO).Met != nil)
		var codes []string
		for _, w := range res.Warnings {
			codes = append(codes, string(w.Code))
		}
		t.text("warnings", strings.Join(codes, " "))
		reason := run.Error
		if complete {
			reason = cmp.Or(reason, t.whyMissing())
		}
		t.text("reason", reason)
		t.text("dir", valueOf(run.Dir))
		t.endRow()
	}
	return t.Tidy
}

// experimentTable has a row for each kind of hardware that an experiment met, as those are
// never averaged together.
func (r runSet) experimentTable() store.Tidy {
	t := newTabulator(r.Experiments)
	complete := r.complete()
	figures := metricsOf(r.results)
	for _, e := range r.Experiments {
		summaries := []aggregate.Summary{e.Summary}
		model := ""
		runs := complete[e.ID]
		if len(runs) > 0 {
			summaries = report.Summaries(e)
			model = runs[0].Setup.Model
		}
		for _, s := range summaries {
			t.text("experiment", e.ID)
			t.text("name", e.Name)
			t.settings(e, model)
			t.text("hardware", s.Hardware)
			t.counted(s.Scope, s.Basis)
			t.put("runs", 0, s.Runs, true)
			t.put("rank", 0, valueOf(s.Rank), s.Rank != nil)
			t.text("rank_group", s.RankGroup)
			t.put("rank_resolved", false, s.RankResolved, s.Rank != nil)
			t.text("rank_reason", s.RankReason)
			t.put("input_tokens_per_request", 0.0, valueOf(s.InputTokensPerRequest), s.InputTokensPerRequest != nil)
			t.put("output_tokens_per_request", 0.0, valueOf(s.OutputTokensPerRequest), s.OutputTokensPerRequest != nil)
			t.put("cached_share", 0.0, valueOf(s.CachedShare), s.CachedShare != nil)
			for _, m := range figures {
				t.figure(m.name, *m.pooled(&s), true)
			}
			t.put("requests_failed", 0, s.FailedRequests, s.Runs > 0)
			t.put("slo_percentile", 0.0, s.SLOPercentile, s.SLOPercentile > 0)
			t.put("slo_met", false, valueOf(s.SLOMet), s.SLOMet != nil)
			t.text("remarks", strings.Join(report.Remarks(s), "; "))
			t.text("reason", t.whyMissing())
			t.endRow()
		}
	}
	return t.Tidy
}

// A tabulator fills a table cell by cell, and takes its columns from the first row.
type tabulator struct {
	store.Tidy
	// swept is the keys that vary, in order, and zeros has the type of each.
	swept []string
	zeros map[string]any
	// row is the one being filled, and missing the reasons for its null figures.
	row     []any
	missing []string
}

func newTabulator(experiments []aggregate.Experiment) *tabulator {
	zeros := map[string]any{}
	for _, e := range experiments {
		for key, v := range e.Varies {
			zero := zeroOf(v)
			if zero != nil && zeros[key] != nil && zeros[key] != zero {
				zeros[key] = ""
			} else {
				zeros[key] = cmp.Or(zeros[key], zero)
			}
		}
	}
	delete(zeros, "engine")
	return &tabulator{swept: slices.Sorted(maps.Keys(zeros)), zeros: zeros}
}

func (t *tabulator) put(name string, zero, v any, known bool) {
	if len(t.Rows) == 0 {
		t.Columns = append(t.Columns, store.Column{Name: name, Zero: zero})
	}
	if !known {
		v = nil
	}
	t.row = append(t.row, v)
}

func (t *tabulator) text(name, v string) { t.put(name, "", v, v != "") }

func (t *tabulator) run(index int, run aggregate.StudyRun, e aggregate.Experiment) {
	t.put("run", 0, index+1, true)
	t.text("experiment", e.ID)
	t.text("name", e.Name)
	t.put("cycle", 0, run.Cycle, true)
}

// settings takes the model that was run, for an experiment that names none.
func (t *tabulator) settings(e aggregate.Experiment, model string) {
	t.text("engine", e.Engine)
	t.text("model", cmp.Or(modelOf(e), model))
	t.sweptSettings(e)
}

func (t *tabulator) sweptSettings(e aggregate.Experiment) {
	for _, key := range t.swept {
		v := e.Varies[key]
		zero := cmp.Or(t.zeros[key], "")
		switch n, whole := v.(int); {
		case zero == "":
			t.put(key, zero, spec.Text(v), v != nil)
		case whole:
			t.put(key, zero, float64(n), true)
		default:
			t.put(key, zero, v, v != nil)
		}
	}
}

func (t *tabulator) counted(scope []sensor.Kind, basis *sensor.Basis) {
	var kinds []string
	for _, kind := range scope {
		kinds = append(kinds, string(kind))
	}
	t.text("scope", strings.Join(kinds, "+"))
	t.text("basis", string(valueOf(basis)))
}

func (t *tabulator) figure(name string, f figures.Figure, interval bool) {
	v := valueOf(f.Estimate)
	known := f.Estimate != nil
	t.put(name, 0.0, v.Value, known)
	if interval {
		t.put(name+"_low", 0.0, v.Low, known)
		t.put(name+"_high", 0.0, v.High, known)
	}
	if !known && f.Reason != "" && !slices.Contains(t.missing, f.Reason) {
		t.missing = append(t.missing, f.Reason)
	}
}

func (t *tabulator) whyMissing() string { return strings.Join(t.missing, "; ") }

func (t *tabulator) endRow() {
	t.text("format", aggregate.StudyFormat)
	t.Rows = append(t.Rows, t.row)
	t.row = nil
	t.missing = nil
}

// zeroOf is that of the column which could hold a setting's value, or nil for any.
func zeroOf(v any) any {
	switch v.(type) {
	case nil:
		return nil
	case int, float64:
		return 0.0
	case bool:
		return false
	}
	return ""
}

func valueOf[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
