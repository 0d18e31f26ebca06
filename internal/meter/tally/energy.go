package tally

import (
	"fmt"
	"slices"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

func (t *tally) sumEnergy() {
	e := &t.res.Energy
	e.Scope = []sensor.Kind{}
	e.ByKind = map[sensor.Kind]result.Figure{}
	e.Devices = []result.Device{}
	t.res.Telemetry = []result.Telemetry{}

	e.TotalJ = result.Null(noWindow)
	e.IdleW = result.Null(noWindow)
	for i, d := range t.log.Devices {
		device := t.measureDevice(i)
		e.Devices = append(e.Devices, device)
		t.res.Telemetry = append(t.res.Telemetry, t.telemetry(device, &t.records[i]))
		if i == 0 {
			e.TotalJ = device.TotalJ
			e.IdleW = device.IdleW
			e.Basis = &d.Basis
		} else {
			e.TotalJ = e.TotalJ.Plus(device.TotalJ)
			e.IdleW = e.IdleW.Plus(device.IdleW)
			e.Basis = new(e.Basis.Weaker(d.Basis))
		}
		if slices.Contains(e.Scope, d.Kind) {
			e.ByKind[d.Kind] = e.ByKind[d.Kind].Plus(device.TotalJ)
		} else {
			e.Scope = append(e.Scope, d.Kind)
			e.ByKind[d.Kind] = device.TotalJ
		}
	}
	slices.Sort(e.Scope)

	// A sum that lacks a device is not a smaller sum. Only GPUs can be absent.
	for _, a := range t.log.Absent {
		t.res.Warnings.Add(a.Code, "Energy is not known: %s.", a.Reason)
		e.TotalJ = result.Null(a.Reason)
		e.IdleW = result.Null(a.Reason)
		if _, counted := e.ByKind[sensor.GPU]; counted {
			e.ByKind[sensor.GPU] = e.TotalJ
		}
	}

	e.TotalKWh = KWh(e.TotalJ)
	e.MeanW = e.TotalJ
	e.AboveIdleJ = e.TotalJ
	e.UnattributedJ = e.TotalJ
	if e.TotalJ.Estimate != nil {
		e.MeanW = e.TotalJ.Per(t.window.Seconds())
		e.AboveIdleJ = AboveIdle(*e.TotalJ.Estimate, e.IdleW, t.window.Seconds())
	}
}

// splitEnergy divides the total by requests and tokens.
func (t *tally) splitEnergy() {
	e := &t.res.Energy
	var cutOff result.Charge
	if e.TotalJ.Estimate != nil {
		seconds := t.window.Seconds()
		if t.log.Requests.Len() > 0 {
			cutOff = t.attribute()
		}
		if seconds < steadySeconds && t.worked() {
			fix := t.forSender(fmt.Sprintf(" Send enough requests for %d s or more.", steadySeconds))
			if t.res.ExitStatus != nil {
				fix = " One run says little" + t.advise(": use %s", setting.Repeat) + "."
			}
			t.res.Warnings.Add(notice.ShortWindow, "The measurement lasted only %.2g s, too short for power to settle.%s", seconds, fix)
		}
	}
	e.JPerRequest, e.JPerOutputToken, e.JPerToken = t.ratios(e.TotalJ, cutOff.TotalJ)
	e.AboveIdleJPerRequest, e.AboveIdleJPerOutputToken, e.AboveIdleJPerToken = t.ratios(e.AboveIdleJ, cutOff.AboveIdleJ)
}

// AboveIdle is a total less what the devices would have drawn idle in that time.
func AboveIdle(total energy.Estimate, idleW result.Figure, seconds float64) result.Figure {
	if idleW.Estimate == nil {
		return idleW
	}
	above := total.Minus(idleW.Estimate.Times(seconds))
	if above.Value <= 0 {
		return result.Null("the run drew no more than the idle baseline; either the devices counted did not do the work, or they were busy during the baseline")
	}
	above.Low = max(above.Low, 0)
	return result.Known(above)
}

// ratios divides joules by requests, output tokens and all tokens. The part that
// went into cut-off requests bought tokens that were never counted, so the
// interval reaches down to the ratio without it.
func (t *tally) ratios(joules result.Figure, cutOffJ float64) (perRequest, perOutputToken, perToken result.Figure) {
	c := t.res.Requests
	switch {
	case joules.Estimate == nil:
		return joules, joules, joules
	case t.spoiledByPause() != "":
		none := result.Null(t.spoiledByPause())
		return none, none, none
	case c.InWindow == 0:
		none := result.Null("no request succeeded")
		if c.Sent == 0 {
			none = result.Null("no requests were recorded")
		} else if c.OK > 0 {
			none = result.Null("no tokens arrived inside the window")
		}
		return none, none, none
	}
	widened := *joules.Estimate
	widened.Low = max(0, widened.Low-max(0, cutOffJ))
	joules = result.Known(widened)

	per := func(what string, counts ...*int) result.Figure {
		sum := 0
		for _, n := range counts {
			if n == nil {
				return result.Null(t.counter() + " did not report its " + what)
			}
			sum += *n
		}
		if sum == 0 {
			return result.Null("there were no " + what)
		}
		return joules.Per(float64(sum))
	}
	perRequest = t.widenForEdges(joules.Per(c.InWindow), func(journal.Request) float64 { return 1 })
	perOutputToken = t.widenForEdges(per("output tokens", c.OutputTokens), func(r journal.Request) float64 { return float64(*r.OutputTokens) })
	perToken = t.widenForEdges(per("input and output tokens", c.InputTokens, c.OutputTokens), func(r journal.Request) float64 { return float64(*r.InputTokens + *r.OutputTokens) })
	return perRequest, perOutputToken, perToken
}
