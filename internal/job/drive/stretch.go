package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A stretch in which nothing has succeeded is given up once this many of its first
// requests have failed, and this long has passed: soon enough to save an hour at a
// low rate, late enough that a short run counts every failure.
const (
	hopelessFailures = 20
	hopelessAfter    = 5 * time.Second
)

// outagePace holds back a closed loop that runs for a time while its server is down. It would
// otherwise fill the journal with tens of thousands of refusals a second.
const outagePace = 100 * time.Millisecond

// A Stretch is some requests of one phase, sent without a pause.
type Stretch struct {
	Phase   journal.Phase
	Source  workload.Source
	Pattern load.Pattern
	Count   int // 0 for as many as there is time for
	// Until, if set, ends the sending, and must end with the stretch's context. Those in flight are waited for.
	Until context.Context
	// Deadline, if set, ends it too.
	Deadline spec.Deadline

	// admit, if set, is asked when each is due whether to send it.
	admit func(due time.Time) bool
	// succeeded, if set, is told each good request's latency, from many goroutines.
	succeeded func(time.Duration)
}

// Pace is the pattern of some traffic in a phase. The warm-up has arrivals of its own.
func Pace(t spec.Traffic, phase journal.Phase) load.Pattern {
	if t.Rate == 0 {
		return load.Concurrency(max(t.Concurrency, 1))
	}
	seed := uint64(t.Seed)
	if phase == journal.WarmUp {
		seed += 1 << 32
	}
	return load.Arrivals{Rate: t.Rate, Burstiness: t.Burstiness, Seed: seed, Cap: t.Cap}
}

// An Outcome is how a stretch's requests ended. Those that were cut off are left out.
type Outcome struct {
	OK, Failed int
	LastError  error

	failedInARow int
	lastEnd      time.Time
}

// Send sends a stretch, and returns when all of it is over. It returns an error only
// if it was stopped, or given up, before that.
func (d *Driver) Send(ctx context.Context, stretch Stretch) (Outcome, error) {
	ctx, s := d.begin(ctx, stretch)
	defer s.close()
	if d.options.Batched {
		return s.sendBatches(ctx)
	}
	var prepared atomic.Int64
	s.Pattern.Run(s.Until, cmp.Or(s.Count, math.MaxInt), func(n int) load.Send {
		prepared.Add(1)
		began := time.Now()
		record, item := s.item(n)
		prompt := promptOf(item)
		prompt.KeepText = s.keeps(s.Phase)
		request := d.server.assign(&record, cmp.Or(item.Conversation, n+1)-1).NewRequest(prompt)
		s.making.Add(int64(time.Since(began)))
		return func(due time.Time) {
			if s.admit == nil || s.admit(due) {
				s.exchange(ctx, n, &record, request, due)
			}
		}
	})
	d.warmedUp += int(prepared.Load())
	return s.end(ctx)
}

// A sending is a stretch under way.
type sending struct {
	*Driver
	Stretch
	firstID int
	began   time.Time
	giveUp  context.CancelCauseFunc
	spent   func() journal.Client
	pauses  *pauseWatch

	making        atomic.Int64   // the nanoseconds that went into making requests
	counting      sync.WaitGroup // the replies whose tokens are being counted
	firstFailures atomic.Int64   // later ones may fail only because these fill the server

	mu      sync.Mutex
	outcome Outcome
}

// begin starts a stretch, whose context also ends if it is given up. The caller must close it.
func (d *Driver) begin(ctx context.Context, stretch Stretch) (context.Context, *sending) {
	d.options.Watcher.Began(stretch.Phase, stretch.Count)
	s := &sending{Driver: d, Stretch: stretch, began: time.Now(), spent: watchSelf(d.options.Usage), pauses: watchPauses(d.recorder)}
	if s.Phase == journal.WarmUp {
		s.firstID = d.warmedUp
	}
	ctx, cutOff := context.WithCancelCause(ctx)
	until, stopSending := context.WithCancel(cmp.Or(s.Until, ctx))
	s.Until = until
	lift := keepTo(s.Deadline, stopSending, cutOff)
	s.giveUp = func(cause error) {
		lift()
		stopSending()
		cutOff(cause)
	}
	return ctx, s
}

// errGraceOver cuts off the requests that outlast a deadline's grace. The stretch has then ended as planned.
var errGraceOver = errors.New("the grace period is over")

