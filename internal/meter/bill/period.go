package bill

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A period is what a bill needs of one result folder.
type period struct {
	Stretch
	dir string
	// command, host and server say which meter wrote it.
	command, host, server string
	basis                 *sensor.Basis
	scope                 []sensor.Kind
	devices               []device
}

type device struct {
	id, host string
	share    float64 // of the period's energy
	// from is when this period begins to count it: its start, unless another still did.
	from time.Time
}

// readPeriods gives the periods among some result folders, in the order of their starts.
func readPeriods(ctx context.Context, dirs []string, q Query, warnings *notice.List) ([]*period, error) {
	const mostReaders = 4 // each may hold a period's requests
	periods := make([]*period, len(dirs))
	failures := make([]error, len(dirs))
	readers := min(mostReaders, runtime.GOMAXPROCS(0))
	var reading sync.WaitGroup
	for first := range readers {
		reading.Go(func() {
			for i := first; i < len(dirs) && ctx.Err() == nil; i += readers {
				periods[i], failures[i] = readPeriod(dirs[i], q)
			}
		})
	}
	reading.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	var others []string
	for i, p := range periods {
		if p == nil && failures[i] == nil {
			others = append(others, dirs[i])
		}
	}
	if len(others) > 0 {
		warnings.Add(billcode.NotPeriods, "Results that are not periods of proxy or watch are left out: %d, such as %s.", len(others), others[0])
	}
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 0 {
		warnings.Add(billcode.PeriodsUnreadable, "Folders that cannot be read are left out: %d. The first: %v.", len(failures), failures[0])
	}
	periods = slices.DeleteFunc(periods, func(p *period) bool { return p == nil || p.Seconds() == 0 })
	slices.SortStableFunc(periods, func(a, b *period) int { return a.From.Compare(b.From) })
	return periods, nil
}

// readPeriod gives nil for the result of another command, and no entries for a period outside the bill.
func readPeriod(dir string, q Query) (*period, error) {
	res, err := folder.OpenResult(dir)
	if err != nil {
		return nil, err
	}
	if res.Setup.Command != "proxy" && res.Setup.Command != "watch" {
		return nil, nil
	}
	p := describePeriod(dir, res)
	if p.Within(Span{q.From, cmp.Or(q.To, p.To)}).Seconds() == 0 {
		return p, nil
	}
	usage := res.Usage
	if len(usage) == 0 && res.Requests.Sent > 0 {
		run, err := folder.OpenRun(dir)
		if err != nil {
			return nil, err
		}
		p = describePeriod(dir, &run.Result) // an open one has gone on meanwhile
		usage = usageOfRequests(run)
		p.SharersListed = true
	} else if len(usage) == 0 {
		usage = usageOfRequests(&result.Run{Result: *res})
	}
	usage = slices.Concat(usage, quietSharers(res))
	p.Entries = make([]Entry, len(usage))
	for i, u := range usage {
		counts := Counts{Requests: float64(u.Requests), InputTokens: float64(u.InputTokens), OutputTokens: float64(u.OutputTokens)}
		counts.UnmeteredOutput = counts.OutputTokens * unmeteredShare(res, u.Model)
		p.Entries[i] = Entry{Account: u.Account, Counts: counts, Seconds: u.Seconds, TotalJ: u.TotalJ}
		p.Entries[i].Replica = replicaName(u.Account, res)
	}
	return p, nil
}

// quietSharers has an untold row for each server that may have a part in shared energy, but has no
// row of its own because it did no work.
func quietSharers(res *result.Result) (rows []result.Usage) {
	for _, s := range res.Servers {
		isOfServer := func(u result.Usage) bool { return slices.Contains(strings.Split(u.Replica, "+"), s.Replica) }
		hasOwnRow := slices.ContainsFunc(res.Usage, func(u result.Usage) bool { return u.Kind != result.Shared && isOfServer(u) })
		shared := slices.IndexFunc(res.Usage, isOfServer)
		if hasOwnRow || shared < 0 || s.Model == "" {
			continue
		}
		account := result.Account{Kind: result.Untold, Model: s.Model, Namespace: res.Usage[shared].Namespace, Replica: s.Replica}
		why := fmt.Sprintf("no cards are known to serve %s alone; check its gpus= or pod= against the cards that wattmark doctor lists", s.Replica)
		rows = append(rows, result.Usage{Account: account, TotalJ: figures.Null(why)})
	}
	return rows
}

// unmeteredShare is the part of a model's output tokens that a period counted, but that were made
// before it, as while its meter was down.
func unmeteredShare(res *result.Result, model string) float64 {
	var counted, inWindow float64
	for _, s := range res.Servers {
		if s.Model == model && s.OutputTokensInWindow.Estimate != nil {
			counted += float64(s.Counted[journal.OutputCount])
			inWindow += s.OutputTokensInWindow.Estimate.Value
		}
	}
	if counted == 0 {
		return 0
	}
	return 1 - inWindow/counted
}

// replicaName tells apart the replicas that each node knows by the same local address.
func replicaName(a result.Account, res *result.Result) string {
	if a.Kind == result.Unused {
		return a.Replica
	}
	return OnHost(cmp.Or(a.Replica, res.Setup.URL), res.Setup.Host)
}

// OnHost puts a host's name in place of a loopback address in a replica's.
func OnHost(replica, host string) string {
	if host == "" {
		return replica
	}
	for _, loopback := range []string{"localhost:", "127.0.0.1:", "[::1]:"} {
		replica = strings.ReplaceAll(replica, loopback, host+":")
	}
	return replica
}

func describePeriod(dir string, res *result.Result) *period {
	e := res.Energy
	p := &period{
		Stretch: Stretch{TotalJ: e.TotalJ, Rates: res.Footprint.Rates},
		dir:     dir, command: res.Setup.Command, host: res.Setup.Host, server: res.Setup.URL,
		basis: e.Basis, scope: e.Scope,
	}
	if res.Window.Start != nil && res.Window.Seconds != nil {
		p.From = *res.Window.Start
		p.To = p.From.Add(energy.Duration(*res.Window.Seconds))
	}
	for _, d := range e.Devices {
		share := 1 / float64(len(e.Devices))
		if d.TotalJ.Estimate != nil && e.TotalJ.Estimate != nil && e.TotalJ.Estimate.Value > 0 {
			share = d.TotalJ.Estimate.Value / e.TotalJ.Estimate.Value
		}
		p.devices = append(p.devices, device{id: strings.ToLower(d.ID), host: cmp.Or(d.Host, p.host), share: share, from: p.From})
	}
	return p
}
