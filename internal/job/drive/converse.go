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

// Converse holds conversations as the measured traffic, as many at a time as its concurrency, or at its rate.
func (d *Driver) Converse(ctx context.Context, sessions workload.Sessions, t spec.Traffic) (Outcome, error) {
	until, stop := context.WithCancel(ctx)
	defer stop()
	ctx, s := d.begin(ctx, Stretch{Phase: journal.Measured, Count: plannedTurns(sessions, t), Until: until, Deadline: t.Deadline})
	defer s.close()
	c := &conversing{sending: s, sessions: sessions, atRate: t.Rate > 0, most: t.Requests, stop: stop}
	if c.atRate {
		c.holdAtRate(ctx, t)
	} else {
		load.Concurrency(t.Concurrency).Run(s.Until, sessions.Len(), func(session int) load.Send {
			return func(due time.Time) { c.hold(ctx, session, due, time.Now) }
		})
	}
	dropped := c.dropped.Load()
	if dropped > 0 && ctx.Err() == nil {
		d.recorder.Warn(runcode.TurnsDropped, "%d turns were never sent, because an earlier one of their conversation failed.", dropped)
	}
	return s.end(ctx)
}

// plannedTurns is 0 if a time may end the run before its conversations do.
func plannedTurns(sessions workload.Sessions, t spec.Traffic) (turns int) {
	if t.Deadline.Seconds > 0 && t.Requests == 0 {
		return 0
	}
	for session := range sessions.Len() {
		turns += sessions.Turns(session)
		if t.Requests > 0 && turns >= t.Requests {
			return t.Requests
		}
	}
	return turns
}

type conversing struct {
	*sending
	sessions      workload.Sessions
	atRate        bool
	most          int          // turns, or 0
	stop          func()       // ends the sending
	sent, dropped atomic.Int64 // turns
}

// hold sends one conversation. Each turn carries those before it with the server's own
// replies, so one that fails ends it. The first turn is due now, and nextTurn waits until a later one is.
func (c *conversing) hold(ctx context.Context, session int, due time.Time, nextTurn func() time.Time) {
	var history []protocol.Exchange
	turns := c.sessions.Turns(session)
	for number := 0; number < turns && c.Until.Err() == nil; number++ {
		turn := c.sessions.Turn(session, number)
		last := number == turns-1
		id := int(c.sent.Add(1) - 1)
		if c.most > 0 && id >= c.most {
			return
		}
		if id == c.most-1 {
			c.stop()
		}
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
		if !c.atRate { // in a closed loop, making a request is no part of its latency
			due = time.Now()
		}
		reply := c.exchange(ctx, id, &record, request, due)
		if reply.Err != nil {
			c.dropped.Add(int64(turns - number - 1))
			return
		}
		history = append(history, protocol.Exchange{Asked: asked, Answer: reply.Text()})
		if !last {
			_ = meter.Sleep(c.Until, turn.Pause) // the loop sees for itself that it is over
			due = nextTurn()
		}
	}
}
