package tally

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// This file holds a server's counts against the requests that wattmark sent. Its first read comes
// just before the measured requests, and its last just after them.

// othersTolerance is how much more than ours a server may do, and the figures still stand.
const othersTolerance = 0.02

// A serverAudit is all that a server counted in a run.
type serverAudit struct {
	from   time.Duration
	gained map[journal.Counter]float64
	last   journal.Served
	// replicas has those whose pages were read.
	replicas map[string]bool
	broken   bool // the pages were not all of one process
}

func (t *tally) auditServer() (serverAudit, error) {
	audit := serverAudit{from: math.MaxInt64, gained: map[journal.Counter]float64{}, replicas: map[string]bool{}}
	err := t.log.Served.Each(func(s journal.Served) error {
		if s.Page == nil || s.Restarted {
			audit.broken = true
			return nil
		}
		audit.from = min(audit.from, s.From)
		audit.last = s
		audit.replicas[s.Replica] = true
		audit.gained[journal.InputCount] += float64(s.InputTokens)
		audit.gained[journal.OutputCount] += float64(s.OutputTokens)
		// One request may pass through several models, so they are counted only for want of tokens.
		_, hasTokens := s.Page.Counters[journal.OutputCount]
		if !hasTokens && s.Model == t.log.Header.Setup.Model {
			audit.gained[journal.RequestCount] += float64(s.Requests)
		}
		return nil
	})
	return audit, err
}

// mostOurs is the most that a server can have counted for wattmark in an audit. It is infinite
// where a request's size is not known. allDone says that none can still be at the server.
func (t *tally) mostOurs(audit serverAudit) (most map[journal.Counter]float64, allDone bool) {
	most = map[journal.Counter]float64{}
	allDone = t.log.End != nil
	growth := t.promptGrowth()
	for r := range t.everyRequest {
		if r.OK() && *r.End < audit.from || r.Replica != "" && !audit.replicas[r.Replica] {
			continue
		}
		allDone = allDone && r.OK()
		input, output := mostTokens(r, growth)
		most[journal.RequestCount]++
		most[journal.InputCount] += input
		most[journal.OutputCount] += output
	}
	if t.res.Warnings.Has(runcode.SeveralReplies) { // some servers count a prompt for each reply
		most[journal.InputCount] = math.Inf(1)
	}
	return most, allDone
}

// everyRequest gives those of all phases.
func (t *tally) everyRequest(yield func(journal.Request) bool) {
	for _, table := range []*runlog.Requests{&t.log.Requests, &t.log.Unmeasured} {
		for _, r := range table.All() {
			if !yield(r) {
				return
			}
		}
	}
}

func isServersCount(r journal.Request) bool { return r.OK() && r.TokenSource == "usage" }

// promptGrowth bounds the server's count of a prompt, as a multiple of the length asked for: twice
// the most that was seen. It is infinite if none was.
func (t *tally) promptGrowth() float64 {
	most := 0.0
	for r := range t.everyRequest {
		if isServersCount(r) && r.InputTokens != nil && r.AskedInput != nil {
			most = max(most, float64(*r.InputTokens)/float64(max(*r.AskedInput, 1)))
		}
	}
	return cmp.Or(2*most, math.Inf(1))
}

func mostTokens(r journal.Request, promptGrowth float64) (input, output float64) {
	input, output = math.Inf(1), math.Inf(1)
	if r.AskedInput != nil {
		input = promptGrowth * float64(max(*r.AskedInput, 1))
	}
	if r.AskedOutput != nil {
		output = float64(max(*r.AskedOutput, *cmp.Or(r.OutputTokens, r.AskedOutput)))
	}
	if !isServersCount(r) {
		return input, output
	}
	if r.InputTokens != nil {
		input = float64(*r.InputTokens)
	}
	if r.OutputTokens != nil {
		output = float64(*r.OutputTokens)
	}
	return input, output
}

