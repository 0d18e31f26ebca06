package tally

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file tells models that take turns on a card, as under Ollama, from those that run on it at once.

// A turn is the time in which a request was surely worked on, and did not wait for its model.
type turn struct {
	energy.Window
	owner string
}

func (t *tally) turnOf(r journal.Request, owner string) turn {
	w := t.atServer(r)
	switch {
	case r.FirstToken != nil:
		w.From = *r.FirstToken
	case r.ModelLoad != nil:
		w.From += *r.ModelLoad
	}
	w.From = min(w.From, w.To)
	return turn{w, owner}
}

// crowded reports, for each turn, whether other owners had much of its time too.
func crowded(turns []turn) []bool {
	const much = 0.1
	contested := contestedTime(turns)
	found := make([]bool, len(turns))
	for i, turn := range turns {
		var shared time.Duration
		first := sort.Search(len(contested), func(i int) bool { return contested[i].To > turn.From })
		for _, w := range contested[first:] {
			if w.From >= turn.To {
				break
			}
			shared += min(w.To, turn.To) - max(w.From, turn.From)
		}
		found[i] = shared.Seconds() > much*turn.Seconds()
	}
	return found
}

// contestedTime lists, in order, the stretches in which several owners had turns.
func contestedTime(turns []turn) (contested []energy.Window) {
	type event struct {
		at     time.Duration
		owner  string
		change int
	}
	var events []event
	for _, turn := range turns {
		events = append(events, event{turn.From, turn.owner, 1}, event{turn.To, turn.owner, -1})
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	open := map[string]int{}
	for i, e := range events {
		if len(open) > 1 && e.at > events[i-1].at {
			contested = append(contested, energy.Window{From: events[i-1].at, To: e.at})
		}
		open[e.owner] += e.change
		if open[e.owner] == 0 {
			delete(open, e.owner)
		}
	}
	return contested
}
