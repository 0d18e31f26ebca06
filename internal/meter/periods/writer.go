package periods

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

const (
	// mostRequests ends a period early, which bounds the memory that finishing it takes.
	mostRequests = 100_000
	// leastMargin is the readings from either side of a period that its folder has, for the edges.
	leastMargin = 10 * time.Second
	// lingering is how long a period that has ended waits for the requests that began in it.
	lingering = 10 * time.Minute
	// retryAfter is the pause after the disk has failed.
	retryAfter = 2 * time.Second
	// pruneEvery is how often old periods are removed while no new one can be begun.
	pruneEvery = time.Minute
)

// A writer turns batches into periods, on one goroutine.
type writer struct {
	Options

	periods []*period // the last is the present one, if its window has no end
	// What a new period must begin with: the latest readings, and the requests in flight.
	recent   []batch
	inFlight map[int]journal.Request
	reached  time.Duration // the end of the last batch

	// lostSince is when the record broke off, and zero while it is whole. OnUnrecorded has been
	// told of the time until lossTold.
	lostSince, lossTold time.Time
	// heldSince is when the open periods began to wait in memory for the disk, if they do.
	heldSince     time.Time
	tried, pruned time.Time // to begin a period, and to remove old ones
	unfinished    []string  // folders that the disk had no room to finish
	finished      int
	last          *result.Result
}

func newWriter(o Options) *writer { return &writer{Options: o, inFlight: map[int]journal.Request{}} }

func (w *writer) take(b batch) {
	if b.afterLoss {
		w.finishAll(w.reached, fmt.Errorf("the disk under %s is too slow to keep up", w.Parent))
		w.forgetRecent()
	}
	if w.failing() && time.Since(w.pruned) > pruneEvery { // it may be what makes room
		w.prune()
	}
	if len(w.periods) == 0 && time.Since(w.tried) > retryAfter {
		if err := w.begin(b); err != nil {
			w.breakOff(err)
		}
	}
	if !w.failing() && b.end == nil {
		w.roll(b)
	}
	w.remember(b)
	w.write(b)
	if !w.lostSince.IsZero() {
		w.OnUnrecorded(time.Since(w.lossTold))
		w.lossTold = time.Now()
	}
	switch {
	case b.end != nil:
		w.finishUnfinished()
		w.finishAll(*b.end, nil)
		w.forgetRecent()
		w.tried = time.Time{}
	case !w.failing():
		w.finishEnded(b)
	}
}

func (w *writer) failing() bool { return len(w.periods) == 0 || !w.heldSince.IsZero() }

func (w *writer) remember(b batch) {
	w.reached = b.now
	for _, r := range b.requests {
		if r.End == nil {
			w.inFlight[r.ID] = r
		} else {
			delete(w.inFlight, r.ID)
		}
	}
	b.requests = nil
	w.recent = slices.DeleteFunc(w.recent, func(old batch) bool { return old.now < max(b.shown, b.now-b.longestGap())-b.margin() })
	w.recent = append(w.recent, b)
}

func (w *writer) forgetRecent() {
	w.recent = nil
	clear(w.inFlight)
}

// write gives a batch to each open period. They outlast a disk that fails, for as long as
// their journals can hold what it refuses.
func (w *writer) write(b batch) {
	var refusal error
	for _, p := range w.periods {
		p.add(b)
		held, err := p.flush()
		if !held {
			w.finishAll(b.now, err)
			return
		}
		if err != nil {
			refusal = err
		}
	}
	switch {
	case refusal != nil && w.heldSince.IsZero():
		w.heldSince = time.Now()
		w.OnDisk(refusal.Error())
		w.Log("Traffic flows, and its records wait in memory: " + refusal.Error())
	case refusal == nil && !w.heldSince.IsZero():
		w.Log(fmt.Sprintf("The disk works again after %.0f s, and nothing was lost", time.Since(w.heldSince).Seconds()))
		w.heldSince = time.Time{}
		w.OnDisk("")
	}
}

