package tally

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/setting"
)

// measureDevices fills in what needs no request. traced keeps the traces that attribution needs.
func (t *tally) measureDevices(traced bool) error {
	plan := draw.Plan{Window: t.window, Cut: t.cut, Worked: t.worked(), QuietFrom: t.quietFrom, Work: workOf(t.log)}
	if traced && t.window != nil {
		plan.Marks = t.marks()
	}
	m, err := draw.Measure(&t.log.Sensed, plan)
	if err != nil {
		return err
	}
	t.outcomes = m.Outcomes
	t.res.Energy = m.Energy
	t.res.Telemetry = m.Telemetry
	t.res.Warnings = append(t.res.Warnings, m.Warnings...)
	return nil
}

// worked reports whether the window is known to hold some work.
func (t *tally) worked() bool { return t.served() || t.res.ExitStatus != nil }

// splitEnergy divides the total by requests and tokens.
func (t *tally) splitEnergy() error {
	e := &t.res.Energy
	total, aboveIdle := e.TotalJ, e.AboveIdleJ
	hasCharges := total.Estimate != nil && t.log.Requests.Len() > 0
	var cutOff result.Charge
	if t.passingTraffic() && t.log.Window != nil {
		b, err := t.bookPeriod()
		if err != nil {
			return err
		}
		if hasCharges {
			cutOff = t.fillCharges(b.split, func(i int) result.Charge { return b.charges[i] })
			total = b.ofRequests(total, b.unused.TotalJ)
			aboveIdle = b.ofRequests(aboveIdle, b.unused.AboveIdleJ)
		}
	} else if hasCharges {
		cutOff = t.attribute()
	}
	t.warnOfShortWindow()
	e.JPerRequest, e.JPerOutputToken, e.JPerToken = t.ratios(total, cutOff.TotalJ)
	e.AboveIdleJPerRequest, e.AboveIdleJPerOutputToken, e.AboveIdleJPerToken = t.ratios(aboveIdle, cutOff.AboveIdleJ)
	if e.Wall != nil {
		return t.splitWall(cutOff)
	}
	return nil
}

func (t *tally) warnOfShortWindow() {
	if t.res.Energy.TotalJ.Estimate == nil || t.window.Seconds() >= draw.SteadySeconds || !t.worked() {
		return
	}
	fix := t.forSender(fmt.Sprintf(" Send enough requests for %d s or more.", draw.SteadySeconds))
	if t.res.ExitStatus != nil {
		fix = " One run says little" + t.advise(": use %s", setting.Repeat) + "."
	}
	t.res.Warnings.Add(runcode.ShortWindow, "The measurement lasted only %.2g s, too short for power to settle.%s", t.window.Seconds(), fix)
}

// ratios divides joules by requests, output tokens and all tokens. The part that
// went into cut-off requests bought tokens that were never counted, so the
// interval reaches down to the ratio without it.
func (t *tally) ratios(joules figures.Figure, cutOffJ float64) (perRequest, perOutputToken, perToken figures.Figure) {
	c := t.res.Requests
	switch {
	case joules.Estimate == nil:
		return joules, joules, joules
	case t.spoiledByPause() != "":
		none := figures.Null(t.spoiledByPause())
		return none, none, none
	case c.InWindow == 0:
		none := figures.Null("no request succeeded")
		if c.Sent == 0 {
			none = figures.Null("no requests were recorded")
		} else if c.OK > 0 {
			none = figures.Null("no tokens arrived inside the window")
		}
		return none, none, none
	}
	widened := *joules.Estimate
	widened.Low = max(0, widened.Low-max(0, cutOffJ))
	joules = figures.Known(widened)

	per := func(what string, counts ...*int) figures.Figure {
		sum := 0
		for _, n := range counts {
			if n == nil {
				return figures.Null(t.counter() + " did not report its " + what)
			}
			sum += *n
		}
		if sum == 0 {
			return figures.Null("there were no " + what)
		}
		return joules.Per(float64(sum))
	}
	perRequest = t.widenForEdges(joules.Per(c.InWindow), func(journal.Request) float64 { return 1 })
	perOutputToken = t.widenForEdges(per("output tokens", c.OutputTokens), func(r journal.Request) float64 { return float64(*r.OutputTokens) })
	perToken = t.widenForEdges(per("input and output tokens", c.InputTokens, c.OutputTokens), func(r journal.Request) float64 { return float64(*r.InputTokens + *r.OutputTokens) })
	return perRequest, perOutputToken, perToken
}
