package prom

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file bills from the series of proxy and watch.

const ownJoules = "wattmark_usage_joules_total"

// The counters of an account, in the order in which they are read.
const (
	joules = iota
	seconds
	requests
	inputTokens
	outputTokens
	usageCounters
)

const whyUntold = "several models or pods share the same cards; the meter's /wattmark/ page says how to tell them apart"

// A meter is one scraped proxy or watch.
type meter struct {
	clock    *series // its metered seconds
	devices  []*series
	usage    [usageCounters][]*series
	host     string
	basis    sensor.Basis
	scope    []sensor.Kind
	accounts map[result.Account]bool // filled when first needed
}

func (c *Client) bookOwn(ctx context.Context, ledger *bill.Ledger, q bill.Query) error {
	// No series is joined to another, so a step need only be as fine as the rates.
	g := newGrid(q, 800, time.Hour)
	found, err := c.counters(ctx, g, ownJoules, "wattmark_usage_seconds_total", "wattmark_usage_requests_total", "wattmark_usage_input_tokens_total",
		"wattmark_usage_output_tokens_total", "wattmark_metered_seconds_total", "wattmark_device_info")
	if err != nil {
		return err
	}
	return bookMeters(ledger, q, g, metersOf(found[:usageCounters], found[usageCounters], found[usageCounters+1]))
}

func bookMeters(ledger *bill.Ledger, q bill.Query, g grid, meters []*meter) error {
	meters = slices.DeleteFunc(meters, func(m *meter) bool {
		return !g.touches(m.clock.points) || len(m.usage[joules]) > 0 && !q.Wants(m.basis, m.scope)
	})
	bases := map[sensor.Basis]string{}
	kinds := map[sensor.Kind]string{}
	for _, m := range meters {
		if len(m.usage[joules]) == 0 {
			continue
		}
		ledger.Describe(m.basis, m.scope)
		bases[m.basis] = m.name()
		for _, kind := range m.scope {
			kinds[kind] = m.name()
		}
	}
	if len(bases) == 0 {
		return errNoSeries
	}
	if err := q.CheckMixture(bases, kinds); err != nil {
		return err
	}
	slices.SortStableFunc(meters, func(a, b *meter) int {
		return cmp.Or(cmp.Compare(a.clock.first(), b.clock.first()), cmp.Compare(a.clock.last(), b.clock.last()))
	})
	claimed := claims{}
	for _, m := range meters {
		if err := m.book(ledger, g, claimed); err != nil {
			return err
		}
	}
	return nil
}

func metersOf(usage [][]*series, clocks, devices []*series) (meters []*meter) {
	byTarget := map[string]*meter{}
	for _, s := range clocks {
		address, _, _ := net.SplitHostPort(s.labels["instance"])
		m := &meter{clock: s, basis: sensor.Measured, host: cmp.Or(s.labels["node"], address, s.labels["instance"])}
		byTarget[s.target()] = m
		meters = append(meters, m)
	}
	for _, s := range devices {
		m := byTarget[s.target("uuid", "name", "kind", "host")]
		if m != nil {
			m.devices = append(m.devices, s)
			m.host = cmp.Or(s.label("host"), m.host)
			m.scope = append(m.scope, sensor.Kind(cmp.Or(s.label("kind"), string(sensor.GPU))))
		}
	}
	for counter, all := range usage {
		for _, s := range all {
			m := byTarget[s.target("kind", "model", "tenant", "replica", "replica_namespace", "basis")]
			if m != nil {
				m.usage[counter] = append(m.usage[counter], s)
				m.basis = m.basis.Weaker(sensor.Basis(cmp.Or(s.label("basis"), string(sensor.Measured))))
			}
		}
	}
	return meters
}

func (m *meter) name() string { return m.clock.labels["job"] + "/" + m.clock.labels["instance"] }

func (m *meter) accountOf(s *series) result.Account {
	named := func(label string) string {
		if s.label(label) == "none" {
			return ""
		}
		return s.label(label)
	}
	return result.Account{
		Kind: result.UsageKind(s.label("kind")), Model: named("model"), Tenant: named("tenant"),
		Namespace: s.label("replica_namespace"), Replica: bill.OnHost(s.label("replica"), m.host),
	}
}

// started is the latest moment at which the meter can have, by its first metered seconds.
func (m *meter) started(g grid) time.Time {
	return g.time(m.clock.first()).Add(-energy.Duration(m.clock.points[0].value))
}

