package compare

import (
	"math"
	"strings"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/study"
)

// Change is how one of study.Metrics differs in the runs b from the runs a, which must be Alike.
func Change(metric string, a, b []*result.Result) aggregate.Change {
	before := study.AverageOf(metric, a)
	after := study.AverageOf(metric, b)
	change := ratio(before, after, assumedMargin(metric, a, b))
	if result.IsScore(metric) && before.Mean.Estimate != nil && after.Mean.Estimate != nil {
		change = scoreChange(metric, a, b, change)
	}
	c := aggregate.Change{A: before.Mean, B: after.Mean, Change: change, Verdict: aggregate.Unresolved}
	e := c.Change.Estimate
	switch {
	case e == nil:
	case e.High < 0:
		c.Verdict = aggregate.Lower
	case e.Low > 0:
		c.Verdict = aggregate.Higher
	}
	return c
}

// Two single runs show no spread, so each is assumed to have this standard deviation, as a share
// of its value. These are choices, meant to be above what a card that serves nothing else shows.
const assumedSpread, assumedTailSpread = 0.05, 0.15

// assumedMargin stands in for ratioMargin between two single runs, and is otherwise 0.
func assumedMargin(metric string, a, b []*result.Result) float64 {
	const z95 = 1.96
	switch {
	case len(a) != 1 || len(b) != 1 || sameRun(a[0], b[0]):
		return 0
	case strings.HasSuffix(metric, "_p90_ms") || strings.HasSuffix(metric, "_p99_ms") || strings.HasPrefix(metric, "slo_"):
		return z95 * math.Sqrt2 * assumedTailSpread
	}
	return z95 * math.Sqrt2 * assumedSpread
}

func sameRun(a, b *result.Result) bool {
	return a.Window.Start != nil && b.Window.Start != nil && a.Window.Start.Equal(*b.Window.Start) && a.Setup.Host == b.Setup.Host
}

// ratio works in logarithms, so that swapping the sides gives the same verdict. The spread
// between runs and each side's own interval add in quadrature, as for a study's mean.
func ratio(before, after study.Average, assumed float64) figures.Figure {
	a := before.Measured.Estimate
	b := after.Measured.Estimate
	switch {
	case a == nil:
		return figures.Null("in A, " + before.Measured.Reason)
	case b == nil:
		return figures.Null("in B, " + after.Measured.Reason)
	case a.Low <= 0:
		return figures.Null("in A, it may be 0")
	case b.Low <= 0:
		return figures.Null("in B, it may be 0")
	}
	spread := max(ratioMargin(before.Values, after.Values), assumed)
	r := b.Value / a.Value
	down := math.Hypot(spread, math.Hypot(math.Log(b.Value/b.Low), math.Log(a.High/a.Value)))
	up := math.Hypot(spread, math.Hypot(math.Log(b.High/b.Value), math.Log(a.Value/a.Low)))
	return figures.Known(energy.Estimate{Value: r - 1, Low: r*math.Exp(-down) - 1, High: r*math.Exp(up) - 1})
}
