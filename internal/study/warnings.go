package study

import (
	"fmt"
	"math"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/stats/trend"
)

// warn gives the study's own warnings, and then its runs', each kind once. pools is
// the runs that were averaged together.
func (r runSet) warn(pools [][]*result.Result, rankGroups int) {
	r.Warnings = notice.List{}
	_, change := r.history()
	if change != "" {
		r.Warnings.AddOnce(runcode.MixedSetup, "%s. Such runs are averaged apart, and a difference between experiments may be due to it.", change)
	}
	if rankGroups > 1 || r.mixesHardware() {
		r.Warnings.AddOnce(runcode.MixedHardware, "The runs were not all on the same hardware, read in the same way. Each kind is averaged and ranked apart.")
	}
	if r.Design != nil {
		if change, margin, found := drift(pools); found {
			r.Warnings.AddOnce(runcode.Drift, "Energy drifts with the order of the runs, by %+.1f %% (± %.1f) from the first to the last. Lengthen the gaps or the warm-up, and do not use the sequential order.", 100*change, 100*margin)
		}
		r.Warnings.Merge(r.Design.Notes...)
	}
	for _, runs := range pools {
		differ := func(of func(*result.Result) any) bool {
			return slices.ContainsFunc(runs, func(res *result.Result) bool { return of(res) != of(runs[0]) })
		}
		if len(runs) == 1 && r.Design == nil {
			r.Warnings.AddOnce(runcode.SingleRun, "Only one run is complete, so the intervals leave out the spread between runs.")
		} else if len(runs) == 1 {
			r.Warnings.AddOnce(runcode.SingleRun, "Where an experiment has only one complete run, its intervals leave out the spread between runs.")
		}
		if differ(devices) {
			r.Warnings.AddOnce(runcode.SeveralDevices, "An experiment's runs were on different hosts or cards of one kind, so its spread includes theirs.")
		}
		if differ(software) || commitMoved(runs) {
			r.Warnings.AddOnce(runcode.SetupChanged, "The runner, the driver, wattmark's method, or the model's commit but not its weights changed between an experiment's runs, which are averaged all the same.")
		}
	}
	r.warnOfScoring()
	r.Warnings.Merge(r.ofRuns()...)
}

func (r runSet) mixesHardware() bool {
	for _, runs := range r.complete() {
		if len(groupBy(runs, Hardware)) > 1 {
			return true
		}
	}
	return false
}

// ofRuns gives each kind of the runs' own warnings once, and says how many runs have it.
func (r runSet) ofRuns() (warnings notice.List) {
	type raised struct {
		notice.Notice
		run int
	}
	var all []raised
	runs := 0
	for i, res := range r.results {
		if res == nil || r.Design != nil && r.Runs[i].Status != journal.Complete {
			continue
		}
		runs++
		var kinds notice.List
		kinds.Merge(res.Warnings...)
		for _, w := range kinds {
			if w.Code != runcode.ShortWindow || r.Design != nil { // repeats are the cure for it
				all = append(all, raised{w, i + 1})
			}
		}
	}
	for _, kind := range groupBy(all, func(w raised) string { return string(w.Code) }) {
		first := kind[0]
		which := fmt.Sprintf("%d of %d runs", len(kind), runs)
		if len(kind) == 1 {
			which = fmt.Sprint("Run ", first.run)
		} else if slices.ContainsFunc(kind, func(w raised) bool { return w.Message != first.Message }) {
			which += fmt.Sprint(", such as run ", first.run) // the numbers in it are that run's
		}
		warnings = append(warnings, notice.Notice{Code: first.Code, Message: which + ": " + first.Message})
	}
	return warnings
}

// devices tells apart the hardware that runs were on. Only a measured device is a particular
// piece of it: the id of any other says nothing of its figures.
func devices(r *result.Result) any {
	var ids []string
	for _, d := range r.Energy.Devices {
		if d.Basis == sensor.Measured {
			ids = append(ids, d.ID)
		}
	}
	return fmt.Sprint(r.Setup.Host, ids)
}

func software(r *result.Result) any {
	s := r.Setup
	var drivers []string
	for _, h := range s.Hardware {
		if h.Driver != nil {
			drivers = append(drivers, *h.Driver)
		}
	}
	return fmt.Sprintf("%q %d", append(drivers, s.Runner), r.MethodVersion)
}

func commitMoved(runs []*result.Result) bool {
	commits := map[string]bool{}
	for _, r := range runs {
		commits[r.Setup.ModelCommit] = true
	}
	delete(commits, "")
	return len(commits) > 1
}

// drift fits one slope to the logarithm of energy against the order in which the runs
// took place, with a level for each pool. It gives the change over the whole study, if
// that is clear of its 95 % margin and large enough to matter.
func drift(pools [][]*result.Result) (change, margin float64, found bool) {
	const matters = 0.01
	all := slices.DeleteFunc(slices.Concat(pools...), func(r *result.Result) bool {
		e := r.Energy.JPerOutputToken.Estimate
		return e == nil || e.Value <= 0 || r.Window.Start == nil
	})
	slices.SortStableFunc(all, func(a, b *result.Result) int { return a.Window.Start.Compare(*b.Window.Start) })
	place := map[*result.Result]int{}
	for i, r := range all {
		place[r] = i
	}
	groups := make([][]trend.Point, len(pools))
	for g, runs := range pools {
		for _, r := range runs {
			if i, known := place[r]; known {
				groups[g] = append(groups[g], trend.Point{X: float64(i) / float64(max(len(all)-1, 1)), Y: math.Log(r.Energy.JPerOutputToken.Estimate.Value)})
			}
		}
	}
	slope, margin, ok := trend.CommonSlope(groups)
	return math.Expm1(slope), margin * math.Exp(slope), ok && math.Abs(slope) > max(margin, matters)
}
