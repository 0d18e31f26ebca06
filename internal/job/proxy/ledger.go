package proxy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/job/service"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/tally"
)

// keptCalls is how many of the latest requests can be asked about.
const keptCalls = 50_000

// A ledger holds the requests until their energy is known. Traffic waits only for its lock,
// never for a sensor or the disk.
type ledger struct {
	prefix  string // of the ids, so that those of an earlier start are not mistaken
	metrics *metrics
	learner *learner // nil if no profile is kept

	mu       sync.Mutex
	recorder *meter.Recorder // is told of each call as it begins and ends
	next     int
	latest   []*call       // by number, in a ring
	open     map[int]*call // not yet settled
	// recent is the open ones, and the settled ones that attribution still learns from.
	recent []*call
	// working counts all that is in flight, and quietSince is when that was last more than 0.
	working    int
	quietSince time.Time
	stopping   bool
	// What the prompts whose tokens were counted came to.
	bytes, tokens float64
}

func newLedger() *ledger {
	return &ledger{prefix: strings.ToLower(rand.Text()[:8]) + "-", open: map[int]*call{}, latest: make([]*call, keptCalls)}
}

// RecordTo changes the recorder, tells it of the calls in flight, and returns that moment.
func (l *ledger) RecordTo(r *meter.Recorder) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorder = r
	for _, c := range l.open {
		if !c.ended() {
			l.record(c)
		}
	}
	return time.Now()
}

func (l *ledger) record(c *call) { l.recorder.Request(c.request(l.recorder.Time(0))) }

func (l *ledger) id(c *call) string { return fmt.Sprint(l.prefix, c.number) }

func (l *ledger) find(id string) *call {
	digits, ours := strings.CutPrefix(id, l.prefix)
	number, err := strconv.Atoi(digits)
	if !ours || err != nil || number < 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.latest[number%keptCalls]
	if c != nil && c.number == number {
		return c
	}
	return l.open[number]
}

func (l *ledger) receipt(c *call) receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return c.receipt(l.id(c))
}

func (l *ledger) begin(a ask, tenant string) *call {
	c := &call{model: a.model, tenant: tenant, streaming: a.streaming, size: a.size, done: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	c.number = l.next
	c.start = time.Now()
	c.reply.Sent = c.start
	l.next++
	l.working++
	l.recent = append(l.recent, c)
	l.latest[c.number%keptCalls] = c
	l.open[c.number] = c
	l.metrics.inFlight.Inc()
	l.record(c)
	return c
}

func (l *ledger) firstToken(c *call, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.reply.FirstToken = at
}

var errStopped = errors.New("the proxy was stopped before it finished")

func (l *ledger) end(c *call, reply protocol.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply.Sent = c.start
	reply.End = time.Now()
	if l.stopping && errors.Is(reply.Err, errHungUp) {
		reply.Err = errStopped
	}
	c.reply = reply
	l.working--
	l.quietSince = reply.End
	if reply.InputTokens != nil {
		l.bytes += float64(c.size)
		l.tokens += float64(*reply.InputTokens)
	}
	l.metrics.inFlight.Dec()
	l.metrics.count(c)
	l.record(c)
}

// CutOff says that the calls which are cancelled from now on were ended by the proxy.
func (l *ledger) CutOff() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopping = true
}

// disturb says that the upstream may be at work, until over is called.
func (l *ledger) disturb() (over func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.working++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.working--
		l.quietSince = time.Now()
	}
}

// Quiet is since when nothing has been in flight, which is zero if nothing ever was.
func (l *ledger) Quiet() (since time.Time, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.quietSince, l.working == 0
}

// InFlight counts all that the upstream may be working on.
func (l *ledger) InFlight() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.working
}

// Unsettled counts the calls that await their energy.
func (l *ledger) Unsettled() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

// Forget drops the settled calls that ended before then.
func (l *ledger) Forget(before time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = slices.DeleteFunc(l.recent, func(c *call) bool { return c.settled && c.reply.End.Before(before) })
}

// Around gives the calls that were in flight between two times, as attribution needs them.
func (l *ledger) Around(from, to time.Duration) (requests runlog.Requests, charge service.Charger) {
	var calls []*call
	l.mu.Lock()
	zero := l.recorder.Time(0)
	all := slices.Clone(l.recent)
	perByte := (l.tokens + 1) / (l.bytes + 4)
	l.mu.Unlock()
	for _, c := range all {
		l.mu.Lock() // for each, so that no request waits for them all
		r := c.request(zero)
		streaming := c.streaming
		l.mu.Unlock()
		if r.Start >= to || r.End != nil && *r.End <= from {
			continue
		}
		// A prompt's tokens are told only at the end.
		r.AskedInput = new(int(perByte * float64(c.size)))
		if r.End == nil && r.FirstToken == nil && streaming {
			r.FirstToken = new(to)
		}
		calls = append(calls, c)
		requests.Add(r)
	}
	return requests, func(part *tally.Part, since time.Time) { l.book(calls, part, since) }
}

// book charges the calls their shares of a part that began then.
func (l *ledger) book(calls []*call, part *tally.Part, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, c := range calls {
		if c.settled {
			continue
		}
		if part.Withheld[i] != "" {
			c.lose(cmp.Or(c.why, part.Withheld[i]))
			continue
		}
		share := part.Charges[i]
		c.basis = part.SplitBasis
		if part.Seconds[i] == 0 {
			continue
		}
		c.charge.TotalJ += share.TotalJ
		c.charge.AboveIdleJ += share.AboveIdleJ
		first := c.reply.FirstToken
		if first.IsZero() || first.After(since) {
			c.charge.PrefillJ += share.PrefillJ
		}
		c.alone += part.Seconds[i]
		l.metrics.bookShare(c, share.TotalJ, part.SplitBasis)
	}
}

// Settle closes the calls that had ended by then. With a reason, the time since the last
// settling has no energy, and neither has any call that it touched.
func (l *ledger) Settle(until time.Time, reason string) {
	settled := l.settle(until, reason)
	if l.learner != nil {
		l.learner.take(settled)
	}
}

func (l *ledger) settle(until time.Time, reason string) (settled []*call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.recent {
		if c.settled || !c.reply.Sent.Before(until) {
			continue
		}
		if reason != "" {
			c.lose(reason)
		}
		if c.ended() && !c.reply.End.After(until) {
			if c.reply.FirstToken.IsZero() {
				c.charge.PrefillJ = math.NaN()
			}
			c.settled = true
			settled = append(settled, c)
			delete(l.open, c.number)
			close(c.done)
		}
	}
	return settled
}
