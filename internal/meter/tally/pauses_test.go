package tally

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
)

// pausedRun has so many requests of a second, one after another, of which the third meets a pause of 3 s.
func pausedRun(requests int) *draft {
	log := example()
	log.Requests, log.Pauses = nil, []journal.Span{{From: 4*s + s/2, To: 7*s + s/2}}
	at := 2 * s
	for id := range requests {
		end := at + s
		if id == 2 {
			end += 3 * s
		}
		log.Requests = append(log.Requests, journal.Request{Phase: journal.Measured, ID: id, Start: at, End: &end, InputTokens: new(5), OutputTokens: new(10)})
		at = end
	}
	var readings []journal.Reading
	for t := time.Duration(0); t <= at+s; t += s / 4 {
		readings = append(readings, journal.Reading{Since: t - s/4, At: t, Joules: new(100 * t.Seconds())})
	}
	log.Readings = journal.Rows(readings)
	return log
}

func TestAPauseIsNotTheServersLatency(t *testing.T) {
	r := compute(t, pausedRun(400)).Result
	if r.LatencyMS.Request.Max != 1000 {
		t.Errorf("the worst latency is %g ms", r.LatencyMS.Request.Max)
	}
	if r.Status != journal.Complete {
		t.Errorf("a pause of under 1 %% made the run %s", r.Status)
	}
	if got := fmt.Sprintf("%+v", r.Gaps); got != "[{Of:client Device: StartS:2.5 Seconds:3 Reason:wattmark was not running}]" {
		t.Errorf("got gaps %s", got)
	}
}

func TestALongPauseLeavesNoRate(t *testing.T) {
	r := compute(t, pausedRun(10)).Result
	if r.Status != journal.Failed {
		t.Errorf("the run is %s", r.Status)
	}
	if r.Requests.PerSecond != nil {
		t.Errorf("got %g requests a second", *r.Requests.PerSecond)
	}
	if !strings.Contains(r.Energy.JPerOutputToken.Reason, "suspended for 3.0 s of the 13.0 s") {
		t.Errorf("got %+v for a token", r.Energy.JPerOutputToken)
	}
}
