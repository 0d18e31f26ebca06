package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// StudyPlan writes what a study would run, for a person to read.
func StudyPlan(w io.Writer, p *aggregate.StudyPlan, style Style) error {
	s := &screen{style: style}
	s.line(s.paint(bold, Printable(fmt.Sprintf("%s: %s × %s = %s, in %s order",
		cmp.Or(p.Name, "Study"), Counted(len(p.Experiments), "experiment"), Counted(p.Cycles, "cycle"), Counted(len(p.Runs), "run"), p.Order))))
	engines, counts := occurrences(p.Experiments, func(e aggregate.PlannedExperiment) string { return e.Engine })
	for i, name := range engines {
		engines[i] = name + " " + FormatCount(counts[name])
	}
	s.prose("  ", fmt.Sprintf("By engine: %s. Cells skipped: %s. Merged as equivalent: %s.", strings.Join(engines, ", "), FormatCount(len(p.Skipped)), FormatCount(p.Merged)))
	limit := "with no limit"
	if p.Time.MostSeconds != nil {
		limit = "and by its timeouts at most " + Span(*p.Time.MostSeconds)
	}
	s.prose("  ", fmt.Sprintf("About %s (%s) one run after another, without downloads: at least %s of waits, %s.", Span(p.Time.Seconds), p.Time.Basis, Span(p.Time.LeastSeconds), limit))

	s.line("")
	rows := [][]string{{"id", "a run"}}
	names := []string{"experiment"}
	for _, e := range p.Experiments[:s.shown(len(p.Experiments))] {
		rows = append(rows, []string{e.ID, Span(e.Seconds)})
		names = append(names, e.Name)
	}
	s.named(rows, names)
	s.more(len(p.Experiments))

	reasons, times := occurrences(p.Skipped, func(cell aggregate.Skipped) string { return cell.Reason })
	if len(reasons) > 0 {
		s.line("\n" + s.paint(bold, "Skipped"))
	}
	for _, reason := range reasons[:s.shown(len(reasons))] {
		s.prose("  - ", Counted(times[reason], "cell")+": "+reason)
	}
	s.more(len(reasons))
	if p.Job != "" {
		s.line("\n" + s.paint(bold, "Sent to the cluster"))
		s.verbatim(p.Job)
	}
	s.notes(p.Warnings)
	return s.writeTo(w)
}
