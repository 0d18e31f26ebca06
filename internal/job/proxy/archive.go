package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice"
)

const (
	// periodCalls ends a period early, which bounds the memory that finishing it takes.
	periodCalls = 100_000
	// lead is the readings from before a period that its folder has, for the edge.
	lead = 10 * time.Second
	// lingering is how long a period that is over waits for the requests that began in it.
	lingering = 10 * time.Minute
	// retryAfter is the pause after the disk has failed.
	retryAfter = 2 * time.Second
	// pruneEvery is how often old periods are removed while no new one can be begun.
	pruneEvery = time.Minute
	// backlog is the bulletins, of some 0.5 s each, that may wait for a slow disk, or for a long
	// period to be finished, which can take minutes.
	backlog = 1000
)

// A bulletin is what has happened since the one before. Times are on its source's clock.
type bulletin struct {
	source    *source
	from, now time.Duration
	booked    time.Duration
	readings  []journal.Record
	requests  []journal.Request // that began, or ended
	idle      []journal.Idle
	last      bool // of its source
	afterLoss bool // one before it was dropped
}

// An archive writes the traffic and the readings to a result folder for each period. It has a
// goroutine to itself, so that a disk which fails or hangs holds up nothing else.
type archive struct {
	Options
	board     *board
	metrics   *metrics
	bulletins chan bulletin
	dropped   atomic.Bool

	periods  []*period // the last is the present one, if its window has no end
	lead     []bulletin
	reached  time.Duration
	inFlight map[int]journal.Request
	// lostSince is when the record broke off, and zero while it is whole.
	lostSince, tried, counted time.Time
	// heldSince is when the open periods began to wait in memory for the disk, if they do.
	heldSince  time.Time
	pruned     time.Time
	unfinished []string // folders that the disk had no room to finish
	finished   int
	latest     *result.Result
}

func (a *archive) post(b bulletin) {
	b.afterLoss = a.dropped.Swap(false)
	select {
	case a.bulletins <- b:
	default:
		a.dropped.Store(true)
		a.board.setDisk("the disk is too slow to keep up")
	}
}

func (a *archive) run() {
	a.finishKilled()
	for b := range a.bulletins {
		a.take(b)
	}
	a.finishAll(0, nil)
}

func (a *archive) take(b bulletin) {
	if b.afterLoss {
		a.finishAll(a.reached, fmt.Errorf("the disk under %s is too slow to keep up", a.ResultsDir))
		a.lead, a.inFlight = nil, nil
	}
	failing := len(a.periods) == 0 || !a.heldSince.IsZero()
	if failing && time.Since(a.pruned) > pruneEvery { // it may be what makes room
		a.prune()
	}
	if len(a.periods) == 0 && time.Since(a.tried) > retryAfter {
		if err := a.begin(b.source, b.from); err != nil {
			a.breakOff(err)
		}
	}
	a.reached = b.now
	a.remember(b)
	a.write(b)
	if !a.lostSince.IsZero() {
		a.metrics.unrecorded.Add(time.Since(a.counted).Seconds())
		a.counted = time.Now()
	}
	if b.last {
		a.finishAll(b.booked, nil)
		a.lead = nil
		a.inFlight = nil
		a.tried = time.Time{}
		return
	}
	if len(a.periods) == 0 || !a.heldSince.IsZero() {
		return
	}
	a.roll(b)
	a.periods = slices.DeleteFunc(a.periods, func(p *period) bool {
		over := a.isOver(p, b)
		if over {
			a.finish(p, nil)
		}
		return over
	})
}

// write gives a bulletin to each open period. They outlast a disk that fails, for as long as
// their journals can hold what it refuses.
func (a *archive) write(b bulletin) {
	var refusal error
	for _, p := range a.periods {
		held, err := p.write(b)
		if !held {
			a.finishAll(b.now, err)
			return
		}
		if err != nil {
			refusal = err
		}
	}
	switch {
	case refusal != nil && a.heldSince.IsZero():
		a.heldSince = time.Now()
		a.board.setDisk(refusal.Error())
		a.Log("Traffic flows, and its records wait in memory: " + refusal.Error())
	case refusal == nil && !a.heldSince.IsZero():
		a.Log(fmt.Sprintf("The disk works again after %.0f s, and nothing was lost", time.Since(a.heldSince).Seconds()))
		a.heldSince = time.Time{}
		a.board.setDisk("")
	}
}

