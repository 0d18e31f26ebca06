package experiment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/journal"
	"github.com/wattmark/wattmark/internal/load"
	"github.com/wattmark/wattmark/internal/protocol"
	"github.com/wattmark/wattmark/internal/workload"
)

// A phase in which nothing has succeeded is given up once this many of its first
// requests have failed, and this long has passed: soon enough to save an hour at a
// low rate, late enough that a short run counts every failure.
const (
	hopelessFailures = 20
	hopelessAfter    = 5 * time.Second
)

// drive sends one phase's requests, and returns when all are over. It returns an
// error only if it was stopped before that.
func (r *run) drive(ctx context.Context, phase journal.Phase, count int) (outcome, error) {
	stage, number := Measuring, func(id int) int { return id }
	if phase == journal.WarmUp {
		stage, number = WarmingUp, func(id int) int { return -1 - id }
	}
	r.progress.enter(stage, count)
	began := time.Now()
	var counting sync.WaitGroup
	var firstFailures atomic.Int64 // later ones may fail only because these fill the server
	pattern(r.cfg.Traffic).Run(ctx, count, func(id int) load.Send {
		item := r.source.Item(number(id))
		request := r.client.NewRequest(item.Prompt, item.OutputTokens)
		return func(due time.Time) {
			record := journal.Request{Phase: phase, ID: id, AskedInput: asked(item.InputTokens), AskedOutput: asked(item.OutputTokens)}
			record, reply := r.send(ctx, record, request, due)
			if reply.NeedsCount() {
				// Off this goroutine, so that the next request does not wait for it.
				counting.Go(func() { r.finish(ctx, record, &reply) })
			} else {
				r.finish(ctx, record, &reply)
			}
			if record.CutOff {
				return
			}
			if reply.Err != nil && id < hopelessFailures {
				firstFailures.Add(1)
			}
			if r.progress.count(reply.Err).ok == 0 && firstFailures.Load() == hopelessFailures && time.Since(began) > hopelessAfter {
				r.abort(fmt.Errorf("the first %d requests all failed, so the rest were not sent: %w", hopelessFailures, reply.Err))
			}
		}
	})
	r.quietSince = r.meter.Now()
	counting.Wait()
	o := r.progress.outcome()
	if o.ok+o.failed < count {
		return o, context.Cause(ctx)
	}
	return o, nil
}

func asked(tokens int) *int {
	if tokens == 0 {
		return nil
	}
	return &tokens
}

// send records that the request left, sends it, and adds its times to the record.
func (r *run) send(ctx context.Context, record journal.Request, request protocol.Request, due time.Time) (journal.Request, protocol.Reply) {
	at := func(t time.Time) *time.Duration {
		if t.IsZero() {
			return nil
		}
		return new(r.meter.At(t))
	}
	record.Start = r.meter.At(due)
	r.meter.Request(record)
	reply := r.client.Send(ctx, request)
	record.Lag = reply.Sent.Sub(due)
	record.FirstToken, record.LastToken, record.End = at(reply.FirstToken), at(reply.LastToken), at(reply.End)
	if reply.Err != nil {
		if record.CutOff = ctx.Err() != nil; !record.CutOff {
			record.Error = reply.Err.Error()
		}
	}
	return record, reply
}

// finish adds the reply's counts to the record, and writes it.
func (r *run) finish(ctx context.Context, record journal.Request, reply *protocol.Reply) {
	if reply.NeedsCount() {
		r.client.Count(context.WithoutCancel(ctx), reply) // it finished, even if the run did not
	}
	record.InputTokens, record.OutputTokens, record.CachedTokens = reply.InputTokens, reply.OutputTokens, reply.CachedTokens
	record.TokenSource, record.FinishReason, record.ModelLoad = reply.TokenSource, reply.FinishReason, reply.ModelLoad
	r.meter.Request(record)
}

// calibrate fits synthetic prompts to the server's own token count. These probes
// are the only generation that a run does without being asked.
func (r *run) calibrate(ctx context.Context) error {
	synthetic, ok := r.source.(*workload.Synthetic)
	if !ok {
		return nil
	}
	r.progress.enter(Calibrating, 0)
	probes := 0
	err := synthetic.Calibrate(func(prompt string) (int, error) {
		record, reply := r.send(ctx, journal.Request{Phase: journal.Calibration, ID: probes}, r.client.NewProbe(prompt), time.Now())
		r.finish(ctx, record, &reply)
		probes++
		switch {
		case reply.Err != nil:
			return 0, reply.Err
		case reply.InputTokens == nil:
			return 0, errors.New("the server does not count input tokens")
		}
		return *reply.InputTokens, nil
	})
	r.quietSince = r.meter.Now()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case protocol.Lasting(err):
		return err
	case err != nil:
		r.meter.Warn("not_calibrated", fmt.Sprintf("Synthetic prompts take each word to be one token, because calibrating them failed: %v.", err))
	}
	return nil
}
