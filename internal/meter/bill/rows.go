package bill

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// mostDoubt is the shared energy that a row may have a part in and keep its figure, as a share of its own.
const mostDoubt = 0.05

// Close makes the bill. If nothing was metered there is none.
func (l *Ledger) Close(source string) (*Bill, error) {
	q := l.query
	slices.Sort(l.scope)
	b := &Bill{
		Format: Format, Source: source, From: q.From.In(q.zone()), To: q.To.In(q.zone()), Timezone: q.zone().String(),
		By: q.By, Idle: cmp.Or(q.Idle, IdleApart), Basis: l.basis, Scope: l.scope,
		MostlyIdle: l.mostlyIdle(), Timeline: l.timeline, Warnings: append(notice.List{}, l.Warnings...),
	}
	b.Coverage, b.Nodes = l.coverage()
	if b.Idle == IdleShared {
		l.shareIdle()
	}
	balances := l.rowBalances(&b.Warnings)
	var all balance
	for _, key := range sortedAccounts(balances) {
		row := balances[key]
		// Rounded here, so that the rows' counts add up to the total's.
		row.counts.Requests = math.Round(row.counts.Requests)
		row.counts.InputTokens = math.Round(row.counts.InputTokens)
		row.counts.OutputTokens = math.Round(row.counts.OutputTokens)
		all = all.plus(row)
		b.Rows = append(b.Rows, l.row(key, row))
	}
	if b.Coverage == 0 {
		return nil, fmt.Errorf("no energy was metered from %s to %s: %s", q.Moment(q.From), q.Moment(q.To), cmp.Or(all.whyUnknown, "the meters have no figure for that time"))
	}
	slices.SortStableFunc(b.Rows, func(x, y Row) int { return cmp.Compare(size(y), size(x)) })
	all.amount = l.total
	b.Sums = l.sums(all)
	warnOfGaps(b)
	return b, nil
}

func size(r Row) float64 { return cmp.Or(r.TotalJ.Estimate, &energy.Estimate{}).Value }

// CompareAccounts gives sums an order, so that the same data always gives the same digits.
func CompareAccounts(a, b result.Account) int {
	return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Replica, b.Replica), cmp.Compare(a.Kind, b.Kind))
}

func sortedAccounts(balances map[result.Account]balance) []result.Account {
	return slices.SortedFunc(maps.Keys(balances), CompareAccounts)
}

// shareIdle gives each model's idle energy to its tenants, by the energy of their requests.
func (l *Ledger) shareIdle() {
	accounts := sortedAccounts(l.accounts)
	tenantJ := map[string]map[string]float64{}
	modelJ := map[string]float64{}
	for _, a := range accounts {
		joules := l.accounts[a].amount.joules.Value
		if a.Kind != result.Work || joules <= 0 {
			continue
		}
		if tenantJ[a.Model] == nil {
			tenantJ[a.Model] = map[string]float64{}
		}
		tenantJ[a.Model][a.Tenant] += joules
		modelJ[a.Model] += joules
	}
	for _, a := range accounts {
		if a.Kind != result.Idle || modelJ[a.Model] == 0 {
			continue
		}
		idle := l.accounts[a]
		delete(l.accounts, a)
		for tenant, joules := range tenantJ[a.Model] {
			share := joules / modelJ[a.Model]
			payer := a
			payer.Kind = result.Work
			payer.Tenant = tenant
			part := balance{amount: idle.amount.times(share), idleJ: idle.idleJ.Times(share), metered: idle.metered, whyUnknown: idle.whyUnknown}
			l.accounts[payer] = l.accounts[payer].plus(part)
		}
	}
}

// rowBalances merges the accounts. A row that may have a large part in shared energy gives its own
// to the shared row, so that those that have a figure still add up.
func (l *Ledger) rowBalances(warnings *notice.List) map[result.Account]balance {
	rows := map[result.Account]balance{}
	whyShared := map[result.Account]string{}
	for _, a := range sortedAccounts(l.accounts) {
		key := l.query.rowOf(a)
		rows[key] = rows[key].plus(l.accounts[a])
		if l.accounts[a].mayHoldJ > 0 {
			whyShared[key] = l.accounts[a].whyUnknown
		}
	}
	shared := result.Account{Kind: result.Shared}
	for _, key := range sortedAccounts(rows) {
		row := rows[key]
		if row.mayHoldJ == 0 {
			continue
		}
		warnings.AddOnce(billcode.EnergyShared, "Some energy has a row of its own, as it is not known whose it is: %s.", whyShared[key])
		if row.mayHoldJ > mostDoubt*row.amount.joules.Value {
			rows[shared] = rows[shared].plus(balance{amount: row.amount, idleJ: row.idleJ, metered: true})
			rows[key] = balance{counts: row.counts, mayHoldJ: row.mayHoldJ, whyUnknown: whyShared[key]}
			continue
		}
		// Priced as its own energy was.
		doubt := row.amount.times(row.mayHoldJ / row.amount.joules.Value)
		row.amount.joules.High += doubt.joules.High
		row.amount.facilityKWh.High += doubt.facilityKWh.High
		row.amount.cost.Low += min(0, doubt.cost.Low)
		row.amount.cost.High += max(0, doubt.cost.High)
		row.amount.co2.High += doubt.co2.High
		rows[key] = row
	}
	for key, row := range rows {
		if key.Kind == result.Shared && row.metered && !warnings.Has(billcode.EnergyShared) {
			warnings.Add(billcode.EnergyShared, "Some energy has a row of its own, as nothing says who drew it. Give each replica its cards with gpus= or pod=, or have the exporter label cards by pod.")
		}
	}
	return rows
}

