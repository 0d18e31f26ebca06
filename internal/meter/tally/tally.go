// Package tally computes a result from a journal. It is the one place where
// figures are made, and it is a pure function: a live run, a killed one and an
// old one all go through Compute, and the same log always gives the same result.
package tally

import (
	"fmt"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/result"
)

// methodVersion rises whenever the same log would give other figures.
const methodVersion = 1

// steadySeconds is the window below which start-up and the edges weigh heavily.
const steadySeconds = 5

type tally struct {
	log    *journal.Log
	window *energy.Window // nil if nothing was measured
	run    *result.Run
	res    *result.Result
}

// Compute makes the result of a sealed log, for the folder dir.
func Compute(log *journal.Log, dir string) *result.Run {
	run := &result.Run{Log: log, Charges: make([]result.Charge, len(log.Requests)), Result: result.Result{
		Format: result.Format, Dir: dir, MethodVersion: methodVersion,
		Warnings: []result.Warning{}, Setup: setupOf(log),
	}}
	t := tally{log: log, window: windowOf(log), run: run, res: &run.Result}
	if w := t.window; w != nil {
		run.Origin = w.From
		t.res.Window = result.Window{Start: new(log.Header.Started.Add(w.From).UTC()), Seconds: new(w.Seconds())}
	}
	t.countRequests()
	t.judgeStatus()
	for _, n := range log.Notes {
		t.warn(n.Code, "%s", n.Message)
	}
	t.warnOfRequests()
	t.sumEnergy()
	return run
}

func (t *tally) warn(code, format string, args ...any) {
	t.res.Warnings = append(t.res.Warnings, result.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// windowOf runs from the first measured request to the end of the last. Where a
// killed run left some in flight, it runs to the last thing that was recorded.
func windowOf(log *journal.Log) *energy.Window {
	if len(log.Requests) == 0 {
		return nil
	}
	w := energy.Window{From: log.Requests[0].Start}
	open := false
	for _, r := range log.Requests {
		w.From, w.To = min(w.From, r.Start), max(w.To, r.Start)
		if r.End == nil {
			open = true
		} else {
			w.To = max(w.To, *r.End)
		}
	}
	if open {
		for _, r := range log.Readings {
			w.To = max(w.To, r.At)
		}
	}
	if w.To <= w.From {
		return nil
	}
	return &w
}

func (t *tally) judgeStatus() {
	res, end := t.res, t.log.End
	if end == nil {
		end = &journal.End{Status: journal.Interrupted}
		t.warn(Unfinished, "The run was killed. These figures come from its journal, which lacks at most the last second.")
	}
	res.Status, res.Error = end.Status, end.Error
	if res.Status == journal.Complete && res.Requests.OK == 0 && len(res.Requests.Errors) > 0 {
		res.Status, res.Error = journal.Failed, "no request succeeded: "+res.Requests.Errors[0].Message
	}
	if t.log.Damaged > 0 {
		t.warn("journal_damaged", "%d damaged entries of the journal were left out, so requests or readings may be missing. The journal is kept.", t.log.Damaged)
	}
}

// Unfinished is the code of the warning on a log that has no end.
const Unfinished = "unfinished"

func setupOf(log *journal.Log) result.Setup {
	setup := result.Setup{Setup: log.Header.Setup, Hardware: []result.Hardware{}}
	for _, d := range log.Devices {
		h := result.Hardware{ID: d.ID, Name: d.Name, PowerLimitW: d.PowerLimitW}
		if d.Driver != "" {
			h.Driver = &d.Driver
		}
		setup.Hardware = append(setup.Hardware, h)
	}
	return setup
}
