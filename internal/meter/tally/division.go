package tally

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file gives each pool its work, and judges whether the energy can be told to be that work's.

// A division is a pool with what ran on it.
type division struct {
	*pool
	requests []int            // by their places in the log
	served   []journal.Served // the busy spans, of replicas whose requests are not seen
	models   []string         // that the requests show to be served
	// doubt says why none of the work has a figure, and withheld why a request has none.
	doubt    string
	withheld map[int]string
	work     *attribution.Work // of the requests, and then the spans; nil if energy is not known
}

// divide covers the window with divisions. A request that no replica serves is in none.
func (t *tally) divide(w energy.Window, served []journal.Served) (divisions []*division) {
	for _, p := range t.pools(w) {
		divisions = append(divisions, &division{pool: p, withheld: map[int]string{}})
	}
	for i, r := range t.log.Requests.All() {
		for _, d := range takersOf(divisions, r.Model, t.atServer(r)) {
			d.requests = append(d.requests, i)
			if r.Model != "" && t.wasWorkedOn(r) && !slices.Contains(d.models, r.Model) {
				d.models = append(d.models, r.Model)
			}
		}
	}
	for _, s := range served {
		for _, d := range divisions {
			if s.Busy && d.overlap(energy.Window(s.Span)) > 0 && len(d.named(s)) > 0 {
				d.served = append(d.served, s)
			}
		}
	}
	if t.res.Energy.TotalJ.Estimate == nil {
		return divisions
	}
	flights, untimed := t.flights()
	for _, d := range divisions {
		divisions = append(divisions, t.judge(d, flights, untimed)...)
	}
	return divisions
}

// takersOf lists the divisions that served a request, of which there are several if replicas changed under it.
func takersOf(divisions []*division, model string, w energy.Window) (takers []*division) {
	for _, served := range []string{model, ""} {
		for _, d := range divisions {
			if d.overlap(w) >= 0 && d.serves(served) {
				takers = append(takers, d)
			}
		}
		if len(takers) > 0 {
			break
		}
	}
	return takers
}

// named lists the replicas that a record of counters is of.
func (p *pool) named(s journal.Served) []journal.Replica {
	return slices.DeleteFunc(slices.Clone(p.replicas), func(r journal.Replica) bool {
		return r.Name != s.Replica || r.Model != s.Model && r.Model != ""
	})
}

// wasWorkedOn is false of a request that the server turned away, as for a model that it lacks.
func (t *tally) wasWorkedOn(r journal.Request) bool {
	const longestRefusal = time.Second
	return r.OK() || r.FirstToken != nil || t.atServer(r).Seconds() > longestRefusal.Seconds()
}

// judge prepares a division's split. It returns a further one for any cards that turn out to be unused.
func (t *tally) judge(d *division, all []attribution.Flight, untimed error) (unused []*division) {
	var flights []attribution.Flight
	for _, i := range d.requests {
		flights = append(flights, all[i])
	}
	for _, s := range d.served {
		flights = append(flights, attribution.Flight{Window: energy.Window(s.Span), First: s.From})
		untimed = errors.New("the requests are not seen")
	}
	var f following
	cards := t.gpusAmong(d.devices)
	if !d.isNamed() && len(cards) > 1 {
		f = t.follow(d.Window, cards, flights)
		f = t.orAsLately(f, d, cards)
	}
	d.doubt = t.doubtOf(d, f, len(cards)-len(f.resting))
	if d.doubt == "" && len(f.resting) > 0 {
		d.devices = slices.DeleteFunc(slices.Clone(d.devices), func(i int) bool { return slices.Contains(f.resting, i) })
		unused = []*division{{pool: &pool{Window: d.Window, devices: f.resting}}}
	}
	t.withhold(d)
	if d.doubt == "" && len(d.replicas) > 0 {
		d.work = attribution.WorkOf(t.drawing(d.Window, d.devices), flights, untimed)
	}
	return unused
}

// orAsLately goes by a server's last requests, where these show nothing of which cards are its own.
func (t *tally) orAsLately(f following, d *division, cards []int) following {
	hasWork := len(d.requests)+len(d.served) > 0
	if f.shown && hasWork {
		return f
	}
	var lately []string
	for _, r := range d.replicas {
		lately = append(lately, r.Lately.Devices...)
	}
	resting := slices.DeleteFunc(slices.Clone(cards), func(i int) bool { return slices.Contains(lately, t.res.Energy.Devices[i].ID) })
	if len(resting) == len(cards) {
		return following{apart: f.shown}
	}
	return following{resting: resting}
}

// doubtOf says why a division's energy cannot be given to its work, which so many of its cards took part in.
func (t *tally) doubtOf(d *division, f following, cards int) string {
	for _, r := range d.replicas {
		if r.Doubt != "" {
			return r.Doubt
		}
	}
	nameCards := t.advise("; name each server's cards with %s URL,gpus=0+1", runsetting.Replica)
	var owners []string
	for _, r := range d.replicas {
		owners = append(owners, r.Namespace+"/"+r.Model)
	}
	sharers := accountOf(result.Shared, d.replicas).Replica
	switch {
	case len(d.replicas) > 0 && len(d.devices) == 0:
		return "none of the devices that are counted serves " + sharers + nameCards
	case len(d.requests) == 0 && len(distinct(owners)) > 1 && strings.Contains(sharers, "+") && d.isNamed():
		return fmt.Sprintf("the replicas %s share a card, and no sensor tells their parts apart; give each its own", sharers)
	case len(d.requests) == 0 && len(distinct(owners)) > 1 && !d.isNamed():
		return fmt.Sprintf("it is not known which cards serve each of %s%s", sharers, nameCards)
	case !d.isNamed() && cards > 1 && len(d.models) > 1:
		return fmt.Sprintf("%d models ran on %d cards, and it is not known which served which%s", len(d.models), cards, nameCards)
	case f.apart:
		return "the cards do not all rise and fall with this server's requests, so some may serve another" + nameCards
	}
	return ""
}

// withhold notes the requests that have no figure, though their division has.
func (t *tally) withhold(d *division) {
	var turns []turn
	var takers []int
	for _, i := range d.requests {
		r := t.log.Requests.At(i)
		if t.unseen(t.atServer(r), d.devices) {
			d.withheld[i] = unseenReason
		}
		if len(d.models) < 2 || !slices.Contains(d.models, r.Model) {
			continue
		}
		owner := r.Model
		if d.isNamed() { // one server's models are one engine's work
			owner = accountOf(result.Work, d.serversOf(r.Model)).Replica
		}
		turns = append(turns, t.turnOf(r, owner))
		takers = append(takers, i)
	}
	fix := t.advise("; if one server runs them all, say so with %s URL,gpus=0", runsetting.Replica)
	if d.isNamed() {
		fix = "; give each replica its own"
	}
	for n, isCrowded := range crowded(turns) {
		if isCrowded {
			d.withheld[takers[n]] = cmp.Or(d.withheld[takers[n]], "another model ran on the same device at the same time, and no sensor tells their parts apart"+fix)
		}
	}
}

const unseenReason = "a sensor gave no new reading for much of its time"
