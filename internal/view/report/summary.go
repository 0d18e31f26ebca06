// Package report shows a result: as a summary for the terminal, and as tables for
// other programs. It only arranges figures that are already in the result.
package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats"
)

type summary struct {
	screen
	r *result.Result
}

// Summary writes the result for a person to read.
func Summary(w io.Writer, r *result.Result, style Style) error {
	s := &summary{screen: screen{style: style}, r: r}
	s.heading()
	if r.Window.Seconds != nil {
		s.energy()
		s.devices()
		if style.Verbose {
			s.telemetry()
		}
		s.latency()
		s.throughput()
		s.compute()
		s.servers()
		s.verdicts()
		s.quality()
		s.parts()
	}
	s.engineLog(r)
	return s.finish(w, s.unsaid(r.Warnings, r.Energy.TotalJ), r.Dir)
}

// Subject says what was measured, and on what.
func Subject(r *result.Result) string {
	title := cmp.Or(r.Setup.Model, r.Setup.Name, r.Setup.Command)
	if e := r.Setup; e.ServingMode != "" && e.Engine != e.Model {
		title += fmt.Sprintf(" (%s, %s)", e.Engine, e.ServingMode)
	}
	names, counts := occurrences(r.Energy.Devices, func(d figures.Device) string { return d.Name })
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%d × %s", counts[name], name)
		}
	}
	if len(names) > 0 {
		title += " on " + strings.Join(names, " + ")
	}
	if r.Setup.LockedClockMHz > 0 {
		title += fmt.Sprintf(", locked at %d MHz", r.Setup.LockedClockMHz)
	}
	return title
}

// StillRunning reports whether a result is that of a live run, so far.
func StillRunning(r *result.Result) bool {
	return r.Warnings.Has(runcode.StillRunning)
}

func (s *summary) heading() {
	title := Subject(s.r)
	if w := s.r.Window.Seconds; w != nil && s.r.Requests.Sent > 0 {
		title += fmt.Sprintf(": %s in %s s", requests(s.r.Requests.Sent), FormatNumber(*w))
	} else if w != nil {
		title += fmt.Sprintf(": %s s", FormatNumber(*w))
	}
	s.line(s.paint(bold, Printable(title)))
	switch {
	case StillRunning(s.r):
		s.line(s.paint(yellow, "Not finished yet."))
	case s.r.Status == journal.Failed:
		s.line(s.paint(yellow, wrap("Failed: ", s.r.Error, s.style.Width)))
	case s.r.Status == journal.Interrupted && s.r.Window.Seconds == nil:
		s.line(s.paint(yellow, "Interrupted: nothing had been measured yet."))
	case s.r.Status == journal.Interrupted:
		s.line(s.paint(yellow, "Interrupted: the figures cover only a part of the run."))
	}
}

func (s *summary) latency() {
	l := s.r.LatencyMS
	if l.Request == nil {
		return
	}
	rows := [][]string{{"Latency (ms)", "median", "mean", "p90", "p99"}}
	add := func(name string, v *stats.Summary) {
		if v != nil {
			rows = append(rows, []string{"  " + name, FormatNumber(v.P50), FormatNumber(v.Avg), FormatNumber(v.P90), FormatNumber(v.P99)})
		}
	}
	add("to the first token", l.TTFT)
	add("between tokens", l.ITL)
	add("whole request", l.Request)
	s.table(rows)
	if l.TTFT == nil && s.r.Setup.Interface == "batch" {
		s.prose("  ", "A request lasts as long as its batch. Token times need latency_profiling, and an engine that gives them.")
	} else if l.TTFT == nil && l.SendLag != nil && !s.r.Setup.NoOutput { // else the requests are from a log
		fix := ""
		if s.r.Setup.Command == "profile" { // the other commands stream when they can
			fix = ": give --streaming"
		}
		s.prose("  ", "Token times are unknown. They need streamed replies"+fix+".")
	}
}

