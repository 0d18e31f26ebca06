package study

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats"
)

// summarize fills in the experiments' summaries, their ranks and the warnings.
func (r runSet) summarize() {
	complete := r.complete()
	// The rates that were given last price the whole study.
	var rates journal.Rates
	var newest time.Time
	for _, res := range r.results {
		if res != nil && res.Footprint.Rates != (journal.Rates{}) && !valueOf(res.Window.Start).Before(newest) {
			rates = res.Footprint.Rates
			newest = valueOf(res.Window.Start)
		}
	}
	failed := r.withStatus(journal.Failed)
	limitSwept := sweepsPowerLimit(r.Experiments)
	var pools [][]*result.Result
	var contenders []contender
	enter := func(s *aggregate.Summary, id string, runs []*result.Result) {
		work := LengthsOf(runs)
		*s = pool(runs, rates)
		s.HardwareKind = hardware(runs[0], false, !limitSwept)
		s.Shortfalls = Shortfalls(slices.Concat(runs, failed[id]))
		s.InputTokensPerRequest = work.input.mean
		s.OutputTokensPerRequest = work.output.mean
		pools = append(pools, runs)
		contenders = append(contenders, contender{s, work})
	}
	for i := range r.Experiments {
		e := &r.Experiments[i]
		kinds := poolsOf(complete[e.ID])
		e.ByHardware = nil
		switch len(kinds) {
		case 0:
			e.Summary = empty(noneComplete)
		case 1:
			enter(&e.Summary, e.ID, kinds[0])
		default:
			e.Summary = empty("its runs had different hardware, weights, engines or prompts, and each kind has its own summary")
			e.Summary.Runs = len(complete[e.ID])
			e.ByHardware = make([]aggregate.Summary, len(kinds))
			for j, runs := range kinds {
				enter(&e.ByHardware[j], e.ID, runs)
				e.ByHardware[j].Hardware += whatSetsApart(runs, kinds)
			}
		}
	}
	unequalWork := rank(contenders)
	withEnergy := slices.DeleteFunc(contenders, func(c contender) bool { return c.JPerOutputToken.Estimate == nil })
	r.warn(pools, len(groupBy(withEnergy, func(c contender) string { return c.HardwareKind })))
	if unequalWork {
		r.Warnings.Merge(notice.Notice{
			Code: runcode.UnequalWork, Message: "The experiments' requests differ in their tokens in or out, so only those of like work are ranked together. " + HowToEqualise,
		})
	}
}

// complete has the complete runs of each experiment, by its id.
func (r runSet) complete() map[string][]*result.Result { return r.withStatus(journal.Complete) }

func (r runSet) withStatus(status journal.Status) map[string][]*result.Result {
	runs := map[string][]*result.Result{}
	for i, res := range r.results {
		if res != nil && res.Status == status {
			runs[r.Runs[i].Experiment] = append(runs[r.Runs[i].Experiment], res)
		}
	}
	return runs
}

// groupBy keeps the order in which the keys first come.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		place, seen := places[key(item)]
		if !seen {
			place, places[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

// hardware describes what a run counted, and how. Figures may be pooled only if it is the
// same, and ranked together only if it is so but for the number of devices, and for a power limit
// that the study sweeps.
func hardware(r *result.Result, counted, withLimit bool) string {
	var devices, kinds []string
	for i, d := range r.Energy.Devices {
		name := fmt.Sprintf("%s (%s)", cmp.Or(d.Name, string(d.Kind)), d.Basis)
		h := r.Setup.Hardware
		if withLimit && i < len(h) && h[i].PowerLimitW != nil {
			name = fmt.Sprintf("%s at %g W (%s)", d.Name, *h[i].PowerLimitW, d.Basis)
		}
		for _, s := range d.Slices {
			if s.Chosen {
				name += " for a slice of " + s.Profile
			}
		}
		devices = append(devices, name)
	}
	slices.Sort(devices)
	for _, same := range groupBy(devices, strings.Clone) {
		if counted && len(same) > 1 {
			same[0] = fmt.Sprint(len(same), " × ", same[0])
		}
		kinds = append(kinds, same[0])
	}
	return strings.Join(kinds, " + ")
}

func empty(reason string) aggregate.Summary {
	none := figures.Null(reason)
	s := aggregate.Summary{Scope: []sensor.Kind{}, Shortfalls: notice.List{}, TotalKWh: none}
	for _, m := range metricsOf(nil) {
		*m.pooled(&s) = none
	}
	s.Footprint = tally.Footprint(s.Energy(), journal.Rates{})
	return s
}

// pool sums up complete runs on the same kind of hardware.
func pool(runs []*result.Result, rates journal.Rates) aggregate.Summary {
	first := runs[0]
	s := aggregate.Summary{Runs: len(runs), Scope: first.Energy.Scope, Basis: first.Energy.Basis, Hardware: hardware(first, true, true), HardwareKind: hardware(first, false, true)}
	oneBaseline := true
	for _, r := range runs {
		s.FailedRequests += r.Requests.Failed
		oneBaseline = oneBaseline && sameBaseline(r, first)
	}
	for _, m := range metricsOf(runs) {
		*m.pooled(&s) = m.mean(runs)
	}
	if s.TotalJ.Estimate != nil {
		if oneBaseline {
			s.IdleW = first.Energy.IdleW
			s.AboveIdleJ = draw.AboveIdle(*s.TotalJ.Estimate, s.IdleW, s.Seconds.Estimate.Value)
		}
		totals := make([]float64, len(runs))
		for i, r := range runs {
			totals[i] = r.Energy.TotalJ.Estimate.Value
		}
		s.EachTotalJ = stats.Summarize(totals)
	}
	s.SLOMet = KeepsSLO(runs)
	describeScores(&s, runs)
	s.SLOPercentile = 100 * valueOf(first.SLO).Percentile
	cached, counted := CachedShare(runs...)
	if counted {
		s.CachedShare = &cached
	}
	s.TotalKWh = tally.KWh(s.TotalJ)
	s.Footprint = tally.Footprint(s.Energy(), rates)
	return s
}