// othersWork gives the least that other clients added to a server's work, as a share of ours, and
// what shows it.
func (t *tally) othersWork(audit serverAudit) (share float64, evidence string) {
	ours, allDone := t.mostOurs(audit)
	names := map[journal.Counter]string{journal.OutputCount: "output tokens", journal.InputCount: "input tokens", journal.RequestCount: "requests"}
	for _, counter := range []journal.Counter{journal.OutputCount, journal.InputCount, journal.RequestCount} {
		more := audit.gained[counter] - ours[counter]
		noOutputWanted := counter == journal.OutputCount && t.log.Header.Setup.NoOutput // vLLM counts one for each embedding
		if more/ours[counter] > share && !noOutputWanted {
			share = more / ours[counter]
			evidence = fmt.Sprintf("the server counted %.0f %s, of which at most %.0f were wattmark's", audit.gained[counter], names[counter], ours[counter])
		}
	}
	page := audit.last.Page
	afterOurs := allDone && audit.last.To >= t.lastReply()
	if share <= othersTolerance && afterOurs && midway(audit.last) > 0 && !page.GaugesLag {
		return math.Inf(1), "the server was still at work when all of wattmark's requests had ended"
	}
	return share, evidence
}

func (t *tally) lastReply() (last time.Duration) {
	for r := range t.everyRequest {
		last = max(last, *cmp.Or(r.End, &r.Start))
	}
	return last
}

// allowForOthers keeps the energy of other clients' work from being put on our tokens.
func (t *tally) allowForOthers() error {
	audit, err := t.auditServer()
	if err != nil {
		return err
	}
	if audit.broken {
		t.res.Servers = nil
		return nil
	}
	t.divideByServer()
	share, evidence := t.othersWork(audit)
	if share == 0 {
		return nil
	}

	e := &t.res.Energy
	ratios := []*figures.Figure{&e.JPerRequest, &e.JPerOutputToken, &e.JPerToken, &e.AboveIdleJPerRequest, &e.AboveIdleJPerOutputToken, &e.AboveIdleJPerToken}
	if share <= othersTolerance {
		t.res.Warnings.Add(runcode.OtherClients, "Another client used the server a little: %s. The intervals allow for it.", evidence)
		for _, ratio := range ratios {
			if known := ratio.Estimate; known != nil {
				*ratio = figures.Known(energy.Estimate{Value: known.Value, Low: min(known.Low, known.Low/(1+share)), High: known.High})
			}
		}
		return nil
	}
	t.res.Warnings.Add(runcode.OtherClients, "Other clients used the server: %s. The energy and the latency are those of all the traffic together.", evidence)
	unknown := figures.Null("other clients used the server too; measure one that nobody else uses, or meter this one with wattmark watch")
	for _, figure := range slices.Concat(ratios, []*figures.Figure{&e.UnattributedJ}) {
		if figure.Estimate != nil {
			*figure = unknown
		}
	}
	e.Attribution = nil
	t.run.Charges = nil
	return nil
}

// divideByServer gives the energy for each of the tokens that the server made for anyone.
func (t *tally) divideByServer() {
	ours := t.res.Requests.OutputTokens
	for i := range t.res.Servers {
		s := &t.res.Servers[i]
		made := s.OutputTokensInWindow.Estimate
		switch {
		case t.res.ByReplica != nil:
			s.JPerOutputToken = figures.Null("several servers took the requests, and nothing tells whose energy is whose")
		case len(t.res.Servers) > 1:
			s.JPerOutputToken = figures.Null("the server has several models, and nothing tells whose energy is whose")
		case made != nil && ours != nil && made.High*(1+othersTolerance) < float64(*ours):
			s.JPerOutputToken = figures.Null("it counted fewer tokens than wattmark was sent, as one replica behind a load balancer does")
		default:
			s.JPerOutputToken = perToken(t.res.Energy.TotalJ, s.OutputTokensInWindow)
		}
	}
}
