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

// A Ranking is the entries that are shown in one table, in the order of their ranks.
type Ranking struct {
	Title   string
	Entries []Entry
	// Unequal says that each did work of its own, so that none may be set against another.
	Unequal bool
}

// Kind is the hardware within which an entry may be ranked.
func (e Entry) Kind() string { return cmp.Or(e.HardwareKind, e.RankGroup) }

// Rankings has a ranking for each rank group. Entries that unequal work left alone in their groups
// are listed together, by kind of hardware.
func Rankings(study *aggregate.Study) (rankings []Ranking) {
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
		ranking := Ranking{Title: e.RankGroup}
		if sizes[e.RankGroup] == 1 && e.RankGroup != e.Kind() {
			ranking = Ranking{Title: e.Kind() + ", for unequal work", Unequal: true}
		}
		at, seen := places[ranking.Title]
		if !seen {
			at = len(rankings)
			places[ranking.Title] = at
			rankings = append(rankings, ranking)
		}
		rankings[at].Entries = append(rankings[at].Entries, e)
	}
	place := func(e Entry) int { return *cmp.Or(e.Rank, new(math.MaxInt)) }
	for _, ranking := range rankings {
		slices.SortStableFunc(ranking.Entries, func(a, b Entry) int { return cmp.Compare(place(a), place(b)) })
	}
	return rankings
}

// WhyUnranked is a sentence if the rules leave a whole ranking without ranks, and else empty.
func (l Ranking) WhyUnranked() string {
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
