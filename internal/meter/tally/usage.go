package tally

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file books the energy and the tokens of passing traffic to their accounts.

// A booking is a part of the window, by account and by request.
type booking struct {
	*tally
	part      energy.Window
	divisions []*division
	rows      map[result.Account]*result.Usage

	// These have an entry for each of the log's requests.
	split    attribution.Split // of all the divisions together
	charges  []result.Charge
	withheld []string // why it has no figure
	// unused is what the devices that serve nothing drew.
	unused result.Charge
}

var errNoneCharged = errors.New("no request has an energy figure")

// readServed reads those records of the replicas' counters that show any work.
func (t *tally) readServed() (served []journal.Served, err error) {
	err = t.log.Served.Each(func(s journal.Served) error {
		if s.Busy || hasGains(s) {
			s.Page = nil
			served = append(served, s)
		}
		return nil
	})
	return served, err
}

func hasGains(s journal.Served) bool {
	return s.Requests+s.InputTokens+s.OutputTokens > 0
}

// book charges a part of the window to the divisions' work.
func (t *tally) book(divisions []*division, part energy.Window) *booking {
	requests := t.log.Requests.Len()
	b := &booking{tally: t, part: part, divisions: divisions, rows: map[result.Account]*result.Usage{}}
	b.split.Shares = make([]attribution.Share, requests)
	b.split.NoPhases = errNoneCharged
	b.charges = make([]result.Charge, requests)
	b.withheld = slices.Repeat([]string{"no replica serves its model" + t.advise("; name one with %s URL,gpus=0,model=NAME", runsetting.Replica)}, requests)
	for _, d := range divisions {
		for _, i := range d.requests {
			b.withheld[i] = ""
		}
	}
	for _, d := range divisions {
		for _, i := range d.requests {
			b.withheld[i] = cmp.Or(b.withheld[i], d.doubt, d.withheld[i])
		}
	}
	for _, d := range divisions {
		if d.overlap(part) > 0 {
			b.bookDivision(d, energy.Window{From: max(d.From, part.From), To: min(d.To, part.To)})
		}
	}
	for i, why := range b.withheld {
		if why != "" {
			b.charges[i] = result.Charge{TotalJ: math.NaN(), AboveIdleJ: math.NaN(), PrefillJ: math.NaN()}
		}
	}
	return b
}

func (b *booking) bookDivision(d *division, w energy.Window) {
	if b.res.Energy.TotalJ.Estimate == nil {
		b.add(d.idleAccount(), d, 0, b.res.Energy.TotalJ)
		return
	}
	whole := b.drawn(d.devices, w)
	if d.work == nil {
		b.leave(d, w, whole)
		return
	}
	split := d.work.Split(w)
	// The split's sum is the whole but for rounding, and for a cell in which the readings fell.
	sum := split.Rest.Value
	for _, s := range split.Shares {
		sum += s.Joules
	}
	worked := sum - split.Rest.Value
	// A part has its share of the whole's doubt, and of the doubt about what was drawn at rest.
	partOf := func(joules, less, more float64) figures.Figure {
		e := energy.Exactly(0)
		if sum > 0 {
			e = whole.Times(joules / sum).Plus(energy.Estimate{Low: -less, High: more})
		}
		e.Low = max(0, e.Low)
		return figures.Known(e)
	}
	restBelow := split.Rest.Value - split.Rest.Low
	restAbove := split.Rest.High - split.Rest.Value
	idleSeconds := w.Seconds()
	for n, s := range split.Shares {
		if s.Seconds <= 0 {
			continue
		}
		share := 0.0
		if worked > 0 {
			share = s.Joules / worked
		}
		b.add(b.payerOf(d, n), d, s.Seconds, partOf(s.Joules, share*restAbove, share*restBelow))
		idleSeconds -= s.Seconds
	}
	b.add(d.idleAccount(), d, max(0, idleSeconds), partOf(split.Rest.Value, restBelow, restAbove))
	b.chargeRequests(d, split)
}

