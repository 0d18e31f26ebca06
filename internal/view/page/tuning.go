package page

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/view/report"
)

// recommend leads the page of a search with its outcome. The first in the ranking would
// mislead: it may rest on a single run.
func (s Study) recommend(a *Article) {
	t := s.Tuning
	a.Cards = nil
	if t.Winner == nil {
		a.Alerts = append(a.Alerts, "No recommendation: "+t.Saving.Reason+".")
		return
	}
	basis := basisOf(t.Scope, t.Basis)
	a.Cards = []card{
		{Name: "Recommended, as " + aggregate.WinnerFile, Words: t.Winner.Name, Under: report.HowItDid(t.Winner)},
		figureCard("Energy per output token, in its fresh runs", t.Winner.JPerOutputToken, "J", basis),
	}
	if t.Winner.Experiment == t.Start.Experiment {
		a.Cards = append(a.Cards, card{Name: "Saving", Words: "none", Under: "It is the starting point."})
		return
	}
	saving := figureCard("Saving against "+t.Start.Name, t.Saving, "%", basis)
	if e := t.Saving.Estimate; e != nil {
		percent, interval, doubt := report.Saving(*e)
		saving.Value = percent
		saving.Under = interval + when(doubt != "", "."+doubt)
	}
	a.Cards = append(a.Cards, saving)
}

// warnings adds those of the search, which qualify its recommendation, to the study's.
func (s Study) warnings() notice.List {
	if s.Tuning == nil {
		return s.Warnings
	}
	all := slices.Clone(s.Warnings)
	all.Merge(s.Tuning.Warnings...)
	return all
}

func (s Study) saySearch(p *paragraph, swept string) {
	t := s.Tuning
	p.say("A search tried %s of %s%s.", report.FormatCount(report.Tried(s.Runs)), report.Counted(len(s.Experiments), "setting"), swept)
	if t.Winner != nil {
		p.say("It recommends %s, at %s in %s that had no part in choosing it; the ranking takes in the search's runs too.",
			t.Winner.Name, quoted(t.Winner.JPerOutputToken, "J per output token"), report.Counted(t.Winner.Runs, "run"))
	} else {
		p.say("It recommends none.")
	}
}
