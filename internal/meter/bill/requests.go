package bill

import (
	"cmp"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file gives rows of usage to a period that was stored without them.

const (
	cardsUnnamed  = "a proxy counted several cards for several models, and was not told whose each is; give it --replica"
	requestUnseen = "a sensor gave no new readings while its requests were in flight; make the sensor update more often"
)

func usageOfRequests(run *result.Run) []result.Usage {
	total := run.Result.Energy.TotalJ
	seconds := *cmp.Or(run.Result.Window.Seconds, new(0.0))
	sums := sumRequests(run, seconds)
	usage := sums.usage
	if total.Estimate == nil {
		for i := range usage {
			usage[i].TotalJ = total
		}
		return usage
	}

	// The rest is idle, unless it holds the energy of requests that have none.
	rest := result.Usage{Account: result.Account{Kind: result.Idle}, Seconds: seconds - sums.busySeconds}
	if len(sums.models) == 1 {
		rest.Model = sums.models[0]
	}
	restJ := total.Estimate.Value
	for i := range usage {
		u := &usage[i]
		if u.Kind == result.Untold {
			rest.Account = result.Account{Kind: result.Shared}
			u.TotalJ = figures.Null(sums.whyUntold)
			continue
		}
		restJ -= sums.joules[i]
		u.TotalJ = partOf(*total.Estimate, sums.joules[i])
	}
	rest.TotalJ = partOf(*total.Estimate, max(0, restJ))
	return append(usage, rest)
}

func partOf(total energy.Estimate, joules float64) figures.Figure {
	if total.Value <= 0 {
		return figures.Known(energy.Exactly(0))
	}
	return figures.Known(total.Times(joules / total.Value))
}

// requestSums is a period's requests by model and tenant.
type requestSums struct {
	usage       []result.Usage
	joules      []float64 // of each row
	models      []string  // that answered
	busySeconds float64
	whyUntold   string
}

func sumRequests(run *result.Run, seconds float64) (sums requestSums) {
	if run.Log == nil {
		return sums
	}
	for _, r := range run.Log.Requests.All() {
		if r.OK() && r.Model != "" && !slices.Contains(sums.models, r.Model) {
			sums.models = append(sums.models, r.Model)
		}
	}
	cards := slices.DeleteFunc(slices.Clone(run.Result.Energy.Devices), func(d figures.Device) bool { return d.Kind != sensor.GPU })
	mixed := len(sums.models) > 1 && len(cards) > 1
	sums.whyUntold = requestUnseen
	if mixed {
		sums.whyUntold = cardsUnnamed
	}

	places := map[result.Account]int{}
	busyUntil := 0.0
	for i, r := range run.Log.Requests.All() {
		account := result.Account{Kind: result.Work, Model: r.Model, Tenant: r.Tenant}
		if mixed || i >= len(run.Charges) || math.IsNaN(run.Charges[i].TotalJ) {
			account.Kind = result.Untold
		}
		at, known := places[account]
		if !known {
			at = len(sums.usage)
			places[account] = at
			sums.usage = append(sums.usage, result.Usage{Account: account})
			sums.joules = append(sums.joules, 0)
		}
		u := &sums.usage[at]
		if account.Kind == result.Work {
			sums.joules[at] += run.Charges[i].TotalJ
		}

		end := seconds
		if r.End != nil {
			end = min(end, (*r.End - run.Origin).Seconds())
		}
		newlyBusy := max(0, end-max(busyUntil, (r.Start-run.Origin).Seconds()))
		busyUntil = max(busyUntil, end)
		u.Seconds += newlyBusy
		sums.busySeconds += newlyBusy

		if result.Continues(run.Log, r) {
			continue
		}
		u.Requests++
		if r.OK() {
			u.InputTokens += *cmp.Or(r.InputTokens, new(0))
			u.OutputTokens += *cmp.Or(r.OutputTokens, new(0))
		}
	}
	return sums
}
