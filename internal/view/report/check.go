package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
)

// Check writes how a folder stands to its budgets.
func Check(w io.Writer, c *aggregate.Check, style Style) error {
	s := &screen{style: style}
	s.line(s.paint(bold, Printable("Budgets of "+c.Dir)))
	rows := [][]string{{"metric", "value", "95 % interval", "budget", "verdict", "runs", "energy"}}
	names := []string{"experiment"}
	for _, b := range c.Budgets {
		value, interval := unknown, ""
		e := b.Figure.Estimate
		if e != nil {
			value, interval = FormatEstimate(*e)
		}
		if e != nil && e.Low == e.High {
			interval = ""
		}
		rows = append(rows, []string{b.Metric, value, interval, budgetLimit(b), budgetVerdict(b.Tripped), FormatCount(b.Of.Runs), BasisName(b.Basis)})
		names = append(names, b.Of.Name)
	}
	s.named(rows, names)
	for _, b := range c.Budgets {
		if b.Tripped == nil {
			s.prose("  - ", Budget(b))
		}
	}
	return s.end(w, c.Warnings)
}

func budgetLimit(b aggregate.Budget) string {
	limit := strconv.FormatFloat(b.Limit, 'f', -1, 64)
	if b.Direction == aggregate.Below {
		return "at least " + limit
	}
	return "at most " + limit
}

func budgetVerdict(tripped *bool) string {
	switch {
	case tripped == nil:
		return "UNDECIDED"
	case *tripped:
		return "FAILED"
	}
	return "kept"
}

// Budget says why one was not kept.
func Budget(b aggregate.Budget) string {
	subject := b.Metric + " of " + Printable(b.Of.Name)
	if b.Tripped == nil {
		return fmt.Sprintf("%s cannot be held to %s: %s", subject, budgetLimit(b), b.Reason)
	}
	value, _ := FormatEstimate(*b.Figure.Estimate)
	return fmt.Sprintf("%s is %s, and must be %s", subject, value, budgetLimit(b))
}
