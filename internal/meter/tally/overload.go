package tally

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/stats/trend"
)

const (
	// backlogSlope is the least growth of latency, in seconds a second, that means a backlog.
	backlogSlope = 0.05
	// backlogGrowth is how many times longer the last requests must take than the first. A batch
	// that fills from empty, and then keeps up, slows its requests by less.
	backlogGrowth = 1.5
)

// overload says how far the server fell behind requests that came at their own pace, and is nil
// if it kept up. Where a requests come for every s that are served, latency grows by a/s − 1
// seconds a second. The window's own rates would not do: they take in the last replies' time.
func (t *tally) overload() *result.Overload {
	openLoop := t.log.Client != nil && t.log.Client.Slots == 0
	if !openLoop {
		return nil
	}
	var points []trend.Point
	var due []float64
	var meanDue, meanLatency float64
	for _, r := range t.log.Requests.All() {
		if !r.OK() || r.Session > 0 { // a conversation's turn waits for the reply before it
			continue
		}
		p := trend.Point{X: r.Start.Seconds(), Y: (*r.End - r.Start).Seconds()}
		points = append(points, p)
		due = append(due, p.X)
		meanDue += p.X
		meanLatency += p.Y
	}
	slope, margin, fitted := trend.CommonSlope([][]trend.Point{points})
	if !fitted || slope-margin < backlogSlope {
		return nil
	}
	count := float64(len(points))
	latencyAt := func(at float64) float64 { return meanLatency/count + slope*(at-meanDue/count) }
	first := slices.Min(due)
	last := slices.Max(due)
	if latencyAt(last) < backlogGrowth*latencyAt(first) {
		return nil
	}
	offered := (count - 1) / (last - first)
	o := &result.Overload{OfferedPerSecond: offered, ServedPerSecond: offered / (1 + slope)}
	t.res.Warnings.Add(runcode.Overloaded, "The server fell behind: it served about %.3g of the %.3g requests a second that it was offered, so latency grows for as long as the run lasts. Lower the rate.",
		o.ServedPerSecond, o.OfferedPerSecond)
	return o
}
