package tally

import (
	"math"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

func TestEveryGapIsListed(t *testing.T) {
	for _, counter := range []bool{true, false} {
		log := example()
		log.Devices[0].Traits, log.Requests = energy.Traits{Period: s / 10}, nil
		log.Faults = []journal.Fault{{At: 20*s + s/10, Message: "refused"}}
		log.Outages = []journal.Outage{{Began: log.Header.Started.Add(58 * s), Lasted: 9 * s, Message: "full"}}
		var readings []journal.Reading
		for at, last := s/10, time.Duration(0); at <= 63*s; at += s / 10 {
			if at > 20*s && at < 25*s {
				continue
			}
			r := journal.Reading{Since: last, At: at, Watts: new(250 + math.Sin(float64(at)))}
			if last = at; counter {
				r.Joules = new(250 * at.Seconds())
			}
			readings = append(readings, r)
		}
		log.Readings = journal.Rows(readings)
		for at := 2 * s; at < 62*s; at += s {
			r := journal.Request{Phase: journal.Measured, ID: len(log.Requests), Start: at, End: new(at + s)}
			if at == 10*s || at >= 40*s && at <= 43*s {
				r.Error = "status 503"
			}
			log.Requests = append(log.Requests, r)
		}
		run := compute(t, log)
		want := []result.Gap{
			{Of: "sensor", Device: "a", StartS: 18, Seconds: 5, Reason: "refused"},
			{Of: "server", StartS: 38, Seconds: 3, Reason: "status 503"},
			{Of: "disk", StartS: 56, Seconds: 4, Reason: "full"},
		}
		if len(run.Result.Gaps) != len(want) {
			t.Fatalf("with a counter: %v; got %+v", counter, run.Result.Gaps)
		}
		for i, got := range run.Result.Gaps {
			if w := want[i]; got.Of != w.Of || got.Device != w.Device || got.Reason != w.Reason || math.Abs(got.StartS-w.StartS) > 0.3 || math.Abs(got.Seconds-w.Seconds) > 0.3 {
				t.Errorf("with a counter: %v; got %+v, want %+v", counter, got, w)
			}
		}
		sum := run.Result.Energy.UnattributedJ.Estimate.Value
		for i, c := range run.Charges {
			if unseen := math.IsNaN(c.TotalJ); !unseen {
				sum += c.TotalJ
			} else if i < 17 || i > 23 {
				t.Errorf("request %d has no energy", i)
			}
		}
		if total := run.Result.Energy.TotalJ.Estimate.Value; !math.IsNaN(run.Charges[20].TotalJ) || math.Abs(sum-total) > 1e-6 {
			t.Errorf("a request in the gap has %v J, and all add up to %v of %v", run.Charges[20].TotalJ, sum, total)
		}
	}
}