func (s *summary) throughput() {
	c := s.r.Requests
	if c.Sent == 0 {
		return
	}
	s.line("")
	s.line(s.paint(bold, "Throughput"))
	if c.OK > 0 && c.PerSecond != nil {
		rates := FormatNumber(*c.PerSecond) + " requests/s"
		if c.OutputTokensPerSecond != nil && !s.r.Setup.NoOutput {
			rates = FormatNumber(*c.OutputTokensPerSecond) + " output tokens/s, " + rates
		}
		s.line("  " + rates)
	}
	outcome := fmt.Sprintf("%s succeeded, %s failed", requests(c.OK), FormatCount(c.Failed-c.CutOff))
	if c.CutOff > 0 {
		outcome += fmt.Sprintf(", %s cut off", FormatCount(c.CutOff))
	}
	s.prose("  ", outcome)
	s.defaults()
	if g := s.r.Goodput; g != nil && g.PerSecond != nil {
		s.prose("  ", fmt.Sprintf("Goodput: %s requests/s, as %.1f %% of the successful ones kept to the limits", FormatNumber(*g.PerSecond), 100**g.Share))
	} else if g != nil {
		s.prose("  ", "Goodput is unknown: "+g.Reason)
	}
	if c.OK > 0 && c.OutputTokens != nil && c.TokenSource != nil {
		tokens := Counted(*c.OutputTokens, "output token")
		if c.InputTokens != nil {
			tokens = FormatCount(*c.InputTokens) + " input and " + tokens
		}
		s.prose("  ", tokens+", counted by "+TokenCounter(*c.TokenSource))
	}
}

// defaults says which of two tools' defaults shaped the load.
func (s *summary) defaults() {
	var used []string
	for _, flag := range slices.Sorted(maps.Keys(s.r.Setup.Defaults)) {
		used = append(used, flag+" "+s.r.Setup.Defaults[flag])
	}
	if used != nil {
		s.prose("  ", "By GenAI-Perf's defaults, not AIPerf's: "+strings.Join(used, ", "))
	}
}

// TokenCounter names who counted the tokens, by a result's token source.
func TokenCounter(source string) string {
	return cmp.Or(map[string]string{"usage": "the server", "tokenizer": "its tokenizer", "chunks": "streamed events", "log": "the log"}[source], unknown)
}

// parts shows the requests of each model, and those of each server.
func (s *summary) parts() {
	median := func(v *stats.Summary) string {
		if v == nil {
			return unknown
		}
		return FormatNumber(v.P50)
	}
	row := func(name string, p result.Part) []string {
		return []string{"  " + Printable(name), FormatCount(p.OK), FormatCount(p.Failed), median(p.LatencyMS.TTFT), median(p.LatencyMS.Request)}
	}
	show := func(by string, rows [][]string) {
		if len(rows) > 0 {
			s.table(append([][]string{{"By " + by + " (median ms)", "succeeded", "failed", "first token", "whole request"}}, rows...))
		}
	}
	var models, servers [][]string
	for _, m := range s.r.ByModel {
		models = append(models, row(cmp.Or(m.Model, "none named"), m.Part))
	}
	for _, r := range s.r.ByReplica {
		servers = append(servers, row(r.Replica, r.Part))
	}
	show("model", models)
	show("server", servers)
}

func (s *summary) compute() {
	c := s.r.Compute
	if e := c.FLOPs.Estimate; e != nil {
		s.prose("  ", fmt.Sprintf("About %.3g FLOPs (modelled)", e.Value))
	}
	if c.PeakMemoryGB != nil && s.r.Requests.Sent > 0 {
		s.prose("  ", fmt.Sprintf("At most %s GB of GPU memory in use", FormatNumber(*c.PeakMemoryGB)))
	}
}

func (s *summary) verdicts() {
	slo := s.r.SLO
	if slo == nil {
		return
	}
	rows := [][]string{{"SLO: " + Verdict(slo.Met), "limit (ms)", fmt.Sprintf("p%g", 100*slo.Percentile), ""}}
	for _, limit := range Limits(slo) {
		observed := unknown
		if limit.ObservedMS != nil {
			observed = FormatNumber(*limit.ObservedMS)
		}
		rows = append(rows, []string{"  " + limit.Name, FormatNumber(limit.LimitMS), observed, Verdict(limit.Met)})
	}
	s.table(rows)
}

func (s *screen) engineLog(r *result.Result) {
	if r.EngineLog != "" {
		s.line("\n" + s.paint(bold, "From the engine's log"))
		s.verbatim(r.EngineLog)
	}
}

// Failure writes the end of a failed engine's log, if the result has it.
func Failure(w io.Writer, r *result.Result) error {
	s := &screen{}
	s.engineLog(r)
	return s.writeTo(w)
}
