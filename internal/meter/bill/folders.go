package bill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// FromFolders bills the periods that are in some folders, at any depth. Like report, it finishes
// one that a killed meter left open.
func FromFolders(ctx context.Context, roots []string, q Query) (*Bill, error) {
	dirs, err := findResults(ctx, roots)
	if err != nil {
		return nil, err
	}
	var warnings notice.List
	found, err := readPeriods(ctx, dirs, q, &warnings)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noPeriods(roots, warnings)
	}
	found = withoutCopies(found, &warnings)
	found = slices.DeleteFunc(found, func(p *period) bool { return p.basis != nil && !q.Wants(*p.basis, p.scope) })
	if len(found) == 0 {
		return nil, errors.New("no period is of the kind that --basis and --scope ask for; leave them out")
	}
	held := spanOf(found)
	q.From = cmp.Or(q.From, held.From)
	q.To = cmp.Or(q.To, held.To)
	billed := slices.DeleteFunc(slices.Clone(found), func(p *period) bool { return p.Within(Span{q.From, q.To}).Seconds() == 0 })
	if len(billed) == 0 {
		return nil, fmt.Errorf("no period lies in the time asked for; those found run from %s to %s", q.Moment(held.From), q.Moment(held.To))
	}
	if err := q.CheckMixture(kindsOf(billed)); err != nil {
		return nil, err
	}
	if err := countOnce(billed, q, &warnings); err != nil {
		return nil, err
	}
	warnOfSilentNodes(found, billed, q, &warnings)
	chargeIdleToSoleModels(billed)

	ledger := NewLedger(q)
	ledger.Warnings = warnings
	book(ledger, billed)
	return ledger.Close("folders")
}

func noPeriods(roots []string, warnings notice.List) error {
	for _, w := range warnings {
		if w.Code == billcode.PeriodsUnreadable {
			return fmt.Errorf("there is no period to bill. %s", w.Message)
		}
	}
	return fmt.Errorf("there is no period in %s; give the folder that wattmark proxy or wattmark watch writes to", notice.SomeOf(roots))
}

// spanOf takes periods in the order of their starts.
func spanOf(periods []*period) Span {
	span := periods[0].Span
	for _, p := range periods {
		span.To = later(span.To, p.To)
	}
	return span
}

// kindsOf names a period for each basis, and for each kind of device.
func kindsOf(periods []*period) (map[sensor.Basis]string, map[sensor.Kind]string) {
	bases := map[sensor.Basis]string{}
	kinds := map[sensor.Kind]string{}
	for _, p := range periods {
		if p.basis != nil {
			bases[*p.basis] = p.dir
		}
		for _, kind := range p.scope {
			kinds[kind] = p.dir
		}
	}
	return bases, kinds
}

func book(ledger *Ledger, periods []*period) {
	hasDevices := map[string]bool{}
	for _, p := range periods {
		ledger.Add(p.Stretch)
		if p.basis != nil {
			ledger.Describe(*p.basis, p.scope)
		}
		for _, d := range p.devices {
			hasDevices[p.host] = true
			ledger.Expect(d.id, d.host)
			if p.TotalJ.Estimate != nil {
				ledger.Cover(d.id, Span{d.from, p.To}, 1)
			}
		}
	}
	for _, p := range periods {
		if !hasDevices[p.host] { // its meter never had a sensor
			ledger.Expect(p.host, p.host)
		}
	}
}

// warnOfSilentNodes names the hosts that were metered shortly before the bill, and not in it. They
// are not in the coverage, as they may have been retired.
func warnOfSilentNodes(found, billed []*period, q Query, warnings *notice.List) {
	before := Span{q.From.Add(-max(q.To.Sub(q.From), 24*time.Hour)), q.From}
	heard := map[string]bool{}
	for _, p := range billed {
		for _, d := range p.devices {
			heard[d.id] = true
		}
	}
	silent := map[string]bool{}
	for _, p := range found {
		for _, d := range p.devices {
			if !heard[d.id] && p.Within(before).Seconds() > 0 {
				silent[d.host] = true
			}
		}
	}
	if len(silent) > 0 {
		warnings.Add(billcode.NodesSilent, "Devices of %s were metered before this bill, and not at all in it. If they are still in use, it lacks them.", notice.SomeOf(slices.Sorted(maps.Keys(silent))))
	}
}

// chargeIdleToSoleModels gives a model the idle energy of a meter that served no other in the whole
// bill. A period with no requests may not know what its server holds.
func chargeIdleToSoleModels(periods []*period) {
	models := map[string]map[string]bool{}
	for _, p := range periods {
		for _, e := range p.Entries {
			if e.Model == "" || e.OutputTokens+e.InputTokens == 0 {
				continue
			}
			if models[e.Replica] == nil {
				models[e.Replica] = map[string]bool{}
			}
			models[e.Replica][e.Model] = true
		}
	}
	for _, p := range periods {
		for i, e := range p.Entries {
			if e.Kind == result.Idle && e.Model == "" && len(models[e.Replica]) == 1 {
				p.Entries[i].Model = slices.Collect(maps.Keys(models[e.Replica]))[0]
			}
		}
	}
}
