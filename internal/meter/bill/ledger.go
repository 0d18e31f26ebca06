package bill

import (
	"cmp"
	"slices"
	"sort"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// peakOverMean bounds the power in any part of a stretch, as a multiple of its mean. A card's limit
// is up to some 12 times its idle power.
const peakOverMean = 15

// A Stretch is what one meter saw in one span.
type Stretch struct {
	Span
	// TotalJ is the sum of the entries' energy, and null if the meter has none for the span.
	TotalJ  figures.Figure
	Entries []Entry
	Rates   journal.Rates // that the meter was given
	// SharersListed says that the untold entries are all who have a part in the shared energy.
	SharersListed bool
}

// An Entry is one account's part of a stretch.
type Entry struct {
	result.Account
	Counts
	// Seconds is its part of its replica's time.
	Seconds float64
	TotalJ  figures.Figure
}

// Counts is work done. Requests is NaN if they are not counted.
type Counts struct {
	Requests, InputTokens, OutputTokens float64
	// UnmeteredOutput is those of the output tokens that were made while no energy was counted.
	UnmeteredOutput float64
}

// Plus adds two counts.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.Requests + o.Requests, c.InputTokens + o.InputTokens, c.OutputTokens + o.OutputTokens, c.UnmeteredOutput + o.UnmeteredOutput}
}

// Times is a share of the counts.
func (c Counts) Times(k float64) Counts {
	return Counts{c.Requests * k, c.InputTokens * k, c.OutputTokens * k, c.UnmeteredOutput * k}
}

// A balance is what an account, or a row, has come to.
type balance struct {
	counts  Counts
	amount  amount
	idleJ   energy.Estimate
	metered bool // some energy was booked, if only 0
	// mayHoldJ is the shared energy that it has an unknown part of.
	mayHoldJ float64
	// whyUnknown is a reason for energy that it lacks.
	whyUnknown string
}

func (b balance) plus(o balance) balance {
	return balance{
		counts: b.counts.Plus(o.counts), amount: b.amount.plus(o.amount), idleJ: b.idleJ.Plus(o.idleJ), metered: b.metered || o.metered,
		mayHoldJ: b.mayHoldJ + o.mayHoldJ, whyUnknown: cmp.Or(b.whyUnknown, o.whyUnknown),
	}
}

// A Ledger takes stretches in any order. No two may count the same device at the same time.
type Ledger struct {
	// Warnings go into the bill.
	Warnings notice.List

	query    Query
	span     Span
	total    amount
	accounts map[result.Account]balance
	replicas map[result.Account]*replicaTime
	devices  map[string]*deviceTime
	timeline []Bucket
	basis    sensor.Basis
	scope    []sensor.Kind
	hasPUE   bool
}

// NewLedger needs a query that has both its ends.
func NewLedger(q Query) *Ledger {
	span := Span{q.From, q.To}
	return &Ledger{
		query: q, span: span, basis: sensor.Measured, timeline: bucketsOf(span, q.zone()),
		accounts: map[result.Account]balance{}, replicas: map[result.Account]*replicaTime{}, devices: map[string]*deviceTime{},
	}
}

// Describe says what kind of figures a meter gives.
func (l *Ledger) Describe(basis sensor.Basis, scope []sensor.Kind) {
	l.basis = l.basis.Weaker(basis)
	for _, kind := range scope {
		if !slices.Contains(l.scope, kind) {
			l.scope = append(l.scope, kind)
		}
	}
}

// IsOfWalls reports whether the figures are of whole machines.
func (l *Ledger) IsOfWalls() bool { return slices.Contains(l.scope, sensor.Wall) }

