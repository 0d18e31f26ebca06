package highest

import (
	"slices"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/study"
)

// This file says what a load's runs show.

// A run that lasts under leastSpan times as long as a request is a burst, which a server may
// get through at any rate. From ampleSpan on, it is a steady load.
const leastSpan, ampleSpan = 3, 10

// answered is its runs that are complete, and in which a request succeeded.
func (l *level) answered() []*result.Result {
	return slices.DeleteFunc(slices.Clone(l.runs), func(r *result.Result) bool {
		return r.Status != journal.Complete || r.LatencyMS.Request == nil || r.Window.Seconds == nil
	})
}

// withinSLO is by the rule of a study's ranking, and no run may have failed.
func (l *level) withinSLO() bool {
	return len(l.runs) > 0 && len(l.answered()) == len(l.runs) && len(study.Shortfalls(l.runs)) == 0
}

// spans reports whether each run lasted so many times as long as its mean request.
func (l *level) spans(times float64) bool {
	return !slices.ContainsFunc(l.answered(), func(r *result.Result) bool { return *r.Window.Seconds < times*meanLatency(r) })
}

// heldBack reports whether wattmark itself may have been what was too slow.
func (l *level) heldBack() bool {
	return slices.ContainsFunc(l.runs, func(r *result.Result) bool {
		return r.Warnings.Has(runcode.ClientBound) || r.Warnings.Has(runcode.ClientLag)
	})
}

func (l *level) probe() probe {
	p := probe{load: l.load, kept: l.withinSLO() && l.spans(leastSpan)}
	for _, r := range l.answered() {
		p.strain = slices.Max(append(study.Strains(r), p.strain))
		p.hopeless = missesAlone(r, l.bursty)
		if r.Overload != nil {
			p.served = r.Overload.ServedPerSecond / r.Overload.OfferedPerSecond
		}
	}
	return p
}

// meanLatency is in seconds.
func meanLatency(r *result.Result) float64 { return r.LatencyMS.Request.Avg / 1000 }

// missesAlone reports whether more requests missed a limit than overlapping could explain. Of those
// that come at random, the share that meet another is at most twice the mean number in flight. In
// bursts any share may, so then only a limit that no request kept counts.
func missesAlone(r *result.Result, bursty bool) bool {
	overlapping := 2 * float64(r.Requests.Sent) * meanLatency(r) / *r.Window.Seconds
	unexplained := func(kept *float64, wanted float64) bool {
		return kept != nil && *kept+overlapping < wanted && (!bursty || *kept == 0)
	}
	if r.Goodput != nil && unexplained(r.Goodput.Share, study.GoodShare) {
		return true
	}
	return r.SLO != nil && slices.ContainsFunc([]*result.Verdict{r.SLO.TTFT, r.SLO.TPOT}, func(v *result.Verdict) bool {
		return v != nil && unexplained(v.Within, r.SLO.Percentile)
	})
}