// roll begins the next period with a batch, if one is due, so that none is shorter than a batch.
// Until a folder can be made for it, the present one goes on.
func (w *writer) roll(b batch) {
	present := w.periods[len(w.periods)-1]
	if b.from < w.due(b, present.window.From) && present.requests < mostRequests {
		return
	}
	err := w.begin(b)
	if err == nil {
		present.end(b.from)
	} else if !present.overdue {
		present.overdue = true
		w.Log("This period goes on for longer, as " + err.Error())
	}
}

// due is when a period that began then ends: at the next multiple of Roll on the clock that leaves it no sliver.
func (w *writer) due(b batch, from time.Duration) time.Duration {
	zero := b.opening[0].Header.Started
	return zero.Add(from + batchEvery - 1).Truncate(w.Roll).Add(w.Roll).Sub(zero)
}

// begin opens the folder of the period that begins with a batch.
func (w *writer) begin(first batch) error {
	w.tried = time.Now()
	p := &period{
		folder: folder.NewSink(folder.Options{Parent: w.Parent, Label: w.Header.Setup.Command, Config: w.Config}),
		window: journal.Window{From: first.from, Cut: true},
	}
	if err := p.folder.Begin(slices.Concat(first.opening, []journal.Record{{Window: &p.window}})); err != nil {
		return err
	}
	if !w.lostSince.IsZero() {
		seconds := time.Since(w.lostSince).Seconds()
		gap := notice.New(runcode.RecordingGap, "For about %.0f s before this period nothing could be written, so no result folder has that traffic.", seconds)
		p.folder.Append(journal.Record{Note: &gap})
		w.Log(fmt.Sprintf("Recording has resumed, after %.0f s", seconds))
	}
	w.periods = append(w.periods, p)
	w.lostSince = time.Time{}
	w.OnDisk("")
	for _, b := range w.recent {
		p.add(b)
	}
	for _, replica := range first.replicas {
		p.folder.Append(journal.Record{Replica: &replica})
	}
	p.add(batch{requests: slices.Collect(maps.Values(w.inFlight))})
	w.finishUnfinished()
	return nil
}

func (w *writer) breakOff(err error) {
	if w.lostSince.IsZero() {
		w.lostSince = cmp.Or(w.heldSince, time.Now())
		w.lossTold = w.lostSince
		w.Log(fmt.Sprintf("Traffic flows, but is not recorded: %v", err))
	}
	w.tried = time.Now()
	w.OnDisk(err.Error())
}

// finishEnded finishes the periods that have ended, and have nothing more to wait for.
func (w *writer) finishEnded(b batch) {
	for _, p := range slices.Clone(w.periods) {
		if p.window.To != nil && !w.awaitsMore(*p.window.To, b) {
			w.finish(p, nil)
		}
	}
}

// awaitsMore reports whether readings or requests are still to come for a period that ended then.
func (w *writer) awaitsMore(end time.Duration, b batch) bool {
	if b.shown <= end && b.now < end+b.margin()+b.longestGap() {
		return true
	}
	for _, r := range w.inFlight {
		if r.Start < end {
			return b.now < end+lingering
		}
	}
	return false
}

// finishAll ends the open periods then, in good order or for a failure.
func (w *writer) finishAll(at time.Duration, failure error) {
	if failure != nil {
		w.breakOff(failure)
	}
	for _, p := range slices.Clone(w.periods) {
		if p.window.To == nil {
			p.end(at)
		}
		w.finish(p, failure)
	}
	w.heldSince = time.Time{}
}

func (w *writer) finish(p *period, failure error) {
	end := journal.End{Status: journal.Complete}
	if failure != nil {
		end = journal.End{Status: journal.Failed, Error: failure.Error()}
	}
	p.folder.Append(journal.Record{End: &end})
	res, err := p.folder.Finish()
	if err == nil {
		w.last = res
		w.finished++
		w.Progress("Wrote " + res.Dir)
	} else {
		w.unfinished = append(w.unfinished, p.folder.Dir())
	}
	if err != nil && failure == nil {
		w.Log(err.Error())
	}
	w.prune()
	w.periods = slices.DeleteFunc(w.periods, func(open *period) bool { return open == p })
}
