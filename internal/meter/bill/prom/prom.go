// Package prom makes a bill from the counters that Prometheus holds: wattmark's own, or those of
// dcgm-exporter and the engines.
//
// It does not use increase(), which extrapolates, misses a series' first value, and cannot follow a
// card's counter from one pod's series to the next. It asks for real samples, about one for each step.
package prom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/meter/bill"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
)

// The sets of series that a bill can be made from.
const (
	Own  = "wattmark"
	DCGM = "dcgm"
)

// errNoSeries says that Prometheus has none of a set's energy in the bill's time.
var errNoSeries = errors.New("no series")

// Bill uses the set of series named, or with "" the first that there is. The query needs both its ends.
func (c *Client) Bill(ctx context.Context, set string, q bill.Query) (*bill.Bill, error) {
	var wanted []string
	for _, source := range []struct {
		set, counter string
		book         func(context.Context, *bill.Ledger, bill.Query) error
	}{{Own, ownJoules, c.bookOwn}, {DCGM, cardEnergy, c.bookCards}} {
		if set != "" && set != source.set {
			continue
		}
		ledger := bill.NewLedger(q)
		err := source.book(ctx, ledger, q)
		if errors.Is(err, errNoSeries) {
			wanted = append(wanted, source.counter)
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := c.expectListedCards(ctx, ledger, source.set, q); err != nil {
			return nil, err
		}
		ledger.Warnings.Merge(c.warnings...)
		return ledger.Close(source.set)
	}
	return nil, fmt.Errorf("the Prometheus at %s has no energy from %s to %s, in %s; check that time, how long it keeps data, and any --match, --basis or --prometheus-tenant",
		c.shown, q.Moment(q.From), q.Moment(q.To), notice.SomeOf(wanted))
}

// expectListedCards makes the coverage count each card that dcgm-exporter lists, billed or not.
func (c *Client) expectListedCards(ctx context.Context, ledger *bill.Ledger, set string, q bill.Query) error {
	if ledger.IsOfWalls() {
		return nil
	}
	g := newGrid(q, 200, 24*time.Hour)
	listed, err := c.fetch(ctx, g, fmt.Sprintf("count by (UUID, gpu, Hostname, hostname, instance, simulated) (%s)", c.selector(cardEnergy+"|"+cardPower)))
	if err != nil {
		return err
	}
	var unbilled []string
	for _, s := range listed {
		if s.labels["UUID"] == "" || !g.touches(s.points) || !q.Wants(cardBasis(s), nil) {
			continue
		}
		if ledger.Expect(cardID(s), hostOf(s)) {
			unbilled = append(unbilled, s.labels["UUID"])
		}
	}
	if len(unbilled) == 0 {
		return nil
	}
	fix := "Have the exporter collect " + cardEnergy + "."
	if set == Own {
		fix = "To bill from the exporter's own counters, give --series dcgm."
	}
	ledger.Warnings.Add(billcode.CardsNotBilled, "dcgm-exporter lists cards that are not in the bill: %d, such as %s. %s", len(unbilled), unbilled[0], fix)
	return nil
}
