package highest

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/study"
)

func (u *underWay) amount(load float64) string {
	return (&aggregate.HighestLoad{Of: u.Of}).Amount(load)
}

func (u *underWay) levelBehind(p *probe) *level {
	return u.levels[slices.IndexFunc(u.levels, func(l *level) bool { return l.load == p.load })]
}

// outcome is what the runs have come to. Unless the search has ended, it is a lower bound.
func (u *underWay) outcome(ended bool) *aggregate.HighestLoad {
	none := figures.Null("no load kept the SLO")
	h := &aggregate.HighestLoad{Of: u.Of, JPerOutputToken: none, OutputTokensPerSecond: none}
	low, high := bracket(u.probes())
	if high != nil {
		h.NextLoad = &high.load
	}
	h.LimitedBy, h.Reason = u.limit(low, high, ended)
	if low == nil {
		return h
	}
	best := u.levelBehind(low)
	h.Load = &low.load
	h.Experiment = best.id
	h.JPerOutputToken = study.AverageOf("j_per_output_token", best.runs).Mean
	h.OutputTokensPerSecond = study.AverageOf("output_tokens_per_second", best.runs).Mean
	if h.LimitedBy == aggregate.LimitedByServer && !best.spans(ampleSpan) {
		h.Reason += fmt.Sprintf(" Its runs lasted under %d times as long as a request, so a lasting load may have to be lower; send more requests.", ampleSpan)
	}
	return h
}

// limit says what kept the search from a higher load.
func (u *underWay) limit(low, high *probe, ended bool) (by, reason string) {
	_, more := u.next(u.probes())
	switch {
	case !ended:
		return aggregate.Unfinished, "The search was cut short."
	case more:
		return aggregate.Unfinished, fmt.Sprintf("The search had not closed in after %d loads, so the server's speed may vary. Send more requests in a run.", mostLoads)
	case high == nil:
		return aggregate.LimitedByRange, "That is the top of the range, so the server may keep it at a higher load. Widen the range."
	}
	l := u.levelBehind(high)
	at := "At " + u.amount(l.load)
	switch {
	case l.withinSLO():
		return aggregate.LimitedByRunLength, fmt.Sprintf("%s, a run lasts under %d times as long as a request, which is too short to tell. Send more requests.", at, leastSpan)
	case l.heldBack():
		return aggregate.LimitedByClient, fmt.Sprintf("%s, %s, but wattmark itself did not keep up, so the server may do more. Give wattmark more cores, and lift any cap on the requests in flight.", at, l.whyShort())
	case low != nil:
		return aggregate.LimitedByServer, fmt.Sprintf("%s, %s.", at, l.whyShort())
	case high.hopeless:
		return aggregate.LimitedByServer, fmt.Sprintf("%s, %s. Requests miss it even with the server to themselves, so a lower load would not help.", at, l.whyShort())
	}
	return aggregate.LimitedByRange, fmt.Sprintf("%s, %s. That is the bottom of the range, so the server may keep it at a lower load. Widen the range.", at, l.whyShort())
}

// whyShort words the first of its runs that falls short.
func (l *level) whyShort() string {
	for _, r := range l.runs {
		if r.Error != "" {
			return "a run failed: " + r.Error
		}
		why := study.WhyShort(r)
		if why != "" {
			return why
		}
	}
	return "no request succeeded"
}