// drawn is some devices' energy in a part of the window, which may have edges that the sensors blur.
func (t *tally) drawn(devices []int, w energy.Window) (sum energy.Estimate) {
	for _, i := range devices {
		r := &t.outcomes[i]
		total := *t.res.Energy.Devices[i].TotalJ.Estimate
		if w == *t.window {
			sum = sum.Plus(total)
			continue
		}
		joules := energy.Drawn([]energy.Trace{r.Trace}, w)
		aboveFloor := max(0, joules-r.Trace.FloorW()*w.Seconds())
		edges := aboveFloor * min(1, energy.BlurOf(r.Period).Seconds()/w.Seconds())
		sum = sum.Plus(total.Times(joules / total.Value)).Plus(energy.Estimate{Low: -edges, High: edges})
	}
	sum.Low = max(0, sum.Low)
	return sum
}

// leave books energy that goes to no work.
func (b *booking) leave(d *division, w energy.Window, drawn energy.Estimate) {
	b.split.Rest = b.split.Rest.Plus(drawn)
	if len(d.replicas) > 0 {
		b.add(d.sharedAccount(), d, w.Seconds(), figures.Known(drawn))
		return
	}
	b.add(d.idleAccount(), d, w.Seconds(), figures.Known(drawn))
	b.unused.TotalJ += drawn.Value
	b.unused.AboveIdleJ += drawn.Value - b.idleW(d.devices)*w.Seconds()
}

// chargeRequests adds a division's split to that of them all.
func (b *booking) chargeRequests(d *division, split attribution.Split) {
	idleW := b.idleW(d.devices)
	for n, i := range d.requests {
		if b.withheld[i] != "" {
			split.Withhold(n)
			continue
		}
		c := charge(split.Shares[n], idleW)
		if split.NoPhases != nil {
			c.PrefillJ = math.NaN()
		}
		b.charges[i].TotalJ += c.TotalJ
		b.charges[i].AboveIdleJ += c.AboveIdleJ
		b.charges[i].PrefillJ += c.PrefillJ
		b.split.Shares[i].Seconds += split.Shares[n].Seconds
	}
	for _, s := range split.Shares[len(d.requests):] {
		split.Rest = split.Rest.Plus(energy.Exactly(s.Joules))
	}
	b.split.Rest = b.split.Rest.Plus(split.Rest)
	if len(d.requests) == 0 {
		return
	}
	isFirst := errors.Is(b.split.NoPhases, errNoneCharged)
	b.split.Prefill = b.split.Prefill.Plus(split.Prefill)
	b.split.Fitted = split.Fitted && (isFirst || b.split.Fitted)
	if isFirst || split.NoPhases != nil {
		b.split.NoPhases = split.NoPhases
	}
}

// payerOf is the account that is charged for one of a division's flights.
func (b *booking) payerOf(d *division, flight int) result.Account {
	if flight >= len(d.requests) {
		return d.servedAccount(d.served[flight-len(d.requests)])
	}
	i := d.requests[flight]
	if b.withheld[i] != "" {
		return d.sharedAccount()
	}
	return d.requestAccount(b.log.Requests.At(i))
}

// row is an account's, which begins with no energy used, or with none known.
func (b *booking) row(account result.Account) *result.Usage {
	if b.rows[account] == nil {
		total := b.res.Energy.TotalJ
		b.rows[account] = &result.Usage{Account: account, Devices: []string{}, TotalJ: total.Times(0)}
	}
	return b.rows[account]
}

func (b *booking) add(account result.Account, d *division, seconds float64, joules figures.Figure) {
	row := b.row(account)
	row.Seconds += seconds
	row.TotalJ = row.TotalJ.Plus(joules)
	for _, i := range d.devices {
		id := b.res.Energy.Devices[i].ID
		if !slices.Contains(row.Devices, id) {
			row.Devices = append(row.Devices, id)
		}
	}
}