// roll begins the next period, if one is due. Until a folder can be made for it, the present one goes on.
func (a *archive) roll(b bulletin) {
	present := a.periods[len(a.periods)-1]
	if b.now-present.window.From < a.Roll && present.requests < periodCalls {
		return
	}
	err := a.begin(b.source, b.now)
	if err == nil {
		present.end(b.now)
	} else if !present.overdue {
		present.overdue = true
		a.Log("This period goes on for longer, as " + err.Error())
	}
}

func (a *archive) remember(b bulletin) {
	if a.inFlight == nil {
		a.inFlight = map[int]journal.Request{}
	}
	for _, r := range b.requests {
		delete(a.inFlight, r.ID)
		if r.End == nil {
			a.inFlight[r.ID] = r
		}
	}
	b.requests = nil
	a.lead = append(slices.DeleteFunc(a.lead, func(old bulletin) bool { return old.now < b.now-lead }), b)
}

func (a *archive) isOver(p *period, b bulletin) bool {
	if p.window.To == nil || b.booked <= *p.window.To {
		return false
	}
	for _, r := range a.inFlight {
		if r.Start < *p.window.To {
			return b.now-*p.window.To > lingering
		}
	}
	return true
}

// begin opens the folder of the period that begins then.
func (a *archive) begin(s *source, from time.Duration) error {
	host, _ := os.Hostname()
	setup := journal.Setup{Wattmark: a.Version, Command: "proxy", Host: host, URL: a.ShownUpstream(), Name: "traffic to " + a.ShownUpstream()}
	a.tried = time.Now()
	m, err := meter.Start(meter.Options{
		Parent: a.ResultsDir, Label: folderLabel, Config: a.Stored(a.Choice.Measurement),
		Header: journal.Header{Started: s.zero.UTC(), Setup: setup, Rates: a.Choice.Rates, Facts: journal.Facts{PassingTraffic: true, Names: a.Choice.Names}},
	})
	if err != nil {
		return err
	}
	p := &period{meter: m, window: journal.Window{From: from, Cut: true}}
	for _, r := range append(slices.Clone(s.opening), journal.Record{Window: &p.window}) {
		m.Record(r)
	}
	if !a.lostSince.IsZero() {
		seconds := time.Since(a.lostSince).Seconds()
		m.Warn(notice.RecordingGap, "For about %.0f s before this period nothing could be written, so no result folder has that traffic.", seconds)
		a.Log(fmt.Sprintf("Recording has resumed, after %.0f s", seconds))
	}
	a.periods = append(a.periods, p)
	a.lostSince = time.Time{}
	a.board.setDisk("")
	for _, b := range a.lead {
		p.add(b)
	}
	p.add(bulletin{requests: slices.Collect(maps.Values(a.inFlight))})
	a.unfinished = slices.DeleteFunc(a.unfinished, func(dir string) bool {
		_, err := meter.OpenResult(dir)
		return err != nil || store.Finished(dir)
	})
	return nil
}

func (a *archive) breakOff(err error) {
	if a.lostSince.IsZero() {
		a.lostSince = cmp.Or(a.heldSince, time.Now())
		a.counted = a.lostSince
		a.Log(fmt.Sprintf("Traffic flows, but is not recorded: %v", err))
	}
	a.tried = time.Now()
	a.board.setDisk(err.Error())
}

// finishAll ends the open periods then, in good order or for a failure.
func (a *archive) finishAll(at time.Duration, failure error) {
	if failure != nil {
		a.breakOff(failure)
	}
	for _, p := range a.periods {
		if p.window.To == nil && at > 0 {
			p.end(at)
		}
		a.finish(p, failure)
	}
	a.periods = nil
	a.heldSince = time.Time{}
}

func (a *archive) finish(p *period, failure error) {
	end := journal.End{Status: journal.Complete}
	if failure != nil {
		end = journal.End{Status: journal.Failed, Error: failure.Error()}
	}
	res, err := p.meter.Finish(end)
	if err == nil {
		a.latest = res
		a.finished++
		a.Progress("Wrote " + res.Dir)
	} else if a.unfinished = append(a.unfinished, p.meter.Dir()); failure == nil {
		a.Log(err.Error())
	}
	a.prune()
}
