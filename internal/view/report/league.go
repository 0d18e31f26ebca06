package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// An Entry is an experiment's summary on one kind of hardware.
type Entry struct {
	Experiment *aggregate.Experiment
	aggregate.Summary
}

// A League is the entries that are shown in one table, in the order of their ranks.
type League struct {
	Title   string
	Entries []Entry
	// Unequal says that each did work of its own, so that none may be set against another.
	Unequal bool
}

// Kind is the hardware within which an entry may be ranked.
func (e Entry) Kind() string { return cmp.Or(e.HardwareKind, e.RankGroup) }

// Leagues has one for each rank group. Those that unequal work left alone in theirs share one,
// for each kind of hardware.
func Leagues(study *aggregate.Study) (leagues []League) {
	var entries []Entry
	sizes := map[string]int{}
	for i := range study.Experiments {
		e := &study.Experiments[i]
		for _, m := range Summaries(*e) {
			entries = append(entries, Entry{e, m})
			sizes[m.RankGroup]++
		}
	}
	places := map[string]int{}
	for _, e := range entries {
		league := League{Title: e.RankGroup}
		if sizes[e.RankGroup] == 1 && e.RankGroup != e.Kind() {
			league = League{Title: e.Kind() + ", for unequal work", Unequal: true}
		}
		at, seen := places[league.Title]
		if !seen {
			at = len(leagues)
			places[league.Title] = at
			leagues = append(leagues, league)
		}
		leagues[at].Entries = append(leagues[at].Entries, e)
	}
	place := func(e Entry) int { return *cmp.Or(e.Rank, new(math.MaxInt)) }
	for _, league := range leagues {
		slices.SortStableFunc(league.Entries, func(a, b Entry) int { return cmp.Compare(place(a), place(b)) })
	}
	return leagues
}

// WhyUnranked is a sentence if the rules leave a whole league without ranks, and else empty.
func (l League) WhyUnranked() string {
	if l.Unequal {
		return "These are not ranked, as no two did the same work."
	}
	if slices.ContainsFunc(l.Entries, func(e Entry) bool { return !e.FallsShort() }) {
		return ""
	}
	return "None is ranked, as each falls short. Lower the load, or loosen the limits."
}

// Length words a mean number of tokens.
func Length(tokens *float64) string {
	if tokens == nil {
		return unknown
	}
	return FormatFixed(*tokens, 0)
}
