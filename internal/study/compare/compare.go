// Package compare says whether the runs in one folder differ from those in another, and
// by how much, or whether they keep to a budget. It never pools experiments, and refuses energy of different basis or scope.
package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
)

// Folders compares b with a. Each is a run's folder, a study's, or STUDY#ID for one of
// its experiments.
func Folders(a, b string, limits []Limit) (*aggregate.Comparison, error) {
	before, err := open(a)
	if err != nil {
		return nil, err
	}
	after, err := open(b)
	if err != nil {
		return nil, err
	}
	return between(before, after, limits)
}

func between(a, b folder, limits []Limit) (*aggregate.Comparison, error) {
	matches, alone := match(a.pools, b.pools)
	if len(matches) == 0 {
		return nil, fmt.Errorf("no experiment of %s has the same settings, or the same swept values, as one of %s; "+
			"name one on each side, as in %[1]s#%[3]s", a.name, b.name, a.pools[0].Experiment.ID)
	}
	c := &aggregate.Comparison{Format: aggregate.ComparisonFormat, A: a.name, B: b.name}
	for _, m := range matches {
		p, err := comparePair(a, b, m, limits)
		if err != nil {
			return nil, fmt.Errorf("%s and %s cannot be compared: %w", a.name, b.name, err)
		}
		c.Pairs = append(c.Pairs, p)
	}
	c.Warnings = failureWarnings(c.Pairs)
	c.Warnings = append(c.Warnings, unfairWarnings(c.Pairs)...)
	c.Warnings = append(c.Warnings, warnings(a, b, matches, alone)...)
	c.Metrics = c.Pairs[0].Metrics
	c.Gates = judge(c.Pairs, limits)
	if len(c.Pairs) > 1 {
		c.Metrics = map[string]aggregate.Change{}
		none := figures.Null(fmt.Sprintf("there are %d pairs of experiments, which are not pooled; see pairs", len(c.Pairs)))
		for name := range c.Pairs[0].Metrics {
			c.Metrics[name] = aggregate.Change{A: none, B: none, Change: none, Verdict: aggregate.Unresolved}
		}
	}
	return c, nil
}

func comparePair(a, b folder, m couple, limits []Limit) (aggregate.Pair, error) {
	if len(m.a.Runs) > 0 && len(m.b.Runs) > 0 {
		if err := Alike(m.a.Runs[0], m.b.Runs[0]); err != nil {
			return aggregate.Pair{}, err
		}
	}
	p := aggregate.Pair{A: a.side(m.a), B: b.side(m.b), Metrics: map[string]aggregate.Change{}, Differences: differences(m.a.Runs, m.b.Runs)}
	for _, r := range slices.Concat(m.a.Runs, m.b.Runs) {
		if r.Energy.Basis != nil {
			p.Scope = r.Energy.Scope
			p.Basis = r.Energy.Basis
		}
	}
	shown := study.MetricsOf(slices.Concat(m.a.Runs, m.b.Runs))
	for _, l := range limits {
		shown = append(shown, l.Metric)
	}
	for _, name := range shown {
		p.Metrics[name] = Change(name, m.a.Runs, m.b.Runs)
	}
	p.Unfair = unfair(p, m)
	return p, nil
}

func (f folder) side(p study.Pool) aggregate.Side {
	s := aggregate.Side{Experiment: p.Experiment.ID, Name: p.Experiment.Name, Runs: len(p.Runs)}
	ended := slices.Concat(p.Runs, f.failed[p.Experiment.ID])
	count(&s, ended)
	s.Shortfalls = study.Shortfalls(ended)
	return s
}

// Alike returns why two runs' energy cannot be set side by side. A run that has none is
// no obstacle, since its changes are null.
func Alike(a, b *result.Result) error {
	scope := func(r *result.Result) string {
		var kinds []string
		for _, kind := range r.Energy.Scope {
			kinds = append(kinds, string(kind))
		}
		return strings.Join(slices.Sorted(slices.Values(kinds)), "+")
	}
	switch {
	case a.Energy.Basis == nil || b.Energy.Basis == nil:
	case *a.Energy.Basis != *b.Energy.Basis:
		return fmt.Errorf("the basis of one's energy is %s, and of the other's %s; measure both with the same sensors", *a.Energy.Basis, *b.Energy.Basis)
	case scope(a) != scope(b):
		return fmt.Errorf("the scope of one's energy is %s, and of the other's %s; measure both with the same sensors", scope(a), scope(b))
	}
	return nil
}