// Add books the part of a stretch that is inside the bill, in proportion to its time.
func (l *Ledger) Add(s Stretch) {
	inside := s.Within(l.span)
	if inside.Seconds() == 0 {
		return
	}
	part := portion{share: inside.Seconds() / s.Seconds(), pricing: l.query.Tariff.pricing(inside, s.Rates)}
	if s.TotalJ.Estimate != nil {
		part.peakJ = peakOverMean * s.TotalJ.Estimate.High
		l.total = l.total.plus(part.of(*s.TotalJ.Estimate))
		l.noteRates(part.pricing, inside)
		l.addToTimeline(s, inside)
	}
	owner, told := l.soleOwner(s)
	sharedJ := joulesOf(s.Entries, result.Shared)
	var doubted []result.Account
	for _, e := range s.Entries {
		b := part.balanceOf(e)
		l.addToReplica(e, b, part.share)
		switch {
		case e.Kind == result.Shared && told:
			e.Account = owner
		case e.Kind == result.Untold && told && s.TotalJ.Estimate != nil:
			b.counts.UnmeteredOutput = e.UnmeteredOutput * part.share
		case e.Kind == result.Untold && !slices.Contains(doubted, l.query.rowOf(e.Account)):
			doubted = append(doubted, l.query.rowOf(e.Account))
			b.mayHoldJ = part.of(energy.Exactly(sharedJ)).joules.High
		}
		l.accounts[e.Account] = l.accounts[e.Account].plus(b)
	}
}

// soleOwner finds an account for shared energy, if all who share it are in one row of this bill.
func (l *Ledger) soleOwner(s Stretch) (owner result.Account, found bool) {
	if !s.SharersListed {
		return owner, false
	}
	for _, e := range s.Entries {
		if e.Kind != result.Untold {
			continue
		}
		if found && l.query.rowOf(e.Account) != l.query.rowOf(owner) {
			return owner, false
		}
		owner, found = e.Account, true
	}
	return owner, found
}

func joulesOf(entries []Entry, kinds ...result.UsageKind) (joules float64) {
	for _, e := range entries {
		if e.TotalJ.Estimate != nil && slices.Contains(kinds, e.Kind) {
			joules += e.TotalJ.Estimate.Value
		}
	}
	return joules
}

// A portion is the part of a stretch that is inside the bill.
type portion struct {
	pricing
	share float64
	peakJ float64 // what the whole stretch would have drawn at its highest power
}

// of cuts down some of the stretch's energy. The interval allows for all of it having been drawn on
// one side of the edge, as far as there was time for that.
func (p portion) of(whole energy.Estimate) amount {
	inside := whole.Times(p.share)
	if p.share < 1 {
		inside.Low = min(inside.Low, max(0, whole.Low-(1-p.share)*p.peakJ))
		inside.High = max(inside.High, min(whole.High, p.share*p.peakJ))
	}
	return p.amountOf(inside)
}

func (p portion) balanceOf(e Entry) balance {
	b := balance{counts: e.Times(p.share), whyUnknown: e.TotalJ.Reason}
	if e.TotalJ.Estimate == nil {
		b.counts.UnmeteredOutput = b.counts.OutputTokens
		return b
	}
	b.metered = true
	b.amount = p.of(*e.TotalJ.Estimate)
	if e.Kind == result.Idle || e.Kind == result.Unused {
		b.idleJ = b.amount.joules
	}
	return b
}

func (l *Ledger) noteRates(p pricing, span Span) {
	l.hasPUE = l.hasPUE || p.pue != nil
	if (p.price.filled || p.carbon.filled) && !l.Warnings.Has(billcode.RatesFilled) {
		l.Warnings.Add(billcode.RatesFilled, "The file of rates lacks some hours, as around %s. The flat rate stands in for them.", l.query.Moment(span.From))
	}
}

func (l *Ledger) addToTimeline(s Stretch, inside Span) {
	idleJ := joulesOf(s.Entries, result.Idle, result.Unused)
	first := sort.Search(len(l.timeline), func(i int) bool { return l.timeline[i].To.After(inside.From) })
	for i := first; i < len(l.timeline) && l.timeline[i].From.Before(inside.To); i++ {
		bucket := &l.timeline[i]
		if bucket.TotalJ == nil {
			bucket.TotalJ = new(0.0)
			bucket.IdleJ = new(0.0)
		}
		share := inside.Within(Span{bucket.From, bucket.To}).Seconds() / s.Seconds()
		*bucket.TotalJ += share * s.TotalJ.Estimate.Value
		*bucket.IdleJ += share * idleJ
	}
}
