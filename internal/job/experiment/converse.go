package experiment

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// converse holds the run's conversations, so many at a time. Each turn carries those
// before it with the server's own replies, so one that fails ends its conversation.
func (r *run) converse(ctx context.Context) (outcome, error) {
	d := &driver{run: r, stretch: stretch{phase: journal.Measured}, began: time.Now(), spent: watchSelf(r.host.Usage), pauses: watchPauses(r.meter)}
	defer d.pauses.stop()
	for session := range r.sessions.Len() {
		d.count += r.sessions.Turns(session)
	}
	r.progress.enter(Measuring, d.count)
	var sent, dropped atomic.Int64
	load.Concurrency(r.cfg.Traffic.Concurrency).Run(ctx, r.sessions.Len(), func(session int) load.Send {
		return func(time.Time) {
			var history []protocol.Exchange
			for number, turns := 0, r.sessions.Turns(session); number < turns && ctx.Err() == nil; number++ {
				turn := r.sessions.Turn(session, number)
				id := int(sent.Add(1) - 1)
				record := newRecord(journal.Measured, id, turn.Item)
				asked := promptOf(turn.Item)
				record.Session = session + 1
				record.Turn = number + 1
				if number > 0 {
					record.AskedInput = nil // the history comes on top
				}
				whole := asked
				whole.History = history
				whole.KeepText = number < turns-1
				request := r.client.NewRequest(whole)
				reply := d.exchange(ctx, id, record, request, time.Now())
				if reply.Err != nil {
					dropped.Add(int64(turns - number - 1))
					return
				}
				history = append(history, protocol.Exchange{Asked: asked, Answer: reply.Text()})
				if whole.KeepText && meter.Sleep(ctx, turn.Pause) != nil {
					return
				}
			}
		}
	})
	if n := dropped.Load(); n > 0 && ctx.Err() == nil {
		r.meter.Warn(notice.TurnsDropped, "%d turns were never sent, because an earlier one of their conversation failed.", n)
	}
	return d.end(ctx)
}
