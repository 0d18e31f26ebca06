package prom

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file joins dcgm-exporter's cards to the engines' tokens, by pod.

const (
	whyShared  = "several pods or models had the same card at once; give each its own card or MIG slice, or bill by something that they have in common"
	whyUnsure  = "a card changed hands while Prometheus did not scrape it; bill by something that its pods have in common"
	whyNoCards = "no card has the label of its pod; give dcgm-exporter DCGM_EXPORTER_KUBERNETES=true, or run wattmark watch"
)

// A join is a cluster's series, while they are booked.
type join struct {
	grid    grid
	ledger  *bill.Ledger
	engines map[pod][]*engine
	// labelled says that the exporter names pods, so that a card with none is unused.
	labelled bool
	hasCards map[pod]bool
}

func (c *Client) bookCards(ctx context.Context, ledger *bill.Ledger, q bill.Query) error {
	g := newGrid(q, 3000, 5*time.Minute)
	found, err := c.counters(ctx, g, cardEnergy, engineOutput, engineInput, engineRequests)
	if err != nil {
		return err
	}
	return joinCards(ledger, q, g, found[0], enginesOf(g, found[1], found[2], found[3]))
}

func joinCards(ledger *bill.Ledger, q bill.Query, g grid, counters []*series, engines []*engine) error {
	j := join{grid: g, ledger: ledger, engines: map[pod][]*engine{}, hasCards: map[pod]bool{}}
	cards := map[string][]*series{}
	for _, s := range counters {
		if cardID(s) != "" && q.Wants(cardBasis(s), nil) {
			cards[cardID(s)] = append(cards[cardID(s)], s)
			j.labelled = j.labelled || podOf(s) != pod{}
		}
	}
	maps.DeleteFunc(cards, func(_ string, all []*series) bool {
		return !slices.ContainsFunc(all, func(s *series) bool { return g.touches(s.points) })
	})
	if len(cards) == 0 {
		return errNoSeries
	}
	for _, e := range engines {
		j.engines[e.pod] = append(j.engines[e.pod], e)
	}
	bases := map[sensor.Basis]string{}
	for _, id := range slices.Sorted(maps.Keys(cards)) {
		latest := cards[id][len(cards[id])-1]
		bases[cardBasis(latest)] = latest.labels["UUID"]
		ledger.Describe(cardBasis(latest), []sensor.Kind{sensor.GPU})
		ledger.Expect(id, hostOf(latest))
		for _, d := range drawsOf(g, cards[id]) {
			j.bookDraw(id, d)
		}
	}
	for _, e := range engines {
		j.bookTokens(e)
	}
	j.warnOfOtherPods()
	return q.CheckMixture(bases, nil)
}

func (j *join) bookDraw(card string, d draw) {
	span := j.grid.span(d.from, d.to)
	if span.Within(j.grid.bill).Seconds() == 0 {
		return
	}
	total := j.grid.estimate(d.joules, span)
	j.ledger.Add(bill.Stretch{Span: span, TotalJ: figures.Known(total), Entries: j.entriesOf(d, total, d.share*span.Seconds()), SharersListed: true})
	j.ledger.Cover(card, span, d.share)
}

// A user is one model, or one pod with no engine, on a card.
type user struct {
	holder
	entry bill.Entry
}

func (j *join) entriesOf(d draw, total energy.Estimate, seconds float64) (entries []bill.Entry) {
	users := j.usersOf(d, seconds)
	whole := bill.Entry{Account: result.Account{Kind: result.Shared}, TotalJ: figures.Known(total)}
	switch {
	case len(users) == 0 && j.labelled:
		whole.Kind = result.Unused
		return []bill.Entry{whole}
	case len(users) == 0:
		return []bill.Entry{whole}
	case d.unsure || sharesASlice(users):
		why := whyShared
		if d.unsure {
			why = whyUnsure
		}
		for _, u := range users {
			u.entry.Kind = result.Untold
			u.entry.TotalJ = figures.Null(why)
			entries = append(entries, u.entry)
		}
		return append(entries, whole)
	case !slices.ContainsFunc(users, func(u user) bool { return u.entry.Account != users[0].entry.Account }):
		users[0].entry.TotalJ = whole.TotalJ
		return []bill.Entry{users[0].entry}
	}
	j.ledger.Warnings.AddOnce(billcode.SlicesBySize, "Pods on MIG slices share their card's energy by the slices' sizes. That is modelled, and their intervals reach from none of the card to all.")
	sizes := 0
	for _, u := range users {
		sizes += u.size
	}
	for _, u := range users {
		u.entry.TotalJ = figures.Known(energy.Estimate{Value: total.Value * float64(u.size) / float64(sizes), High: total.High})
		entries = append(entries, u.entry)
	}
	return entries
}

func (j *join) usersOf(d draw, seconds float64) (users []user) {
	for _, h := range d.holders {
		if h.pod == (pod{}) {
			continue
		}
		j.hasCards[h.pod] = true
		engines := enginesAt(j.engines[h.pod], d.to)
		if len(engines) == 0 { // nothing says when it was idle
			users = append(users, user{h, bill.Entry{Account: result.Account{Kind: result.Work, Namespace: h.namespace, Replica: h.name}}})
		}
		for _, e := range engines {
			entry := bill.Entry{Account: e.account(), Seconds: seconds}
			if !e.worked(d.from, d.to) {
				entry.Kind = result.Idle
			}
			users = append(users, user{h, entry})
		}
	}
	return users
}

func sharesASlice(users []user) bool {
	for i, u := range users {
		if slices.ContainsFunc(users[:i], func(other user) bool { return other.slice == u.slice }) {
			return true
		}
	}
	return false
}

func (e *engine) account() result.Account {
	return result.Account{Kind: result.Work, Model: e.model, Namespace: e.namespace, Replica: e.name}
}

func (j *join) bookTokens(e *engine) {
	// The energy is booked with the cards.
	entry := bill.Entry{Account: e.account(), TotalJ: figures.Known(energy.Exactly(0))}
	if !j.hasCards[e.pod] {
		entry.TotalJ = figures.Null(whyNoCards)
	}
	counted := false
	for step := e.first; step <= e.last; step++ {
		span := j.grid.span(step-1, step)
		entry.Counts = bill.Counts{Requests: e.gain(requests, step), InputTokens: e.gain(inputTokens, step), OutputTokens: e.gain(outputTokens, step)}
		if entry.Counts == (bill.Counts{}) || span.Within(j.grid.bill).Seconds() == 0 {
			continue
		}
		if e.gains[requests] == nil {
			entry.Requests = math.NaN()
		}
		j.ledger.Add(bill.Stretch{Span: span, Entries: []bill.Entry{entry}})
		counted = true
	}
	if counted && !j.hasCards[e.pod] {
		j.ledger.Warnings.AddOnce(billcode.EnginesWithoutCards, "The tokens of some engines, such as %s, have no energy: %s.", e.name, whyNoCards)
	}
}

func (j *join) warnOfOtherPods() {
	var others []string
	for p := range j.hasCards {
		if len(j.engines[p]) == 0 {
			others = append(others, p.namespace+"/"+p.name)
		}
	}
	if len(others) > 0 {
		slices.Sort(others)
		j.ledger.Warnings.Add(billcode.PodsWithoutEngine, "Some pods had cards and no token counters, so their energy has no model: %s.", notice.SomeOf(others))
	}
}
