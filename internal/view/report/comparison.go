package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// Comparison writes a comparison for a person to read, with the metrics in the order given. Of
// several pairs it shows only the first metric that is known and those with a gate,
// unless the style is verbose.
func Comparison(w io.Writer, c *aggregate.Comparison, metrics []string, style Style) error {
	s := &screen{style: style}
	s.line("A: " + Printable(c.A) + "\nB: " + Printable(c.B))
	if len(c.Pairs) == 1 || style.Verbose {
		for _, p := range c.Pairs {
			s.pair(p, metrics)
		}
	} else {
		s.pairsInBrief(c, metrics)
	}
	s.gates(c)
	return s.end(w, c.Warnings)
}

func (s *screen) pairsInBrief(c *aggregate.Comparison, metrics []string) {
	firstKnown := slices.IndexFunc(metrics, func(name string) bool {
		return slices.ContainsFunc(c.Pairs, func(p aggregate.Pair) bool { return p.Metrics[name].Change.Estimate != nil })
	})
	for i, name := range metrics {
		gated := slices.ContainsFunc(c.Gates, func(g aggregate.Gate) bool { return g.Metric == name })
		if gated || i == max(firstKnown, 0) {
			s.acrossPairs(c.Pairs, name)
		}
	}
	s.differences("What differs in every pair (--verbose shows each in full)", commonDifferences(c.Pairs))
}

// commonDifferences lists the differences that every pair has.
func commonDifferences(pairs []aggregate.Pair) []aggregate.Difference {
	common := slices.Clone(pairs[0].Differences)
	for _, p := range pairs[1:] {
		common = slices.DeleteFunc(common, func(d aggregate.Difference) bool { return !hasDifference(p, d) })
	}
	return common
}

func hasDifference(p aggregate.Pair, d aggregate.Difference) bool {
	return slices.ContainsFunc(p.Differences, func(own aggregate.Difference) bool {
		return own.Key == d.Key && slices.Equal(own.A, d.A) && slices.Equal(own.B, d.B)
	})
}

func pairName(p aggregate.Pair) string {
	if p.A.Name == p.B.Name {
		return p.A.Name
	}
	return p.A.Name + " → " + p.B.Name
}

func singleRuns(p aggregate.Pair) bool { return p.A.Runs == 1 && p.B.Runs == 1 }

func changeCells(p aggregate.Pair, metric string) []string {
	m := p.Metrics[metric]
	if m.Change.Estimate == nil {
		return []string{plainFigure(m.A), plainFigure(m.B), unknown, "", ""}
	}
	value, interval := percentChange(*m.Change.Estimate)
	verdict := m.Verdict
	if p.Unfair != "" && m.Verdict != aggregate.Unresolved {
		verdict += " (not like for like)"
	}
	return []string{plainFigure(m.A), plainFigure(m.B), value, interval, verdict}
}

// percentChange rounds the ends outwards. An exact figure has no interval to show.
func percentChange(e energy.Estimate) (value, interval string) {
	if e.Low != e.High {
		interval = fmt.Sprintf("%+.1f to %+.1f %%", math.Floor(1000*e.Low)/10, math.Ceil(1000*e.High)/10)
	}
	return fmt.Sprintf("%+.1f %%", 100*e.Value), interval
}

func (s *screen) pair(p aggregate.Pair, metrics []string) {
	s.line("\n" + s.paint(bold, Printable(fmt.Sprintf("%s: %s against %s", pairName(p), Counted(p.A.Runs, "run"), FormatCount(p.B.Runs)))))
	if p.Basis != nil {
		s.line(energyTitle(p.Scope, p.Basis))
	}
	rows := [][]string{{"", "A", "B", "change", "95 % interval", "B is"}}
	var reasons []string
	missing := map[string][]string{}
	for _, name := range metrics {
		m, applies := p.Metrics[name]
		if !applies {
			continue
		}
		if m.Change.Estimate != nil {
			rows = append(rows, append([]string{name}, changeCells(p, name)...))
			continue
		}
		reason := m.Change.Reason
		if missing[reason] == nil {
			reasons = append(reasons, reason)
		}
		missing[reason] = append(missing[reason], name)
	}
	s.table(rows)
	for _, reason := range reasons {
		s.prose("  unknown: ", strings.Join(missing[reason], ", ")+" ("+reason+")")
	}
	s.differences("What differs", p.Differences)
}

func (s *screen) acrossPairs(pairs []aggregate.Pair, metric string) {
	s.line("\n" + s.paint(bold, metric))
	rows := [][]string{{"A", "B", "change", "95 % interval", "B is", "runs", "energy"}}
	names := []string{"experiment"}
	for _, p := range pairs[:s.shown(len(pairs))] {
		rows = append(rows, append(changeCells(p, metric), fmt.Sprint(p.A.Runs, ", ", p.B.Runs), BasisName(p.Basis)))
		names = append(names, pairName(p))
	}
	s.named(rows, names)
	s.more(len(pairs))
	at := slices.IndexFunc(pairs, func(p aggregate.Pair) bool { return p.Metrics[metric].Change.Estimate == nil })
	if at >= 0 {
		s.prose("  unknown: ", pairs[at].Metrics[metric].Change.Reason)
	}
}

func (s *screen) differences(title string, all []aggregate.Difference) {
	s.line("\n" + s.paint(bold, title))
	if len(all) == 0 {
		s.line("  Nothing that was recorded.")
	}
	list := func(values []string) string {
		return cmp.Or(fmt.Sprintf("%.200s", strings.Join(values, ", ")), "not set")
	}
	for _, d := range all[:s.shown(len(all))] {
		s.prose("  - ", fmt.Sprintf("%s: %s → %s", d.Key, list(d.A), list(d.B)))
	}
	s.more(len(all))
}

func (s *screen) gates(c *aggregate.Comparison) {
	if len(c.Gates) > 0 {
		s.line("\n" + s.paint(bold, "Gates"))
	}
	within := 0
	for _, g := range c.Gates {
		if g.Tripped != nil && !*g.Tripped && len(c.Pairs) > 1 {
			within++
			continue
		}
		s.prose("  - ", Gate(c, g))
	}
	if within > 0 {
		s.line(fmt.Sprintf("  - %s of %s are within their limits", FormatCount(within), FormatCount(len(c.Gates))))
	}
}

// Gate says how one of a comparison's gates stands.
func Gate(c *aggregate.Comparison, g aggregate.Gate) string {
	p := c.Pairs[g.Pair]
	subject := g.Metric
	if len(c.Pairs) > 1 {
		subject += " of " + pairName(p)
	}
	change := p.Metrics[g.Metric].Change
	limit := fmt.Sprintf("its limit of %+.6g %%", 100*g.Limit)
	if g.Tripped == nil {
		return fmt.Sprintf("%s cannot be held to %s: %s", subject, limit, g.Reason)
	}
	value, _ := percentChange(*change.Estimate)
	doubt := ""
	if singleRuns(p) {
		doubt = "; that is one run against one, with an assumed spread"
	}
	if *g.Tripped {
		return fmt.Sprintf("%s changed by %s, which is %s %s%s", subject, value, g.Direction, limit, doubt)
	}
	return fmt.Sprintf("%s is within %s%s", subject, limit, doubt)
}
