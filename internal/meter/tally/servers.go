package tally

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// This file sums what servers counted of themselves.

type serverKey struct{ model, replica string }

// A serverSum gathers the reads of one model of one server.
type serverSum struct {
	window       energy.Window
	last         journal.Served // of those with a page
	counted      map[journal.Counter]int
	levels       map[journal.Gauge]result.Level // with each mean still a sum over seconds
	seconds      float64                        // that the pages cover
	unreadUntil  time.Duration
	made, unsure float64 // the output tokens in the window, and how far off that may be
	// uncounted is the requests that were at work where the record breaks off, and longest the
	// most output tokens that one seems to have had.
	uncounted, longest float64
}

// counts reports whether a read is the window's. Of periods that follow each other only one has it.
func (t *tally) counts(s journal.Served) bool {
	if t.passingTraffic() { // one that was killed has no end
		stated := t.log.Window
		return s.To > stated.From && (stated.To == nil || s.To <= *stated.To)
	}
	return s.To > t.window.From && s.From < t.window.To
}

// readServers comes after the energy has been split, which it may correct.
func (t *tally) readServers() error {
	unread, err := t.sumServers()
	if err != nil || len(t.res.Servers) == 0 {
		return err
	}
	if t.passingTraffic() {
		t.divideByReplica(unread)
		return nil
	}
	return t.allowForOthers()
}

// sumServers leaves out those of which no page was read, and returns them.
func (t *tally) sumServers() (unread []serverKey, err error) {
	if t.window == nil {
		return nil, nil
	}
	sums := map[serverKey]*serverSum{}
	err = t.log.Served.Each(func(s journal.Served) error {
		if !t.counts(s) {
			return nil
		}
		key := serverKey{s.Model, s.Replica}
		if sums[key] == nil {
			sums[key] = &serverSum{window: *t.window, counted: map[journal.Counter]int{}, levels: map[journal.Gauge]result.Level{}}
		}
		sums[key].add(s)
		return nil
	})
	byName := func(a, b serverKey) int {
		return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(a.replica, b.replica))
	}
	for _, key := range slices.SortedFunc(maps.Keys(sums), byName) {
		if sums[key].last.Page == nil {
			unread = append(unread, key)
		} else {
			t.res.Servers = append(t.res.Servers, sums[key].server())
		}
	}
	return unread, err
}

func gains(s journal.Served) map[journal.Counter]int {
	return map[journal.Counter]int{
		journal.RequestCount: s.Requests, journal.InputCount: s.InputTokens, journal.OutputCount: s.OutputTokens,
		journal.CachedCount: s.CachedTokens, journal.PreemptionCount: s.Preemptions,
	}
}

func (sum *serverSum) add(s journal.Served) {
	if s.Page == nil {
		sum.unreadUntil = s.To
		return
	}
	gained := gains(s)
	for counter := range s.Page.Counters {
		sum.counted[counter] += gained[counter]
	}

	inside := max(0, min(s.To, sum.window.To)-max(s.From, sum.window.From))
	sum.seconds += inside.Seconds()
	for gauge, value := range s.Page.Gauges {
		level := sum.levels[gauge]
		sum.levels[gauge] = result.Level{Mean: level.Mean + value*inside.Seconds(), Max: max(level.Max, value)}
	}

	// The tokens of a span that crosses an edge are taken to have come evenly.
	share := 1.0
	if s.To > s.From {
		share = float64(inside) / float64(s.To-s.From)
	}
	tokens := float64(s.OutputTokens)
	sum.made += share * tokens
	sum.unsure += 2 * min(share, 1-share) * tokens
	if share > 0.5 {
		sum.longest = max(sum.longest, tokens/float64(max(s.Requests, 1)))
	}

	switch {
	case sum.last.Page == nil && s.From <= sum.window.From:
		sum.uncounted += midway(s) // they may have begun before the window
	case s.Restarted && sum.last.Page != nil && sum.last.Page.Gauges[journal.Running] > 0:
		sum.uncounted += midway(sum.last)
		sum.unsure += float64(sum.last.OutputTokens)
	}
	sum.last = s
}

// midway is how many requests had made tokens that the server had not counted yet.
func midway(s journal.Served) float64 {
	if !s.Page.CountsAtEnd {
		return 0
	}
	return s.Page.Gauges[journal.Running]
}

func (sum *serverSum) server() result.Server {
	for gauge, level := range sum.levels {
		level.Mean /= max(sum.seconds, math.SmallestNonzeroFloat64)
		sum.levels[gauge] = level
	}
	return result.Server{
		Replica: sum.last.Replica, Model: sum.last.Model, Counted: sum.counted, Gauges: sum.levels,
		OutputTokensInWindow: sum.outputInWindow(),
		Last:                 *sum.last.Page, LastS: (sum.last.To - sum.window.From).Seconds(),
	}
}

func (sum *serverSum) outputInWindow() figures.Figure {
	last := sum.last
	if _, known := sum.counted[journal.OutputCount]; !known {
		return figures.Null("the server's metrics do not count tokens")
	}
	// What follows the last read is taken to be like the rest.
	unread := max(0, min(sum.unreadUntil, sum.window.To)-last.To)
	if unread == 0 && last.Busy {
		unread = min(max(0, sum.window.To-last.To), last.To-last.From)
	}
	if unread.Seconds() > sum.seconds {
		return figures.Null("the server's metrics could not be read for most of the time")
	}
	later := sum.made * unread.Seconds() / max(sum.seconds, math.SmallestNonzeroFloat64)
	made := sum.made + later
	unsure := sum.unsure + later + (sum.uncounted+midway(last))*sum.longest
	return figures.Known(energy.Estimate{Value: made, Low: max(0, made-unsure), High: made + unsure})
}

// perToken divides joules by a count that has an interval of its own.
func perToken(joules, tokens figures.Figure) figures.Figure {
	j, n := joules.Estimate, tokens.Estimate
	switch {
	case j == nil:
		return joules
	case n == nil:
		return tokens
	case n.Value == 0:
		return figures.Null("the server counted no output tokens")
	case n.Low == 0:
		return figures.Null("too few of the server's tokens are known to lie in the window; it needs a longer one")
	}
	return figures.Known(energy.Estimate{Value: j.Value / n.Value, Low: j.Low / n.High, High: j.High / n.Low})
}
