package drive

import (
	"context"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file takes one request from a workload's item to its record in the journal. Records and
// replies go by pointer, since each copy would lie on the stack of every open stream.

func promptOf(item workload.Item) protocol.Prompt {
	p := protocol.Prompt{Texts: append([]string{item.Prompt}, item.Batch...), Images: item.Images, Messages: item.Messages, Model: item.Model, Extra: item.Extra, MaxTokens: item.ReplyTokens()}
	p.Texts = slices.DeleteFunc(p.Texts, func(text string) bool { return text == "" })
	for _, clip := range item.Audio {
		p.Audio = append(p.Audio, protocol.Audio(clip))
	}
	return p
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
func (d *Driver) send(ctx context.Context, record *journal.Request, request protocol.Request, due time.Time) protocol.Reply {
	record.Start = d.recorder.At(due)
	d.recorder.Request(*record)
	d.options.Watcher.Asking()
	reply := d.server.clientOf(record).Send(ctx, request)
	d.options.Watcher.Answered()
	d.addTimes(ctx, record, &reply, due)
	return reply
}

// addTimes adds to the record when the reply came, and any error.
func (d *Driver) addTimes(ctx context.Context, record *journal.Request, reply *protocol.Reply, due time.Time) {
	at := func(t time.Time) *time.Duration {
		if t.IsZero() {
			return nil
		}
		return new(d.recorder.At(t))
	}
	record.Lag = reply.Sent.Sub(due)
	record.FirstToken = at(reply.FirstToken)
	record.SecondToken = at(reply.SecondToken)
	record.LastToken = at(reply.LastToken)
	record.End = at(reply.End)
	if reply.Err == nil {
		return
	}
	record.CutOff = ctx.Err() != nil
	if !record.CutOff {
		record.Error = d.options.Watcher.Failed(d.options.Names.Spell(reply.Err).Error())
	}
}

// finish adds the reply's counts to the record, and writes it.
func (d *Driver) finish(ctx context.Context, record *journal.Request, reply *protocol.Reply) {
	if reply.NeedsCount() {
		d.server.clientOf(record).Count(context.WithoutCancel(ctx), reply) // it finished, even if the run did not
	}
	record.InputTokens = reply.InputTokens
	record.OutputTokens = reply.OutputTokens
	record.CachedTokens = reply.CachedTokens
	record.FirstTokens = reply.FirstTokens()
	record.TokenSource = reply.TokenSource
	record.FinishReason = reply.FinishReason
	record.ModelLoad = reply.ModelLoad
	if record.Phase == journal.Measured && record.OK() {
		d.replied.add(record.Model, reply.Model)
	}
	d.keepReply(record, reply)
	d.recorder.Request(*record)
}
