package compare

import (
	"slices"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/study"
)

// A couple is an experiment of A and its counterpart in B.
type couple struct{ a, b study.Pool }

// match pairs experiments of the same settings, and then those of the same swept values,
// as when a study is run again on another model. A side's only experiment, if it has no
// such counterpart, is set against each of the other's. alone names those left over.
func match(a, b []study.Pool) (matches []couple, alone []string) {
	id := func(p study.Pool) string { return p.Experiment.ID }
	swept := func(p study.Pool) string {
		if len(p.Experiment.Varies) == 0 {
			return ""
		}
		return spec.Text(p.Experiment.Varies)
	}
	// An experiment that met several kinds of hardware has a pool for each.
	onHardware := func(key func(study.Pool) string) func(study.Pool) string {
		return func(p study.Pool) string {
			if key(p) == "" || len(p.Runs) == 0 {
				return ""
			}
			return key(p) + " " + study.Hardware(p.Runs[0])
		}
	}
	partner := map[int]int{}
	taken := map[int]bool{}
	for _, key := range []func(study.Pool) string{onHardware(id), id, onHardware(swept), swept} {
		inA := map[string][]int{}
		inB := map[string][]int{}
		for i, p := range a {
			if _, has := partner[i]; !has {
				inA[key(p)] = append(inA[key(p)], i)
			}
		}
		for j, p := range b {
			if !taken[j] {
				inB[key(p)] = append(inB[key(p)], j)
			}
		}
		for k, these := range inA {
			those := inB[k]
			if k != "" && len(these) == 1 && len(those) == 1 {
				partner[these[0]] = those[0]
				taken[those[0]] = true
			}
		}
	}
	if len(partner) == 0 && (len(a) == 1 || len(b) == 1) {
		for _, before := range a {
			for _, after := range b {
				matches = append(matches, couple{before, after})
			}
		}
		return matches, nil
	}
	for i, p := range a {
		if j, has := partner[i]; has {
			matches = append(matches, couple{p, b[j]})
		} else {
			alone = append(alone, "A's "+p.Experiment.Name)
		}
	}
	for j, p := range b {
		if !taken[j] {
			alone = append(alone, "B's "+p.Experiment.Name)
		}
	}
	return matches, slices.Compact(alone)
}
