package experiment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// A phase in which nothing has succeeded is given up once this many of its first
// requests have failed, and this long has passed: soon enough to save an hour at a
// low rate, late enough that a short run counts every failure.
const (
	hopelessFailures = 20
	hopelessAfter    = 5 * time.Second
)

// outagePace holds back a closed loop that runs for a time while its server is down. It would
// otherwise fill the journal with tens of thousands of refusals a second.
const outagePace = 100 * time.Millisecond

// A stretch is some requests of one phase, sent without a pause.
type stretch struct {
	phase   journal.Phase
	pattern load.Pattern
	count   int // 0 for as many as are admitted
	// admit, if set, is asked when each is due whether to send it.
	admit func(due time.Time) bool
	// until, if set, ends the sending. Those in flight are waited for.
	until context.Context
	// succeeded, if set, is told each good request's latency, from many goroutines.
	succeeded func(time.Duration)
}

// numbering gives each request of a stretch its id, and its item.
func (r *run) numbering(s stretch) func(n int) (int, workload.Item) {
	stage, first := Measuring, 0
	if s.phase == journal.WarmUp {
		stage, first = WarmingUp, r.warmedUp
	}
	r.progress.enter(stage, s.count)
	return func(n int) (int, workload.Item) {
		if s.phase == journal.WarmUp {
			return first + n, r.source.Item(-1 - first - n)
		}
		return n, r.source.Item(n)
	}
}

// drive sends a stretch, and returns when all of it is over. It returns an error only
// if it was stopped before that.
func (r *run) drive(ctx context.Context, s stretch) (outcome, error) {
	item := r.numbering(s)
	pauses := watchPauses(r.meter)
	defer pauses.stop()
	if r.batched() {
		return r.driveBatches(ctx, s, item)
	}
	d := &driver{run: r, stretch: s, began: time.Now(), spent: watchSelf(r.host.Usage), pauses: pauses}
	var prepared atomic.Int64
	s.pattern.Run(cmp.Or(s.until, ctx), cmp.Or(s.count, math.MaxInt), func(n int) load.Send {
		prepared.Add(1)
		began := time.Now()
		id, item := item(n)
		request := r.client.NewRequest(promptOf(item))
		record := newRecord(s.phase, id, item)
		d.making.Add(int64(time.Since(began)))
		return func(due time.Time) {
			if s.admit == nil || s.admit(due) {
				d.exchange(ctx, n, record, request, due)
			}
		}
	})
	r.warmedUp += int(prepared.Load())
	return d.end(ctx)
}

// A driver sees a stretch's requests through.
type driver struct {
	*run
	stretch
	began         time.Time
	spent         func() journal.Client
	pauses        *pauseWatch
	making        atomic.Int64 // the nanoseconds that went into making requests
	counting      sync.WaitGroup
	firstFailures atomic.Int64 // later ones may fail only because these fill the server
}

// exchange sends the stretch's request n, and records all that comes of it.
func (d *driver) exchange(ctx context.Context, n int, record journal.Request, request protocol.Request, due time.Time) protocol.Reply {
	record, reply := d.send(ctx, record, request, due)
	if record.Error != "" && d.pauses.pausedSince(record.Start) {
		record.Error = "wattmark was suspended during the request, which may be why " + record.Error
	}
	if reply.NeedsCount() {
		// Off this goroutine, so that the next request does not wait for it.
		uncounted, record := reply, record
		d.counting.Go(func() { d.finish(ctx, record, &uncounted) })
	} else {
		d.finish(ctx, record, &reply)
	}
	if record.CutOff {
		return reply
	}
	if reply.Err != nil && n < hopelessFailures {
		d.firstFailures.Add(1)
	} else if reply.Err == nil && d.succeeded != nil {
		d.succeeded(reply.End.Sub(due))
	}
	soFar := d.progress.count(reply.Err, reply.End)
	if _, closed := d.pattern.(load.Concurrency); closed && d.count == 0 && soFar.inARow > hopelessFailures {
		_ = meter.Sleep(cmp.Or(d.until, ctx), time.Until(due.Add(outagePace))) // the loop sees for itself that it is over
	}
	if soFar.ok == 0 && d.firstFailures.Load() == hopelessFailures && time.Since(d.began) > hopelessAfter {
		d.abort(fmt.Errorf("the first %d requests all failed, so the rest were not sent: %w", hopelessFailures, reply.Err))
	}
	return reply
}

