package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// TuningPlan writes what a search would do, for a person to read.
func TuningPlan(w io.Writer, t *aggregate.Tuning, style Style) error {
	s := &screen{style: style}
	s.line(s.paint(bold, fmt.Sprintf("A search of %s, in at most %s", Counted(t.Settings, "setting"), Counted(t.MaxRuns, "run"))))
	s.prose("  ", fmt.Sprintf("Those include %d fresh runs of the winner, and %[1]d of the starting point. Expect about %s, in %s (modelled). The whole study has %s.",
		t.Repeats, Counted(t.ForecastRuns, "run"), Span(t.ForecastS), Counted(t.Settings*t.Repeats, "run")))
	s.prose("  Start: ", t.Start.Name)
	s.sloOf(t)
	s.notes(t.Warnings)
	return s.writeTo(w)
}

func (s *screen) sloOf(t *aggregate.Tuning) {
	if t.SLO != nil {
		s.prose("  SLO: ", fmt.Sprintf("%s, at p%.6g", latencies(t.SLO.TTFTMS, t.SLO.TPOTMS), 100*t.SLO.Percentile))
	}
	limits := ScoreLimits(t.AtLeast, t.AtMost)
	if limits != "" {
		s.prose("  Quality: ", limits)
	}
}

func latencies(ttft, tpot *float64) string {
	var parts []string
	if ttft != nil {
		parts = append(parts, FormatNumber(*ttft)+" ms to the first token")
	}
	if tpot != nil {
		parts = append(parts, FormatNumber(*tpot)+" ms between tokens")
	}
	return strings.Join(parts, " and ")
}

// Tuning writes what a search came to, for a person to read. file is the winner's.
func Tuning(w io.Writer, t *aggregate.Tuning, file string, style Style) error {
	s := &screen{style: style}
	s.line(s.paint(bold, fmt.Sprintf("Tried %s of %s, in %s", FormatCount(Tried(t.Runs)), Counted(t.Settings, "setting"), Counted(len(t.Runs), "run"))))
	s.sloOf(t)
	s.line("")
	s.recommendation(t)
	if t.Winner != nil {
		s.line("\n" + s.paint(bold, "Its file, which is "+aggregate.WinnerFile+" in the folder below"))
		s.verbatim(file)
	}
	return s.finish(w, t.Warnings, t.Dir)
}

// Recommendation writes what a search came to, to go before the summary of its runs.
func Recommendation(w io.Writer, t *aggregate.Tuning, style Style) error {
	s := &screen{style: style}
	s.recommendation(t)
	s.line("")
	return s.writeTo(w)
}

// Tried counts the settings among a search's runs.
func Tried(runs []aggregate.StudyRun) int {
	tried, _ := occurrences(runs, func(run aggregate.StudyRun) string { return run.Experiment })
	return len(tried)
}

// HowItDid gives a winner's worst latencies, or is empty without an SLO.
func HowItDid(c *aggregate.Choice) string {
	observed := latencies(c.TTFTMS, c.TPOTMS)
	switch {
	case observed == "":
		return ""
	case c.RunsOverSLO > 0:
		return fmt.Sprintf("It keeps the SLO on average, with little margin: %s narrowly missed it. Its %d fresh runs had at worst %s.", Counted(c.RunsOverSLO, "run"), c.Runs, observed)
	}
	return fmt.Sprintf("It met the SLO in each of its %d fresh runs, with at worst %s.", c.Runs, observed)
}

func (s *screen) recommendation(t *aggregate.Tuning) {
	if t.Winner == nil {
		s.prose("No recommendation: ", t.Saving.Reason+".")
		return
	}
	s.line(s.paint(bold, wrap("Best: ", t.Winner.Name, s.style.Width)))
	s.headline(t.Winner.JPerOutputToken, "J per output token", "Joules per output token are", t.Basis)
	how := HowItDid(t.Winner)
	if how != "" {
		s.prose("  ", how)
	}
	if len(t.Winner.Scores) > 0 {
		s.scores(t.Winner.Scores, "")
	}
	s.line("")
	e := t.Saving.Estimate
	switch {
	case t.Winner.Experiment == t.Start.Experiment && len(t.AtLeast)+len(t.AtMost) > 0:
		s.prose("  ", "That is the starting point: nothing tried did better within the limits.")
	case t.Winner.Experiment == t.Start.Experiment:
		s.prose("  ", "That is the starting point: nothing tried did better.")
	case e == nil:
		s.prose("  ", "The saving is unknown: "+t.Saving.Reason+".")
	default:
		percent, interval, doubt := Saving(*e)
		s.prose("  ", fmt.Sprintf("It saves %s %% (%s) against the starting point, %s, at %s J.%s", percent, interval, t.Start.Name, plainFigure(t.Start.JPerOutputToken), doubt))
	}
}

// Saving words a fraction in percent. doubt is empty, or a sentence that begins with a space.
func Saving(e energy.Estimate) (percent, interval, doubt string) {
	if e.Low <= 0 && e.High >= 0 {
		doubt = " The runs do not tell the two apart; more cycles may."
	}
	percent = fmt.Sprintf("%.1f", 100*e.Value)
	interval = fmt.Sprintf("95 %% interval %.1f to %.1f %%", math.Floor(1000*e.Low)/10, math.Ceil(1000*e.High)/10)
	return percent, interval, doubt
}
