package report

import (
	"fmt"
	"io"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// Study writes a study for a person to read.
func Study(w io.Writer, study *aggregate.Study, style Style) error {
	s := &screen{style: style}
	if study.Ranked() {
		s.ranking(study)
		s.highestLoad(study)
		return s.finish(w, study.Warnings, study.Dir)
	}
	for _, e := range study.Experiments {
		m := e.Summary
		s.line(s.paint(bold, Printable(fmt.Sprintf("%s: %s of %s runs complete", e.Name, FormatCount(m.Runs), FormatCount(len(study.Runs))))))
		if study.Status == journal.Failed {
			s.line(s.paint(yellow, wrap("Failed: ", study.Error, style.Width)))
		}
		s.headline(m.TotalJ, "J a run", "The energy of a run is", m.Basis)
		if m.TotalJ.Estimate == nil {
			continue
		}
		if each := m.EachTotalJ; each != nil && m.Runs > 1 {
			s.prose("  ", fmt.Sprintf("That is the mean. The runs took from %s to %s J.", FormatNumber(each.Min), FormatNumber(each.Max)))
		}
		s.figures(energyTitle(m.Scope, m.Basis), RepeatFigures(m))
		s.footprint(m.Footprint, false)
	}
	return s.finish(w, study.Warnings, study.Dir)
}

// Brief is a run's energy on one line.
func Brief(r *result.Result) string {
	if r.Window.Seconds == nil {
		return "no energy figure"
	}
	if each := r.Energy.JPerOutputToken.Estimate; each != nil {
		value, _ := FormatEstimate(*each)
		return fmt.Sprintf("%s J per output token (%s) over %s s", value, BasisName(r.Energy.Basis), FormatNumber(*r.Window.Seconds))
	}
	if total := r.Energy.TotalJ.Estimate; total != nil {
		value, _ := FormatEstimate(*total)
		return fmt.Sprintf("%s J (%s) in %s s", value, BasisName(r.Energy.Basis), FormatNumber(*r.Window.Seconds))
	}
	return "no energy figure"
}
