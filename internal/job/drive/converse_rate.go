package drive

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/load"
	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file paces the turns of conversations by a rate, as AIPerf does. Each arrival goes to a
// conversation that is ready for its next turn, or else begins one. If neither can be, it passes.

// holdAtRate returns when every conversation is over, or the sending has been stopped.
func (c *conversing) holdAtRate(ctx context.Context, t spec.Traffic) {
	open := openConversations{most: t.Cap, total: c.sessions.Len()}
	t.Cap = 0 // it is on conversations, and not on arrivals
	arrivals := make(chan time.Time)
	nextTurn := func() time.Time {
		select {
		case due := <-arrivals:
			return due
		case <-c.Until.Done():
			return time.Time{}
		}
	}
	arrive := func(due time.Time) {
		select {
		case arrivals <- due:
			return
		default:
		}
		session, began := open.begin()
		if !began {
			return
		}
		c.hold(ctx, session, due, nextTurn)
		if open.end() {
			c.stop()
		}
	}
	Pace(t, journal.Measured).Run(c.Until, math.MaxInt, func(int) load.Send { return arrive })
	if open.turnedAway > 0 {
		c.recorder.Warn(runcode.RateUnreached, "%d arrivals passed with no request, as %d conversations were open and none was ready, so the load was under %g requests a second.",
			open.turnedAway, open.most, t.Rate)
	}
}

// openConversations hands out total conversations, at most so many at once unless most is 0.
type openConversations struct {
	most, total int

	mu           sync.Mutex
	begun, ended int
	turnedAway   int // while the most were open
}

func (o *openConversations) begin() (session int, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.begun == o.total {
		return 0, false
	}
	if o.most > 0 && o.begun-o.ended == o.most {
		o.turnedAway++
		return 0, false
	}
	o.begun++
	return o.begun - 1, true
}

// end reports whether that was the last.
func (o *openConversations) end() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended++
	return o.ended == o.total
}
