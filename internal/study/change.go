package study

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// This file says how a plan differs from the study that it would resume.

func refuseChange(old, now *aggregate.Study) error {
	const shown = 5
	if old.Design == nil {
		return fmt.Errorf("%s holds the repeats of a command, which cannot be resumed", old.Dir)
	}
	if starter(old.Design.Order) != starter(now.Design.Order) {
		return fmt.Errorf("the study in %s was started by wattmark %s; resume it with that", old.Dir, starter(old.Design.Order))
	}
	planned := old.Experiments
	if old.Design.Order == OpenEnded {
		planned = planned[:1]
	}
	changes := changedExperiments(planned, now.Experiments)
	compare := func(what string, before, after any) {
		if before != after {
			changes = append(changes, fmt.Sprintf("%s was %v and is now %v", what, before, after))
		}
	}
	a := old.Design
	b := now.Design
	if len(changes) == 0 && a.Order == spec.Shuffle && b.Order == spec.Shuffle {
		compare("shuffle_seed", a.Seed, b.Seed)
	}
	if len(changes) == 0 && a.Order == Searched && old.Experiments[0].ID != now.Experiments[0].ID {
		compare("the starting point", old.Experiments[0].Name, now.Experiments[0].Name)
	}
	sameExperiments := len(changes) == 0
	compare("n_cycles", a.Cycles, b.Cycles)
	if sameExperiments && a.Cycles < b.Cycles && a.Order == b.Order && a.Order != Searched {
		changes[0] += " (cycles can be added only on this machine, in an order other than sequential, and with the experiments listed as before)"
	}
	compare("experiment_order", a.Order, b.Order)
	compare("--cpu-watts", rating(a), rating(b))
	compare("the place of its runs", whereRun(a), whereRun(b))
	for _, name := range slices.Sorted(maps.Keys(a.Inputs)) {
		if sum, kept := b.Inputs[name]; kept && sum != a.Inputs[name] {
			changes = append(changes, "the prompts in "+name+" are not the same")
		}
	}
	if len(changes) > shown {
		changes = append(changes[:shown], fmt.Sprintf("and %d more", len(changes)-shown))
	}
	if len(changes) > 0 {
		return fmt.Errorf("the study in %s has another design: %s. Change that back (flags count too), or drop --resume to start a new study", old.Dir, strings.Join(changes, "; "))
	}
	return nil
}

func rating(d *aggregate.Design) string {
	if d.CPUWatts == 0 {
		return "not given"
	}
	return spec.Text(d.CPUWatts)
}

func whereRun(d *aggregate.Design) string {
	var kinds map[string]any
	_ = json.Unmarshal(d.Cluster, &kinds) // with none, it runs here
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(kinds)), ""), "this machine")
}

// changedExperiments names the keys whose values are not what they were, if the
// experiments are not.
func changedExperiments(old, now []aggregate.Experiment) (changes []string) {
	survey := func(experiments []aggregate.Experiment) (ids map[string]string, values map[string]map[string]bool) {
		ids = map[string]string{}
		values = map[string]map[string]bool{}
		for _, e := range experiments {
			ids[e.ID] = e.Name
			for key, v := range spec.Document(e.Config).Flat() {
				if values[key] == nil {
					values[key] = map[string]bool{}
				}
				values[key][spec.Text(v)] = true
			}
		}
		return ids, values
	}
	oldIDs, before := survey(old)
	newIDs, after := survey(now)
	if maps.EqualFunc(oldIDs, newIDs, func(string, string) bool { return true }) {
		return nil
	}
	list := func(values map[string]bool) string {
		return cmp.Or(fmt.Sprintf("%.200s", strings.Join(slices.Sorted(maps.Keys(values)), ", ")), "not set")
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if !maps.Equal(before[key], after[key]) {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", key, list(before[key]), list(after[key])))
		}
	}
	if len(changes) > 0 {
		return changes
	}
	for _, e := range slices.Concat(old, now) {
		if oldIDs[e.ID] == "" {
			changes = append(changes, e.Name+" is new")
		} else if newIDs[e.ID] == "" {
			changes = append(changes, e.Name+" is gone")
		}
	}
	return changes
}
