package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// This file holds one folder to limits in the metrics' own units.

// ParseBudget reads METRIC=N.
func ParseBudget(direction, text string) (Limit, error) {
	metric, amount, err := splitLimit(direction, text, "N", "N")
	if err != nil {
		return Limit{}, err
	}
	if strings.HasSuffix(amount, "%") {
		return Limit{}, fmt.Errorf("%.60q is a percentage; give a number in the metric's unit, such as 0.8 for a share, or limit a change with wattmark compare", text)
	}
	value, err := strconv.ParseFloat(amount, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return Limit{}, fmt.Errorf("%.60q needs a number, with a decimal point and no unit; write it like %s=0.5", text, metric)
	}
	return Limit{metric, direction, value}, nil
}

// Check holds each experiment in a folder to each budget. The folder is named as for Folders.
func Check(name string, budgets []Limit) (*aggregate.Check, error) {
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	return f.check(budgets), nil
}

func (f folder) check(budgets []Limit) *aggregate.Check {
	c := &aggregate.Check{Format: aggregate.CheckFormat, Dir: f.name, Warnings: append(notice.List{}, f.warnings...)}
	if f.leftOut > 0 {
		c.Warnings.Add(runcode.RunsLeftOut, "Runs that are not complete are left out, %d in all.", f.leftOut)
	}
	if slices.ContainsFunc(f.pools, func(p study.Pool) bool { return len(p.Runs) == 1 }) {
		c.Warnings.AddOnce(runcode.SingleRun, "The interval of a single run leaves out the spread between runs, so the next run may fall on the other side of a close budget.")
	}
	for _, l := range budgets {
		for _, p := range f.pools {
			b := aggregate.Budget{Of: f.side(p), Metric: l.Metric, Direction: l.Direction, Limit: l.Value, Figure: study.AverageOf(l.Metric, p.Runs).Mean}
			if len(p.Runs) > 0 {
				b.Scope = p.Runs[0].Energy.Scope
				b.Basis = p.Runs[0].Energy.Basis
			}
			b.Tripped, b.Reason = judgeBudget(b, l)
			c.Budgets = append(c.Budgets, b)
		}
	}
	return c
}

// judgeBudget trips only if the whole interval is past the limit. It passes only if none of it is,
// and the runs did not fall short, as work that fails or is left undone is cheap.
func judgeBudget(b aggregate.Budget, l Limit) (tripped *bool, reason string) {
	e := b.Figure.Estimate
	switch {
	case e == nil:
		return nil, b.Figure.Reason
	case l.passedBy(e.Low) && l.passedBy(e.High):
		return new(true), ""
	case len(b.Of.Shortfalls) > 0:
		return nil, fmt.Sprintf("it falls short (%s), so a good figure is no gain; mend that first", b.Of.Shortfalls[0].Message)
	case l.passedBy(e.Low) || l.passedBy(e.High):
		return nil, "its interval reaches past the budget; " + howToNarrow(l.Metric)
	}
	return new(false), ""
}
