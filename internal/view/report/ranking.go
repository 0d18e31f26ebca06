package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/runner"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// ranking shows a study of several experiments, in the order of their ranks.
func (s *screen) ranking(study *aggregate.Study) {
	s.standing(study)
	var doubts []string
	for _, ranking := range Rankings(study) {
		s.rankingTable(ranking)
		for _, e := range ranking.Entries {
			doubt := RankDoubt(e.Summary)
			if doubt != "" && !slices.Contains(doubts, doubt) {
				doubts = append(doubts, doubt)
			}
		}
	}
	for _, doubt := range doubts {
		s.prose("  ~ ", doubt)
	}
	s.qualityTables(study)
	s.failures(study)
}

func (s *screen) rankingTable(ranking Ranking) {
	entries := ranking.Entries
	title := ranking.Title
	if entries[0].Kind() == "" {
		title = "hardware with no sensor" + title
	}
	s.line("\n" + s.paint(bold, Printable("On "+title)))
	extra := slices.DeleteFunc(rankingExtras(entries), func(c extraColumn) bool {
		return !slices.ContainsFunc(entries, func(e Entry) bool { return c.of(e.Summary) != figures.Figure{} })
	})
	heading := []string{"rank", "J/output token", "95 % interval"}
	for _, c := range extra {
		heading = append(heading, c.title)
	}
	rows := [][]string{append(heading, "runs", "id")}
	names := []string{"experiment"}
	for _, e := range entries[:s.shown(len(entries))] {
		value, interval := unknown, ""
		if e.JPerOutputToken.Estimate != nil {
			value, interval = FormatEstimate(*e.JPerOutputToken.Estimate)
		}
		name := e.Experiment.Name
		if ranking.Unequal {
			name += fmt.Sprintf(" (%s tokens in, %s out)", Length(e.InputTokensPerRequest), Length(e.OutputTokensPerRequest))
		}
		remarks := Remarks(e.Summary)
		if remarks != nil {
			name += " (" + strings.Join(remarks, "; ") + ")"
		}
		row := []string{Rank(e.Summary), value, interval}
		for _, c := range extra {
			row = append(row, c.show(c.of(e.Summary)))
		}
		rows = append(rows, append(row, FormatCount(e.Runs), Printable(e.Experiment.ID)))
		names = append(names, name)
	}
	s.named(rows, names)
	s.more(len(entries))
	why := ranking.WhyUnranked()
	if why != "" {
		s.prose("  ", why)
	}
	unmeasured := slices.IndexFunc(entries, func(e Entry) bool { return e.JPerOutputToken.Estimate == nil })
	if unmeasured >= 0 {
		s.prose("  ", "Where energy is unknown, "+entries[unmeasured].JPerOutputToken.Reason+".")
	}
}

// An extraColumn of a ranking is left out if its figure applies to none of the entries.
type extraColumn struct {
	title string
	of    func(aggregate.Summary) figures.Figure
	show  func(figures.Figure) string
}

func rankingExtras(entries []Entry) []extraColumn {
	type summary = aggregate.Summary
	percentile := SLOPercentile(entries)
	return []extraColumn{
		{"at the wall", func(m summary) figures.Figure { return m.WallJPerOutputToken }, withInterval},
		{"mean W", func(m summary) figures.Figure { return m.MeanW }, plainFigure},
		{"tokens/s", func(m summary) figures.Figure { return m.OutputTokensPerSecond }, plainFigure},
		{percentile + " TTFT ms", func(m summary) figures.Figure { return m.SLOTTFTMS }, plainFigure},
		{percentile + " TPOT ms", func(m summary) figures.Figure { return m.SLOTPOTMS }, plainFigure},
		{"goodput/s", func(m summary) figures.Figure { return m.GoodputPerSecond }, plainFigure},
	}
}

// SLOPercentile names that at which the entries' SLO is judged, as in p99, or is "SLO" if they differ in it.
func SLOPercentile(entries []Entry) string {
	bound := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.SLOPercentile == 0 })
	names, _ := occurrences(bound, func(e Entry) string { return fmt.Sprintf("p%.6g", e.SLOPercentile) })
	if len(names) != 1 {
		return "SLO"
	}
	return names[0]
}

func withInterval(f figures.Figure) string {
	if f.Estimate == nil {
		return unknown
	}
	value, interval := FormatEstimate(*f.Estimate)
	return value + " (" + interval + ")"
}