// count books the requests and tokens that ended after from, and no later than to.
func (b *booking) count(served []journal.Served, from, to time.Duration) {
	for i, r := range b.log.Requests.All() {
		// One that a kill cut off counts in the period that was open.
		end := *cmp.Or(r.End, new(time.Duration(math.MaxInt64)))
		if end <= from || end > to {
			continue
		}
		row := b.countingRow(b.requestAccountOf(r), b.withheld[i])
		row.Requests++
		if !r.OK() {
			row.Failed++
			continue
		}
		row.InputTokens += *cmp.Or(r.InputTokens, new(0))
		row.OutputTokens += *cmp.Or(r.OutputTokens, new(0))
	}
	for _, s := range served {
		if !hasGains(s) || s.To <= from || s.To > to {
			continue
		}
		row := b.countingRow(b.servedAccountOf(s))
		row.Requests += s.Requests
		row.InputTokens += s.InputTokens
		row.OutputTokens += s.OutputTokens
	}
}

// countingRow is where work is counted, which has no energy if there is a doubt.
func (b *booking) countingRow(account result.Account, doubt string) *result.Usage {
	if doubt == "" {
		return b.row(account)
	}
	account.Kind = result.Untold
	row := b.row(account)
	row.TotalJ = figures.Null(doubt)
	return row
}

// requestAccountOf is that of the last division that served a request.
func (b *booking) requestAccountOf(r journal.Request) result.Account {
	takers := takersOf(b.divisions, r.Model, b.atServer(r))
	if len(takers) == 0 {
		return result.Account{Kind: result.Work, Model: r.Model, Tenant: r.Tenant}
	}
	return takers[len(takers)-1].requestAccount(r)
}

// servedAccountOf is that of the last division that a record's replica was in by then, or else the first.
func (b *booking) servedAccountOf(s journal.Served) (account result.Account, doubt string) {
	var home *division
	for _, d := range b.divisions {
		if len(d.named(s)) > 0 && (home == nil || d.From < s.To) {
			home = d
		}
	}
	if home == nil {
		return result.Account{Model: s.Model, Replica: s.Replica}, "its replica's cards were not yet known"
	}
	return home.servedAccount(s), home.doubt
}

// usage lists the rows in a fixed order.
func (b *booking) usage() (rows []result.Usage) {
	for row := range maps.Values(b.rows) {
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b result.Usage) int {
		return cmp.Or(cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Model, b.Model), cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Tenant, b.Tenant))
	})
	return rows
}

// bookPeriod fills in the usage of a period.
func (t *tally) bookPeriod() (*booking, error) {
	served, err := t.readServed()
	if err != nil {
		return nil, err
	}
	stated := t.log.Window
	if t.window == nil { // it was killed before anything was read
		t.window = &energy.Window{From: stated.From, To: stated.From}
		defer func() { t.window = nil }()
	}
	b := t.book(t.divide(*t.window, served), *t.window)
	b.count(served, stated.From, *cmp.Or(stated.To, new(time.Duration(math.MaxInt64))))
	t.res.Usage = b.usage()
	b.warn()
	return b, nil
}

// ofRequests is the part of a figure that may be divided by the requests: all but what unused devices drew.
func (b *booking) ofRequests(joules figures.Figure, unusedJ float64) figures.Figure {
	for _, d := range b.divisions {
		if d.doubt != "" && len(d.requests) > 0 {
			return figures.Null(d.doubt)
		}
	}
	if joules.Estimate == nil {
		return joules
	}
	return joules.Times(max(0, 1-unusedJ/joules.Estimate.Value))
}

func (b *booking) warn() {
	unseen := 0
	var doubts []string
	for _, d := range b.divisions {
		for _, i := range d.requests {
			if b.unseen(b.atServer(b.log.Requests.At(i)), d.devices) {
				unseen++
			}
		}
	}
	b.warnOfUnseen(unseen)
	for _, row := range b.res.Usage {
		if row.Kind == result.Untold && row.Requests+row.OutputTokens > row.Failed {
			doubts = append(doubts, row.TotalJ.Reason)
		}
	}
	for _, doubt := range distinct(doubts) {
		if doubt != unseenReason {
			b.res.Warnings.Add(runcode.EnergyUntold, "Some work has no energy figure, as %s.", doubt)
		}
	}
}
