package drive

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/bench/workload"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// Converse holds conversations as the measured traffic, as many at a time as its concurrency.
func (d *Driver) Converse(ctx context.Context, sessions workload.Sessions, t spec.Traffic) (Outcome, error) {
	turns := 0
	for session := range sessions.Len() {
		turns += sessions.Turns(session)
	}
	ctx, s := d.begin(ctx, Stretch{Phase: journal.Measured, Count: turns, Deadline: t.Deadline})
	defer s.close()
	c := &conversing{sending: s, sessions: sessions}
	load.Concurrency(t.Concurrency).Run(s.Until, sessions.Len(), func(session int) load.Send {
		return func(time.Time) { c.hold(ctx, session) }
	})
	dropped := c.dropped.Load()
	if dropped > 0 && ctx.Err() == nil {
		d.recorder.Warn(runcode.TurnsDropped, "%d turns were never sent, because an earlier one of their conversation failed.", dropped)
	}
	return s.end(ctx)
}

type conversing struct {
	*sending
	sessions      workload.Sessions
	sent, dropped atomic.Int64 // turns
}

// hold sends one conversation. Each turn carries those before it with the server's own
// replies, so one that fails ends it.
func (c *conversing) hold(ctx context.Context, session int) {
	var history []protocol.Exchange
	turns := c.sessions.Turns(session)
	for number := 0; number < turns && c.Until.Err() == nil; number++ {
		turn := c.sessions.Turn(session, number)
		last := number == turns-1
		id := int(c.sent.Add(1) - 1)
		record := newRecord(journal.Measured, id, turn.Item)
		record.Session = session + 1
		record.Turn = number + 1
		if number > 0 {
			record.AskedInput = nil // the history comes on top
		}
		asked := promptOf(turn.Item)
		if asked.Messages != nil { // which hold the earlier turns as they were recorded
			history = nil
		}
		whole := asked
		whole.History = history
		whole.KeepText = !last || c.keeps(journal.Measured)
		c.keepAsked(journal.Measured, id, turn.Item)
		request := c.server.assign(&record, session).NewRequest(whole)
		reply := c.exchange(ctx, id, &record, request, time.Now())
		if reply.Err != nil {
			c.dropped.Add(int64(turns - number - 1))
			return
		}
		history = append(history, protocol.Exchange{Asked: asked, Answer: reply.Text()})
		if !last {
			_ = meter.Sleep(c.Until, turn.Pause) // the loop sees for itself that it is over
		}
	}
}
