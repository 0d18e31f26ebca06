package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/quality"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file shows how good the replies were.

// quality shows a run's scores, if it has any.
func (s *summary) quality() {
	q := s.r.Quality
	if q == nil {
		return
	}
	s.scores(q.Scores, HowScored(q.Rule, q.Questions[result.Accuracy]))
	limits := ScoreLimits(q.AtLeast, q.AtMost)
	if limits != "" {
		s.prose("  Limits: ", limits)
	}
	if q.CommandError != "" {
		s.prose("  unknown: ", q.CommandError)
	}
}

func (s *screen) scores(all map[string]figures.Figure, how string) {
	rows := [][]string{{"Quality", "", "95 % interval"}}
	var lacking []string
	for _, name := range result.ScoreNames(all) {
		if all[name].Estimate == nil {
			lacking = append(lacking, name+" ("+all[name].Reason+")")
			continue
		}
		value, interval := FormatEstimate(*all[name].Estimate)
		rows = append(rows, []string{"  " + Printable(name), value, interval})
	}
	s.table(rows)
	if how != "" {
		s.prose("  ", how)
	}
	for _, line := range lacking {
		s.prose("  unknown: ", line)
	}
}

// HowScored says what an accuracy rests on, or is empty without one.
func HowScored(rule string, questions int) string {
	if rule == "" || questions == 0 {
		return ""
	}
	right := map[string]string{
		quality.Exact:    "has the answer's words and no others",
		quality.Contains: "has the answer's words anywhere",
		quality.Number:   "has the answer's last number as its own last",
	}
	return fmt.Sprintf("Accuracy is over %s; a reply is right if it %s.", Counted(questions, "question"), right[rule])
}

// ScoreLimits words them, or is empty if there are none.
func ScoreLimits(atLeast, atMost map[string]float64) string {
	var parts []string
	for _, name := range result.ScoreNames(atLeast) {
		parts = append(parts, fmt.Sprintf("%s at least %g", name, atLeast[name]))
	}
	for _, name := range result.ScoreNames(atMost) {
		parts = append(parts, fmt.Sprintf("%s at most %g", name, atMost[name]))
	}
	return strings.Join(parts, ", ")
}

// ScoresIn names those that any of the summaries has.
func ScoresIn(summaries []aggregate.Summary) []string {
	names := map[string]bool{}
	for _, m := range summaries {
		for name := range m.Scores {
			names[name] = true
		}
	}
	return result.ScoreNames(names)
}

// HowAllScored says what the scores of a study's experiments rest on. names has one for each summary.
func HowAllScored(summaries []aggregate.Summary, names []string) (notes []string) {
	note := func(text string) {
		if text != "" && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for i, m := range summaries {
		if m.Scoring == nil {
			continue
		}
		note(HowScored(m.Scoring.Rule, m.Scoring.Questions))
		if m.Scoring.IsReference {
			note("Agreement is the share of replies that are the same as those of " + names[i] + ", in its first run.")
		}
	}
	return notes
}

// ScoreNotes is HowAllScored, and why any score is unknown.
func ScoreNotes(summaries []aggregate.Summary, names []string) []string {
	notes := HowAllScored(summaries, names)
	for _, score := range ScoresIn(summaries) {
		at := slices.IndexFunc(summaries, func(m aggregate.Summary) bool { return m.Score(score).Estimate == nil })
		if at >= 0 {
			notes = append(notes, fmt.Sprintf("Where %s is unknown, %s.", score, summaries[at].Score(score).Reason))
		}
	}
	return notes
}

// qualityTables has one for each kind of hardware.
func (s *screen) qualityTables(study *aggregate.Study) {
	var entries []Entry
	for _, ranking := range Rankings(study) {
		entries = append(entries, ranking.Entries...)
	}
	kinds, _ := occurrences(entries, Entry.Kind)
	for _, kind := range kinds {
		title := "Quality, with 95 % intervals"
		if len(kinds) > 1 {
			title += ", on " + kind
		}
		s.qualityTable(title, slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Kind() != kind }))
	}
}

// qualityTable sets the experiments' scores beside their energy. That is for a request, since
// the same questions are the same work however long the replies.
func (s *screen) qualityTable(title string, entries []Entry) {
	var summaries []aggregate.Summary
	var names []string
	for _, e := range entries {
		summaries = append(summaries, e.Summary)
		names = append(names, e.Experiment.Name)
	}
	scores := ScoresIn(summaries)
	if len(scores) == 0 {
		return
	}
	s.line("\n" + s.paint(bold, Printable(title)))
	rows := [][]string{{"J/request"}}
	for _, name := range scores {
		rows[0] = append(rows[0], Printable(strings.Replace(name, result.JPerCorrectAnswer, "J/correct answer", 1)))
	}
	shown := s.shown(len(entries))
	for _, m := range summaries[:shown] {
		row := []string{plainFigure(m.JPerRequest)}
		for _, name := range scores {
			row = append(row, scoreCell(m.Score(name)))
		}
		rows = append(rows, row)
	}
	s.named(rows, append([]string{"experiment"}, names[:shown]...))
	s.more(len(entries))
	for _, note := range ScoreNotes(summaries, names) {
		s.prose("  ", note)
	}
}

func scoreCell(f figures.Figure) string {
	if f.Estimate != nil && f.Estimate.Low == f.Estimate.High {
		return plainFigure(f)
	}
	return withInterval(f)
}
