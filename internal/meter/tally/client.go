package tally

import (
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

const (
	// lagToleranceMS is the lateness that the scheduler of a quiet host explains.
	lagToleranceMS = 10
	// Past these shares of the client's cores, at work or with its waits for one, replies
	// queue to be read.
	workTolerance, busyTolerance = 0.6, 0.85
	// betweenTolerance is the share of a closed loop's time that may pass with no request out.
	betweenTolerance = 0.05
)

// judgeClient says what sending the load cost wattmark, and warns if that held it back.
func (t *tally) judgeClient() *result.Client {
	lag := t.res.LatencyMS.SendLag
	if lag != nil && lag.P95 > lagToleranceMS {
		t.res.Warnings.Add(runcode.ClientLag, "wattmark itself sent one request in twenty over %.0f ms late, and latency includes that. Lower the rate%s, or give it more CPU.",
			lag.P95, t.advise(", raise any %s", setting.ConcurrencyCap))
	}
	seen := t.log.Client
	if seen == nil || seen.Lasted <= 0 {
		return nil
	}
	c := &result.Client{Cores: seen.Cores}
	seconds := seen.Lasted.Seconds()
	var busy float64
	if seen.CPU != nil {
		c.CPUCores = new(seen.CPU.Seconds() / seconds)
		busy = *c.CPUCores
	}
	if seen.Waited != nil {
		c.WaitingCores = new(seen.Waited.Seconds() / seconds)
		busy += *c.WaitingCores
	}
	usable := float64(seen.Cores)
	if seen.Slots > 0 {
		usable = min(usable, float64(seen.Slots))
		c.BetweenShare = new(seen.Between.Seconds() / seconds / float64(seen.Slots))
	}
	const outcome = "so it, and not only the server, set the pace: throughput reads low, and latency and energy per token high."
	switch {
	case seconds < 1: // starting up outweighs the rest
	case busy > busyTolerance*usable, c.CPUCores != nil && *c.CPUCores > workTolerance*usable:
		t.res.Warnings.Add(runcode.ClientBound, "wattmark was working or waiting for a CPU for %.0f %% of the time that it could use, %s Give it more cores, apart from the server's.", 100*min(busy/usable, 1), outcome)
	case c.BetweenShare != nil && *c.BetweenShare > betweenTolerance:
		t.res.Warnings.Add(runcode.ClientBound, "wattmark spent %.0f %% of the time making the next request, %s Send smaller ones%s, or give it more cores.",
			100**c.BetweenShare, outcome, t.advise(", raise %s", setting.Concurrency))
	}
	return c
}
