// Package tally computes a result from a journal. It is the one place where
// figures are made, and it is a pure function: a live run, a killed one and an
// old one all go through Compute, and the same log always gives the same result.
// The devices' part of that is in package draw.
package tally

import (
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// methodVersion rises whenever the same log would give other figures.
const methodVersion = 5

type tally struct {
	log       *runlog.Log
	window    *energy.Window   // nil if nothing was measured
	cut       bool             // the work goes on beside it
	quietFrom *time.Duration   // when the work ended, if nothing follows it
	outcomes  []energy.Outcome // by device
	run       *result.Run
	res       *result.Result
}

// Compute makes the result of a sealed log, for the folder dir, and in the log sets
// aside the requests that lie outside the window. It fails only if the
// log's tables cannot be read.
func Compute(log *runlog.Log, dir string) (*result.Run, error) {
	t, err := newTally(log, dir)
	if err != nil {
		return nil, err
	}
	t.judgeStatus()
	t.judgePauses()
	t.res.Warnings = append(t.res.Warnings, log.Notes...)
	t.warnOfRequests()
	t.res.Client = t.judgeClient()
	t.res.Goodput = t.goodput()
	t.res.ByModel = t.byModel()
	t.res.ByReplica = t.byReplica()
	t.res.Overload = t.overload()
	t.measureLengths()
	t.warnOfEdges()
	if err := t.measureDevices(log.Requests.Len() > 0 || t.passingTraffic()); err != nil {
		return nil, err
	}
	if err := t.splitEnergy(); err != nil {
		return nil, err
	}
	if err := t.readServers(); err != nil {
		return nil, err
	}
	t.listGaps()
	t.res.SLO = t.judgeSLO()
	t.res.Compute = t.compute()
	t.res.Footprint = Footprint(t.res.Energy, log.Header.Rates)
	return t.run, nil
}

// newTally finds the window and counts the requests.
func newTally(log *runlog.Log, dir string) (*tally, error) {
	run := &result.Run{Log: log, Result: result.Result{
		Format: result.Format, Dir: dir, MethodVersion: methodVersion,
		Warnings: notice.List{}, Setup: setupOf(log),
	}}
	whole := PlanOf(log)
	t := &tally{log: log, window: whole.Window, cut: whole.Cut, quietFrom: whole.QuietFrom, run: run, res: &run.Result}
	var err error
	t.res.Window.Method, err = t.narrow()
	if err != nil {
		return nil, err
	}
	t.setAside()
	w := t.window
	if w != nil {
		run.Origin = w.From
		t.res.Window.Seconds = new(w.Seconds())
		if !log.Header.Undated {
			t.res.Window.Start = new(log.Header.Started.Add(w.From).UTC())
		}
	}
	t.countRequests()
	return t, nil
}

// passingTraffic reports whether the log is a stretch of other people's traffic, which goes on beside it.
func (t *tally) passingTraffic() bool { return t.log.Header.Facts.PassingTraffic }

// forSender is text, unless the user does not send the load and so cannot change it.
func (t *tally) forSender(text string) string {
	if t.passingTraffic() {
		return ""
	}
	return text
}

// advise is a piece of advice that names settings, or "" if the user lacks one of them.
func (t *tally) advise(format string, settings ...any) string {
	return t.log.Header.Facts.Names.Advise(format, settings...)
}

func (t *tally) judgeStatus() {
	res, end := t.res, t.log.End
	if end == nil {
		end = &journal.End{Status: journal.Interrupted}
		t.res.Warnings.Add(runcode.Unfinished, "The run was killed, or lost its disk. These figures come from its journal, and end at most a second before that.")
	}
	res.Status = end.Status
	res.Error = end.Error
	res.ExitStatus = end.ExitStatus
	res.EngineLog = end.Log
	if res.Status == journal.Complete && !t.served() && len(res.Requests.Errors) > 0 {
		res.Status = journal.Failed
		res.Error = "no request succeeded: " + res.Requests.Errors[0].Message
	}
	if t.log.Damaged > 0 {
		t.res.Warnings.Add(runcode.JournalDamaged, "%d damaged entries of the journal were left out, so requests or readings may be missing. The journal is kept.", t.log.Damaged)
	}
}

func setupOf(log *runlog.Log) result.Setup {
	setup := result.Setup{Setup: log.Header.Setup, Hardware: []result.Hardware{}}
	if log.End != nil && log.End.RepliedModels != nil {
		setup.RepliedModels = log.End.RepliedModels
	}
	for _, d := range sensor.Counted(log.Devices) {
		h := result.Hardware{ID: d.ID, Name: d.Name, PowerLimitW: d.PowerLimitW}
		if d.Driver != "" {
			h.Driver = &d.Driver
		}
		setup.Hardware = append(setup.Hardware, h)
	}
	return setup
}