// rises has all that a series of the meter gained.
func (m *meter) rises(g grid, s *series) []rise {
	all := s.rises(m.restarted)
	first := rise{s.first() - 1, s.first(), s.points[0].value}
	if s.first() > m.clock.first() { // it began at 0, since the scrape before
		return append(all, first)
	}
	// It holds all since the meter started, which is known to be of this bill only if that start is.
	if m.started(g).Before(g.bill.From) {
		return all
	}
	first.from = s.first() - max(1, int(math.Ceil(m.clock.points[0].value/g.step.Seconds())))
	return append(all, first)
}

// restarted reports whether a series that has no point between two steps began again: the meter was
// scraped without it, or the meter's own clock began again.
func (m *meter) restarted(from, to int) bool {
	if from == to {
		return false
	}
	points := m.clock.points
	next, _ := slices.BinarySearchFunc(points, from+1, func(p point, step int) int { return cmp.Compare(p.step, step) })
	if next == 0 || next == len(points) {
		return false
	}
	return points[next].step < to || points[next].value < points[next-1].value
}

// A meterStep is what a meter counted in one step.
type meterStep struct {
	seconds  float64
	accounts map[result.Account]*[usageCounters]float64
}

func (m *meter) steps(g grid) []meterStep {
	steps := make([]meterStep, g.steps)
	for _, r := range m.rises(g, m.clock) {
		r.spread(func(step int, amount float64) { steps[step].seconds += amount })
	}
	for counter, all := range m.usage {
		for _, s := range all {
			account := m.accountOf(s)
			for _, r := range m.rises(g, s) {
				r.spread(func(step int, amount float64) { steps[step].add(account, counter, amount) })
			}
		}
	}
	return steps
}

func (s *meterStep) add(account result.Account, counter int, amount float64) {
	if amount == 0 {
		return
	}
	if s.accounts == nil {
		s.accounts = map[result.Account]*[usageCounters]float64{}
	}
	if s.accounts[account] == nil {
		s.accounts[account] = new([usageCounters]float64)
	}
	s.accounts[account][counter] += amount
}

func (m *meter) book(ledger *bill.Ledger, g grid, claimed claims) error {
	var ids []string
	for _, d := range m.devices {
		if g.touches(d.points) {
			ids = append(ids, strings.ToLower(d.label("uuid")))
		}
	}
	if len(ids) == 0 { // it never had a sensor
		ids = []string{m.host}
	}
	for _, id := range ids {
		ledger.Expect(id, m.host)
	}
	var all, disputed float64
	var rival *meter
	for step, counted := range m.steps(g) {
		if counted.seconds == 0 && len(counted.accounts) == 0 {
			continue
		}
		all += counted.seconds
		other := claimed.take(g, ids, step, claim{m, counted.seconds})
		if other != nil && !other.hasAll(counted) {
			disputed += counted.seconds
			rival = other
		}
		span := g.span(step-1, step)
		if other != nil || span.Seconds() == 0 {
			continue
		}
		ledger.Add(counted.stretch(g, span))
		for _, id := range ids {
			ledger.Cover(id, span, counted.seconds/span.Seconds())
		}
	}
	if disputed > max(bill.MostOverlap*all, 2*g.step.Seconds()) { // a handover may blur a step at either end
		return fmt.Errorf("the meters %s and %s counted the same devices at once, for different owners; choose one with --match, such as --match job=NAME", rival.name(), m.name())
	}
	return nil
}

func (s meterStep) stretch(g grid, span bill.Span) bill.Stretch {
	stretch := bill.Stretch{Span: span}
	total := 0.0
	for _, account := range slices.SortedFunc(maps.Keys(s.accounts), bill.CompareAccounts) {
		u := s.accounts[account]
		e := bill.Entry{
			Account: account, Seconds: u[seconds], TotalJ: figures.Known(g.estimate(u[joules], span)),
			Counts: bill.Counts{Requests: u[requests], InputTokens: u[inputTokens], OutputTokens: u[outputTokens]},
		}
		switch {
		case account.Kind == result.Untold:
			e.TotalJ = figures.Null(whyUntold)
		case s.seconds == 0 && u[joules] == 0:
			e.TotalJ = figures.Null("its meter had no readings")
		}
		total += u[joules]
		stretch.Entries = append(stretch.Entries, e)
	}
	if s.seconds > 0 || total > 0 {
		stretch.TotalJ = figures.Known(g.estimate(total, span))
	}
	return stretch
}
