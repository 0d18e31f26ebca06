package service

import (
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// Traffic is the requests that a command sees, and holds until their energy is known.
type Traffic interface {
	// RecordTo changes the recorder, tells it of the requests in flight, and returns that moment.
	RecordTo(*meter.Recorder) time.Time
	// Quiet is since when nothing has been in flight, which is zero if nothing ever was.
	Quiet() (since time.Time, ok bool)
	// InFlight counts the requests that have not ended, and Unsettled those that await their energy.
	InFlight() int
	Unsettled() int
	// Around gives the requests that were in flight between two times of the recorder's.
	Around(from, to time.Duration) (runlog.Requests, Charger)
	// Settle closes the requests that had ended by then. With a reason, the time since the last
	// settling has no energy.
	Settle(until time.Time, reason string)
	// Forget drops the settled requests that ended before then.
	Forget(before time.Time)
	// CutOff says that the requests which are cancelled from now on were ended by the service.
	CutOff()
}

// A Charger gives some requests their shares of a part that began then. No scrape sees it half done.
type Charger func(part *tally.Part, since time.Time)

type noTraffic struct{}

func (noTraffic) RecordTo(*meter.Recorder) time.Time { return time.Now() }
func (noTraffic) Quiet() (time.Time, bool)           { return time.Time{}, true }
func (noTraffic) InFlight() int                      { return 0 }
func (noTraffic) Unsettled() int                     { return 0 }
func (noTraffic) Settle(time.Time, string)           {}
func (noTraffic) Forget(time.Time)                   {}
func (noTraffic) CutOff()                            {}

func (noTraffic) Around(_, _ time.Duration) (runlog.Requests, Charger) {
	return runlog.Requests{}, func(*tally.Part, time.Time) {}
}
