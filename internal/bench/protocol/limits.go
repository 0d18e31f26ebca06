package protocol

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const (
	// maxEventBytes bounds a line, an event and a whole unstreamed reply.
	maxEventBytes = 16 << 20
	// maxStreamBytes bounds a stream. It holds a million tokens as OpenAI's API frames them.
	maxStreamBytes = 256 << 20
	// answerTimeout bounds connecting, and the calls that generate nothing.
	answerTimeout = 10 * time.Second
	// drainTimeout is how long a finished stream gets to close, which lets its
	// connection be used again.
	drainTimeout = 50 * time.Millisecond
)

var (
	errEventTooLong  = fmt.Errorf("the server sent over %d MiB in one piece, which is the limit", maxEventBytes>>20)
	errStreamTooLong = fmt.Errorf("the server sent over %d MiB for one request, which is the limit; ask for shorter replies", maxStreamBytes>>20)
)

// A watchdog abandons a request that takes too long, or stalls. Until the first token, a
// silent server may only be queueing. After it, only tokens count: a gateway's pings go on
// when the engine behind it has hung.
type watchdog struct {
	began           time.Time
	timeout, stall  time.Duration
	names           notice.Names
	abandon         context.CancelCauseFunc
	deadline, pause *time.Timer
	lastToken       atomic.Int64 // since began; cheaper for each token than moving a timer
	stopped         atomic.Bool
}

func (c *Client) watch(ctx context.Context) (context.Context, *watchdog) {
	w := &watchdog{began: time.Now(), timeout: c.target.Timeout, stall: c.target.Stall, names: c.target.Names}
	ctx, w.abandon = context.WithCancelCause(ctx)
	w.deadline = time.AfterFunc(w.timeout, func() {
		w.abandon(fmt.Errorf("the reply was not finished within %s%s", w.timeout, w.names.Advise("; raise %s if the server needs longer", runsetting.RequestTimeout)))
	})
	return ctx, w
}

// token notes that one came at that time.
func (w *watchdog) token(at time.Time) {
	w.lastToken.Store(int64(at.Sub(w.began)))
	if w.pause == nil {
		w.pause = time.AfterFunc(w.stall, w.checkPause)
	}
}

func (w *watchdog) checkPause() {
	left := time.Duration(w.lastToken.Load()) + w.stall - time.Since(w.began)
	switch {
	case w.stopped.Load():
	case left > 0:
		time.AfterFunc(left, w.checkPause)
	default:
		w.abandon(fmt.Errorf("the stream stalled for %s%s", w.stall, w.names.Advise("; raise %s if the server pauses that long", runsetting.StallTimeout)))
	}
}

func (w *watchdog) stop() {
	w.stopped.Store(true)
	w.deadline.Stop()
	if w.pause != nil {
		w.pause.Stop()
	}
	w.abandon(nil)
}
