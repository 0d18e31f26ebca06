package tally

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// A generation is a request whose tokens come evenly.
type generation struct {
	from, to time.Duration
	tokens   int
}

func (g generation) madeBy(at time.Duration) int {
	return int(float64(g.tokens) * min(1, max(0, float64(at-g.from)/float64(g.to-g.from))))
}

// readsOf is a page's reads, each second from first on.
func readsOf(work []generation, first time.Duration, countsAtEnd bool) (reads []journal.Served) {
	counted := 0
	for at := first; at < 30*s; at += s {
		page := &journal.Page{CountsAtEnd: countsAtEnd, Counters: map[journal.Counter]int{journal.OutputCount: 0}, Gauges: map[journal.Gauge]float64{}}
		for _, g := range work {
			if !countsAtEnd || g.to <= at {
				page.Counters[journal.OutputCount] += g.madeBy(at)
			}
			if g.from <= at && at < g.to {
				page.Gauges[journal.Running]++
			}
		}
		gain := page.Counters[journal.OutputCount] - counted
		counted += gain
		reads = append(reads, journal.Served{Span: journal.Span{From: at - s, To: at}, OutputTokens: gain, Page: page, Busy: gain > 0 || page.Gauges[journal.Running] > 0})
	}
	return reads
}

func TestTheTokensOfAPeriodAreInTheirInterval(t *testing.T) {
	const from, to, cases = 8 * s, 22 * s, 100
	for _, countsAtEnd := range []bool{false, true} {
		held := 0
		for seed := range uint64(cases) {
			random := rand.New(rand.NewPCG(seed, 0))
			var work []generation
			truth := 0
			for range 10 + random.IntN(60) {
				g := generation{from: time.Duration(random.Int64N(int64(30 * s))), tokens: 20 + random.IntN(500)}
				g.to = g.from + time.Duration(g.tokens)*s/100
				work = append(work, g)
				truth += g.madeBy(to) - g.madeBy(from)
			}
			log := period(from, to, s/10, func(at time.Duration) (float64, bool) { return 100 * at.Seconds(), true })
			log.Requests = nil
			log.Served = journal.Rows(readsOf(work, time.Duration(random.Int64N(int64(s))), countsAtEnd))
			got := compute(t, log).Result.Servers[0].OutputTokensInWindow.Estimate
			if got.Low <= float64(truth) && float64(truth) <= got.High {
				held++
			}
		}
		t.Logf("counted at the end, %t: %d of %d intervals hold", countsAtEnd, held, cases)
		if held < 95 {
			t.Errorf("counted at the end, %t: only %d of %d intervals hold", countsAtEnd, held, cases)
		}
	}
}

func TestAnotherClientsUnfinishedRequestShowsInTheBatch(t *testing.T) {
	for running, want := range map[float64]bool{0: false, 1: true} {
		log := example()
		log.Requests = log.Requests[:2]
		page := &journal.Page{CountsAtEnd: true, Counters: map[journal.Counter]int{journal.OutputCount: 52}, Gauges: map[journal.Gauge]float64{journal.Running: running}}
		log.Served = journal.Rows([]journal.Served{{Span: journal.Span{From: 2 * s, To: 11 * s}, OutputTokens: 52, Page: page}})
		got := compute(t, log).Result.Warnings.Has(runcode.OtherClients)
		if got != want {
			t.Errorf("with %g running, the warning is %t", running, got)
		}
	}
}