func (l *Ledger) row(a result.Account, b balance) Row {
	row := Row{Kind: a.Kind, Sums: l.sums(b)}
	worked := b.counts.Requests > 0 || b.counts.OutputTokens > 0 || b.idleJ.Value < b.amount.joules.Value
	switch {
	case !b.metered && b.mayHoldJ > 0:
		row.Kind = result.Untold
	case a.Kind == result.Work && b.metered && !worked:
		row.Kind = result.Idle
	}
	for _, key := range l.query.By {
		switch key {
		case Model:
			row.Model = &a.Model
		case Tenant:
			row.Tenant = &a.Tenant
		case Namespace:
			row.Namespace = &a.Namespace
		case Replica:
			row.Replica = &a.Replica
		}
	}
	return row
}

func (l *Ledger) sums(b balance) Sums {
	s := Sums{InputTokens: int(b.counts.InputTokens), OutputTokens: int(b.counts.OutputTokens)}
	if !math.IsNaN(b.counts.Requests) {
		s.Requests = new(int(b.counts.Requests))
	}
	if !b.metered {
		unknown := figures.Null(b.whyUnknown)
		s.TotalJ = unknown
		s.TotalKWh = unknown
		s.IdleJ = unknown
		s.Footprint = result.Footprint{FacilityKWh: unknown, Cost: unknown, CO2G: unknown, CostPerMillionOutputTokens: unknown, CO2GPerMillionOutputTokens: unknown}
		return s
	}
	s.TotalJ = figures.Known(b.amount.joules)
	s.TotalKWh = s.TotalJ.Per(energy.JoulesPerKWh)
	s.IdleJ = figures.Known(b.idleJ)
	s.Footprint = l.footprint(b.amount, b.counts.OutputTokens-b.counts.UnmeteredOutput)
	return s
}

// footprint takes the output tokens that were made with that energy.
func (l *Ledger) footprint(a amount, outputTokens float64) result.Footprint {
	tariff := l.query.Tariff
	f := result.Footprint{
		Basis:       new(l.basis.Weaker(sensor.Modelled)),
		FacilityKWh: figures.Null("give the facility's power usage effectiveness with --pue"),
		Cost:        l.figureOf(a.cost, tariff.Prices, "price", "--price"),
		CO2G:        l.figureOf(a.co2, tariff.Carbon, "carbon intensity", "--carbon-intensity"),
	}
	f.Rates.PricePerKWh = ratio(f.Cost, a.facilityKWh.Value)
	f.Rates.CO2GPerKWh = ratio(f.CO2G, a.facilityKWh.Value)
	if l.hasPUE {
		f.FacilityKWh = figures.Known(a.facilityKWh)
		f.Rates.PUE = ratio(f.FacilityKWh, a.joules.Value/energy.JoulesPerKWh)
	}
	f.CostPerMillionOutputTokens = perMillion(f.Cost, outputTokens)
	f.CO2GPerMillionOutputTokens = perMillion(f.CO2G, outputTokens)
	return f
}

func (l *Ledger) figureOf(c charge, schedule Schedule, rate, flag string) figures.Figure {
	switch {
	case c.lacking.IsZero():
		return figures.Known(c.Estimate)
	case len(schedule) == 0:
		return figures.Null(fmt.Sprintf("give the %s of a kWh with %s, or by the hour with --rates", rate, flag))
	}
	return figures.Null(fmt.Sprintf("the file of rates has no %s for %s; add the hours that it lacks, or give %s for them", rate, l.query.Moment(c.lacking), flag))
}

func ratio(f figures.Figure, of float64) *float64 {
	if f.Estimate == nil || of == 0 {
		return nil
	}
	return new(tidy(f.Estimate.Value / of))
}

func perMillion(f figures.Figure, outputTokens float64) figures.Figure {
	if outputTokens < 1 {
		return figures.Null("there were no output tokens")
	}
	return f.Per(outputTokens / 1e6)
}

// tidy drops the digits that only a long sum's rounding made.
func tidy(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 9, 64), 64)
	return rounded
}