// keepTo sets the timers of a deadline, if there is one.
func keepTo(d spec.Deadline, stopSending func(), cutOff context.CancelCauseFunc) (lift func()) {
	if d.Seconds == 0 {
		return func() {}
	}
	sending := time.AfterFunc(duration(d.Seconds), stopSending)
	waiting := time.AfterFunc(duration(d.Seconds+d.GraceSeconds), func() {
		stopSending() // first, or with no grace a closed loop could start another
		cutOff(errGraceOver)
	})
	return func() {
		sending.Stop()
		waiting.Stop()
	}
}

func (s *sending) close() {
	s.pauses.stop()
	s.giveUp(nil)
}

// item is the stretch's request n. Those of a warm-up count down from -1 in their source.
func (s *sending) item(n int) (journal.Request, workload.Item) {
	id := s.firstID + n
	place := id
	if s.Phase == journal.WarmUp {
		place = -1 - id
	}
	item := s.Source.Item(place)
	s.keepAsked(s.Phase, id, item)
	return newRecord(s.Phase, id, item), item
}

// exchange sends the stretch's request n, and records all that comes of it.
func (s *sending) exchange(ctx context.Context, n int, record *journal.Request, request protocol.Request, due time.Time) protocol.Reply {
	reply := s.send(ctx, record, request, due)
	if record.Error != "" && s.pauses.pausedSince(record.Start) {
		record.Error = "wattmark was suspended during the request, which may be why " + record.Error
	}
	if reply.NeedsCount() {
		s.finishLater(ctx, record, &reply)
	} else {
		s.finish(ctx, record, &reply)
	}
	if record.CutOff {
		return reply
	}
	soFar := s.count(reply.Err, reply.End)
	if reply.Err != nil {
		s.afterFailure(n, due, soFar)
	} else if s.succeeded != nil {
		s.succeeded(reply.End.Sub(due))
	}
	return reply
}

// finishLater counts a reply's tokens off this goroutine, so that the next request does not wait for it.
func (s *sending) finishLater(ctx context.Context, record *journal.Request, reply *protocol.Reply) {
	// The copies keep the usual case off the heap.
	ownRecord := *record
	ownReply := *reply
	s.counting.Go(func() { s.finish(ctx, &ownRecord, &ownReply) })
}

// afterFailure slows a stretch down, or gives it up, if failing is all that it does.
func (s *sending) afterFailure(n int, due time.Time, soFar Outcome) {
	if n < hopelessFailures {
		s.firstFailures.Add(1)
	}
	_, closed := s.Pattern.(load.Concurrency)
	if closed && s.Count == 0 && soFar.failedInARow > hopelessFailures {
		_ = meter.Sleep(s.Until, time.Until(due.Add(outagePace))) // the loop sees for itself that it is over
	}
	if soFar.OK == 0 && s.firstFailures.Load() == hopelessFailures && time.Since(s.began) > hopelessAfter {
		s.giveUp(fmt.Errorf("the first %d requests all failed, so the rest were not sent: %w", hopelessFailures, soFar.LastError))
	}
}

// count adds a request that is over to the outcome, and returns that.
func (s *sending) count(failure error, end time.Time) Outcome {
	s.options.Watcher.Counted(failure != nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	o := &s.outcome
	if end.After(o.lastEnd) {
		o.lastEnd = end
	}
	if failure == nil {
		o.OK++
		o.failedInARow = 0
	} else {
		o.Failed++
		o.failedInARow++
		o.LastError = failure
	}
	return *o
}

// end follows the stretch's last reply.
func (s *sending) end(ctx context.Context) (Outcome, error) {
	s.quietSince = s.recorder.Now()
	if s.Phase == journal.Measured {
		spent := s.spent()
		if slots, closed := s.Pattern.(load.Concurrency); closed {
			spent.Slots = int(slots)
			spent.Between = time.Duration(s.making.Load())
		}
		s.recorder.Record(journal.Record{Client: &spent})
	}
	s.counting.Wait()
	cause := context.Cause(ctx)
	endedEarly := s.Count == 0 || s.outcome.OK+s.outcome.Failed < s.Count
	if endedEarly && !errors.Is(cause, errGraceOver) {
		return s.outcome, cause
	}
	return s.outcome, nil
}