// Summaries has a summary for each kind of hardware on which an experiment has complete runs.
func Summaries(e aggregate.Experiment) []aggregate.Summary {
	if e.ByHardware == nil && e.Summary.Runs > 0 {
		return []aggregate.Summary{e.Summary}
	}
	return e.ByHardware
}

// Rank writes a rank, after a ~ if the runs do not tell it from its neighbour's.
func Rank(m aggregate.Summary) string {
	switch {
	case m.Rank == nil:
		return "-"
	case m.RankResolved:
		return strconv.Itoa(*m.Rank)
	}
	return "~" + strconv.Itoa(*m.Rank)
}

// RankDoubt explains a rank's ~, or is empty if it has none.
func RankDoubt(m aggregate.Summary) string {
	switch {
	case m.Rank == nil || m.RankResolved:
		return ""
	case m.Runs == 1:
		return "A rank from one run may be chance, even if the intervals are apart: they leave out the spread between runs. More cycles would show it."
	}
	return "The runs do not tell it from its neighbour; more cycles may, or more equal lengths."
}

// Remarks says how an experiment fell short, or else of the few requests that failed.
func Remarks(m aggregate.Summary) (remarks []string) {
	for _, s := range m.Shortfalls {
		remarks = append(remarks, s.Message)
	}
	if remarks == nil && m.FailedRequests > 0 {
		remarks = append(remarks, requests(m.FailedRequests)+" failed")
	}
	return remarks
}

func plainFigure(f figures.Figure) string {
	if f.Estimate == nil {
		return unknown
	}
	return FormatNumber(f.Estimate.Value)
}

func (s *screen) standing(study *aggregate.Study) {
	s.line(s.paint(bold, Printable(study.Title()+": "+Standing(study))))
}

// Standing counts a study's runs by how they stand.
func Standing(study *aggregate.Study) string {
	counts := map[string]int{}
	kinds := []string{}
	for _, run := range study.Runs {
		phase, _ := splitState(run)
		kind := cmp.Or(phase, string(run.Status))
		counts[kind]++
		if counts[kind] == 1 && run.Status != journal.Complete {
			kinds = append(kinds, kind)
		}
	}
	parts := []string{fmt.Sprintf("%s of %s complete", FormatCount(counts[string(journal.Complete)]), Counted(len(study.Runs), "run"))}
	for _, kind := range kinds {
		parts = append(parts, FormatCount(counts[kind])+" "+kind)
	}
	line := strings.Join(parts, ", ")
	if len(study.Skipped) > 0 {
		line += "; " + Counted(len(study.Skipped), "cell") + " skipped"
	}
	return line
}

// splitState takes apart a pending run's state, which study.json stores as PHASE or PHASE: DETAIL.
func splitState(run aggregate.StudyRun) (phase, detail string) {
	phase, detail, _ = strings.Cut(run.State, ":")
	return phase, detail
}

// failures gives each experiment's first failure, and what the scheduler says of others.
func (s *screen) failures(study *aggregate.Study) {
	names := map[string]string{}
	seen := map[string]bool{}
	for _, e := range study.Experiments {
		names[e.ID] = e.Name
	}
	var lines, pointers []string
	for i, run := range study.Runs {
		key := run.Experiment
		what := "failed: " + run.Error
		if run.Status != journal.Failed {
			_, detail := splitState(run)
			if detail == "" {
				continue
			}
			key = run.State
			what = "is " + run.State
		}
		if !seen[key] {
			seen[key] = true
			lines = append(lines, fmt.Sprintf("Run %d (%s) %s", i+1, names[run.Experiment], what))
			pointers = append(pointers, WhereItFailed(study.Dir, run))
		}
	}
	if len(lines) > 0 {
		s.line("")
	}
	for i, l := range lines[:s.shown(len(lines))] {
		s.prose("  - ", l)
		if pointers[i] != "" {
			s.line("    " + Printable(pointers[i])) // unwrapped, so that it can be copied
		}
	}
	s.more(len(lines))
}

// WhereItFailed gives the command that shows a run of the study in dir, with any log of its
// engine's. It is empty for a run that has no folder.
func WhereItFailed(dir string, run aggregate.StudyRun) string {
	if run.Dir == nil {
		return ""
	}
	return "Details and any log: wattmark report " + runner.Quote(filepath.Join(dir, *run.Dir))
}
