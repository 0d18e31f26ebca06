package tally

import (
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file allows for the times in which wattmark itself did not run.

const (
	// pauseTolerance is the share of the window for which the load may have been missing.
	pauseTolerance = 0.01
	notRunning     = "wattmark was not running"
)

// metPause reports whether wattmark stopped while a request was due or in flight, so that
// its times are not the server's.
func metPause(log *runlog.Log, r journal.Request) bool {
	return r.End != nil && log.PausedFor(0, energy.Window{From: r.Start, To: *r.End})
}

// paused is how much of the window wattmark missed.
func (t *tally) paused() (lasted time.Duration) {
	if t.window == nil {
		return 0
	}
	for _, p := range t.log.Pauses {
		lasted += max(0, min(p.To, t.window.To)-max(p.From, t.window.From))
	}
	return lasted
}

// spoiledByPause says why no figure for each second, request or token holds, or gives "".
func (t *tally) spoiledByPause() string {
	seconds := t.paused().Seconds()
	if seconds == 0 || seconds <= pauseTolerance*t.window.Seconds() {
		return ""
	}
	return fmt.Sprintf("wattmark was suspended for %.1f s of the %.1f s, and sent no load then; run it again without stopping it", seconds, t.window.Seconds())
}

func (t *tally) judgePauses() {
	lasted := t.paused()
	if lasted == 0 {
		return
	}
	t.res.Warnings.Add(runcode.ClientSuspended, "wattmark itself was not running for %.1f s, as after Ctrl-Z or in a frozen container. Latency leaves out the requests of that time.", lasted.Seconds())
	reason := t.spoiledByPause()
	if reason == "" {
		return
	}
	t.res.Requests.PerSecond = nil
	t.res.Requests.OutputTokensPerSecond = nil
	if t.res.Status == journal.Complete {
		t.res.Status = journal.Failed
		t.res.Error = reason
	}
}
