package aiperf

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/compat/genaiperf"
)

// This file says where AIPerf's exports go.

// Exports is the files of one run.
type Exports struct {
	Dir                      string
	document, table, records string
	level                    string
	load                     genaiperf.Load
}

// Exports is those of a lone run.
func (l *Line) Exports(load genaiperf.Load) Exports { return l.exportsIn(l.Root(load), load) }

// ExportsOf is those of one run of several. first is the first load of all, and round counts from 1.
func (l *Line) ExportsOf(first, load genaiperf.Load, round int) Exports {
	dir := l.Root(first)
	switch {
	case l.Runs > 1 && len(l.values) > 0:
		dir = filepath.Join(dir, "profile_runs", fmt.Sprintf("trial_%04d", round))
	case l.Runs > 1:
		dir = filepath.Join(dir, "profile_runs", fmt.Sprintf("run_%04d", round))
	}
	return l.exportsIn(filepath.Join(dir, l.pointName(load)), load)
}

// AggregateFile is where the repeats of a load are summed up.
func (l *Line) AggregateFile(first, load genaiperf.Load) string {
	return filepath.Join(l.Root(first), "aggregate", l.pointName(load), "profile_export_aiperf_aggregate.json")
}

func (l *Line) exportsIn(dir string, load genaiperf.Load) Exports {
	summary, records := "profile_export_aiperf", "profile_export"
	if l.prefix != "" {
		summary = l.prefix
		if slices.Contains([]string{".json", ".jsonl", ".csv", ".parquet"}, filepath.Ext(summary)) {
			summary = strings.TrimSuffix(summary, filepath.Ext(summary))
		}
		records = summary
	}
	return Exports{
		Dir: dir, level: l.level, load: load,
		document: filepath.Join(dir, summary+".json"), table: filepath.Join(dir, summary+".csv"), records: filepath.Join(dir, records+".jsonl"),
	}
}

// Root is the folder that was given, or else one named for the model and the load.
func (l *Line) Root(load genaiperf.Load) string {
	if l.artifacts != "" {
		return l.artifacts
	}
	cfg := load.Experiment.Redacted()
	if !l.ownFolder || cfg.Endpoint.Type == "kserve" {
		return filepath.Join(genaiperf.DefaultArtifacts, load.Invocation.Folder())
	}
	name := cfg.Model
	if len(cfg.Models) > 1 {
		name = cfg.Models[0] + "_multi"
	}
	name += "-openai-" + strings.ToLower(l.endpointType) + "-" + stimulus(cfg.Traffic)
	return filepath.Join(genaiperf.DefaultArtifacts, genaiperf.PathElement(name))
}

func stimulus(t spec.Traffic) string {
	rate := "request_rate" + pythonFloat(spec.Text(t.Rate))
	switch {
	case t.Speed > 0:
		return "fixed_schedule"
	case t.Rate == 0:
		return fmt.Sprint("concurrency", t.Concurrency)
	case t.Cap > 0:
		return fmt.Sprint("concurrency", t.Cap, "-", rate)
	}
	return rate
}

func pythonFloat(text string) string {
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// pointName is like concurrency_8__rate_2.0, and "" if nothing is swept.
func (l *Line) pointName(load genaiperf.Load) string {
	var parts []string
	for _, a := range l.swept() {
		value := spec.Text(load.Invocation.Flags[a.flag])
		switch a.folder {
		case "rate", "stddev":
			value = pythonFloat(value)
		case "duration":
			value = pythonFloat(spec.Text(load.Experiment.Traffic.Deadline.Seconds))
		}
		parts = append(parts, a.folder+"_"+value)
	}
	return strings.Join(parts, "__")
}

// InTheWay is a file that has the name of an export and is none, such as the user's own
// prompts.jsonl beside the prefix "prompts", or "". GenAI-Perf's users expect no such name to be taken.
func (e Exports) InTheWay() string {
	var found []string
	for path, mark := range map[string]string{e.document: `"request_count"`, e.table: "Metric,", e.records: `"request_start_ns"`} {
		if lacks(path, mark) {
			found = append(found, path)
		}
	}
	slices.Sort(found)
	return cmp.Or(found...)
}

// lacks reports whether there is something at path that does not have the mark near its start.
func lacks(path, mark string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if !info.Mode().IsRegular() {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1<<20)) // what cannot be read lacks the mark
	return !bytes.Contains(start, []byte(mark))
}

// SetAside renames an earlier run's files, as genaiperf.SetAside does.
func (e Exports) SetAside() error {
	if e.InTheWay() != "" {
		return nil
	}
	return genaiperf.SetAside(e.document, e.table, e.records)
}