func (d *driver) end(ctx context.Context) (outcome, error) {
	d.quietSince = d.meter.Now()
	if d.phase == journal.Measured {
		spent := d.spent()
		if slots, closed := d.pattern.(load.Concurrency); closed {
			spent.Slots = int(slots)
			spent.Between = time.Duration(d.making.Load())
		}
		d.meter.Record(journal.Record{Client: &spent})
	}
	d.counting.Wait()
	o := d.progress.outcome()
	if d.count == 0 || o.ok+o.failed < d.count {
		return o, context.Cause(ctx)
	}
	return o, nil
}

// driveBatches hands the prompts to a worker: all at once, unless the engine is one that
// leaves the batching to its caller. A batch that fails ends the run.
func (r *run) driveBatches(ctx context.Context, s stretch, item func(int) (int, workload.Item)) (outcome, error) {
	size := s.count
	if given, ok := r.cfg.Launch.BatchSize(); ok {
		size = given
	}
	for first := 0; first < s.count; first += size {
		var records []journal.Request
		var prompts []string
		for n := first; n < min(first+size, s.count); n++ {
			id, item := item(n)
			records = append(records, newRecord(s.phase, id, item))
			prompts = append(prompts, item.Prompt)
		}
		due := time.Now()
		for i := range records {
			records[i].Start = r.meter.At(due)
			r.meter.Request(records[i])
		}
		r.waiting.Add(1)
		replies, peak := r.client.Generate(ctx, prompts)
		r.waiting.Add(-1)
		r.answered.Add(1)
		r.quietSince = r.meter.Now()
		r.warmedUp += len(prompts)
		r.peakBytes = max(r.peakBytes, peak)
		for i, reply := range replies {
			r.finish(ctx, r.timed(ctx, records[i], reply, due), &reply)
			r.progress.count(reply.Err, reply.End)
		}
		if err := replies[0].Err; err != nil {
			return r.progress.outcome(), cmp.Or(context.Cause(ctx), fmt.Errorf("the engine failed on a batch of %d: %w", len(prompts), err))
		}
	}
	return r.progress.outcome(), nil
}

func newRecord(phase journal.Phase, id int, item workload.Item) journal.Request {
	return journal.Request{Phase: phase, ID: id, Model: item.Model, AskedInput: asked(item.InputTokens), AskedOutput: asked(item.OutputTokens)}
}

func asked(tokens int) *int {
	if tokens == 0 {
		return nil
	}
	return &tokens
}

// send records that the request left, sends it, and adds its times to the record.
func (r *run) send(ctx context.Context, record journal.Request, request protocol.Request, due time.Time) (journal.Request, protocol.Reply) {
	record.Start = r.meter.At(due)
	r.meter.Request(record)
	r.waiting.Add(1)
	reply := r.client.Send(ctx, request)
	r.waiting.Add(-1)
	r.answered.Add(1)
	return r.timed(ctx, record, reply, due), reply
}

func (r *run) timed(ctx context.Context, record journal.Request, reply protocol.Reply, due time.Time) journal.Request {
	at := func(t time.Time) *time.Duration {
		if t.IsZero() {
			return nil
		}
		return new(r.meter.At(t))
	}
	record.Lag, record.SecondToken = reply.Sent.Sub(due), at(reply.SecondToken)
	record.FirstToken, record.LastToken, record.End = at(reply.FirstToken), at(reply.LastToken), at(reply.End)
	if reply.Err != nil {
		record.CutOff = ctx.Err() != nil
		if !record.CutOff {
			record.Error = r.server.scrub(reply.Err.Error())
			r.server.noteFailure()
		}
	}
	return record
}

// finish adds the reply's counts to the record, and writes it.
func (r *run) finish(ctx context.Context, record journal.Request, reply *protocol.Reply) {
	if reply.NeedsCount() {
		r.client.Count(context.WithoutCancel(ctx), reply) // it finished, even if the run did not
	}
	record.InputTokens = reply.InputTokens
	record.OutputTokens = reply.OutputTokens
	record.CachedTokens = reply.CachedTokens
	record.FirstTokens = reply.FirstTokens()
	record.TokenSource = reply.TokenSource
	record.FinishReason = reply.FinishReason
	record.ModelLoad = reply.ModelLoad
	r.noteModel(record, reply.Model)
	r.meter.Request(record)
}
