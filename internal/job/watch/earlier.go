package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/bench/enginepage"
	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/periods"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file finds where an earlier watch left off. A period's result has the last page that it
// counted, so to go on from that counts each token once, however the earlier one ended.

// periodsSearched is how far back a replica's last page is looked for.
const periodsSearched = 50

// earlierPeriods gives the latest in a folder. It finishes those that a kill left open.
func earlierPeriods(parent string) (results []*result.Result) {
	dirs := periods.Folders(parent, command)
	for _, dir := range dirs[max(0, len(dirs)-periodsSearched):] {
		res, err := folder.OpenResult(dir)
		if err == nil && res.Window.Start != nil { // the archive reports one that is damaged
			results = append(results, res)
		}
	}
	return results
}

// A past is what earlier periods counted.
type past struct {
	replicas map[string]enginepage.History
	// until is the end of the last, or else the start of this watch.
	until time.Time
}

// pastOf leaves out the periods of other machines, whose replicas may have the same names.
func pastOf(results []*result.Result, devices []sensor.Device, started time.Time) past {
	p := past{replicas: map[string]enginepage.History{}}
	slices.SortFunc(results, func(a, b *result.Result) int { return a.Window.Start.Compare(*b.Window.Start) })
	for _, res := range results {
		if !isOfThese(res, devices) {
			continue
		}
		p.until = res.Window.Start.Add(energy.Duration(*res.Window.Seconds))
		servers := slices.SortedFunc(slices.Values(res.Servers), func(a, b result.Server) int { return cmp.Compare(a.LastS, b.LastS) })
		for _, s := range servers {
			history := p.replicas[s.Replica]
			history.Pages = append(history.Pages, s.Last)
			history.Read = res.Window.Start.Add(energy.Duration(s.LastS))
			p.replicas[s.Replica] = history
		}
	}
	if p.until.IsZero() {
		p.until = started
	}
	return p
}

func isOfThese(res *result.Result, devices []sensor.Device) bool {
	isOurs := func(h result.Hardware) bool {
		return slices.ContainsFunc(devices, func(d sensor.Device) bool { return d.ID == h.ID })
	}
	return len(devices) == 0 || len(res.Setup.Hardware) == 0 || slices.ContainsFunc(res.Setup.Hardware, isOurs)
}

// take gives a replica's history, once. started is when it did, if that is known.
func (p past) take(name string, started time.Time) enginepage.History {
	history, known := p.replicas[name]
	delete(p.replicas, name)
	history.Started = started
	history.CountFrom = p.until
	if known && started.After(history.Read) { // another process has taken its name
		return enginepage.History{Started: started, CountFrom: history.Read}
	}
	return history
}
