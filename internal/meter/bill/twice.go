package bill

import (
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/billcode"
)

// This file keeps the same energy from being counted twice.

// MostOverlap is the share of a device's metered time in which two meters may both count it. That
// covers a rolling update, and a clock that was set back. Beyond it the meters disagree about whose
// the device is, and neither can be preferred.
const MostOverlap = 0.01

// withoutCopies keeps one of each period. Of a copy that was taken while it was open, it keeps the longer.
func withoutCopies(periods []*period, warnings *notice.List) (kept []*period) {
	type identity struct {
		command, host, server, device string
		start                         int64
	}
	places := map[identity]int{}
	for _, p := range periods {
		id := identity{command: p.command, host: p.host, server: p.server, start: p.From.UnixNano()}
		if len(p.devices) > 0 {
			id.device = p.devices[0].id
		}
		at, seen := places[id]
		if !seen {
			places[id] = len(kept)
			kept = append(kept, p)
			continue
		}
		warnings.AddOnce(billcode.PeriodsCopied, "Some periods were found twice, such as %s and %s. Each is counted once.", kept[at].dir, p.dir)
		if p.To.After(kept[at].To) {
			kept[at] = p
		}
	}
	return kept
}

// A claim is what the periods so far have counted of one device.
type claim struct {
	by                *period // the one that reaches furthest
	seconds, overlaps float64
	// example is the two periods of its longest overlap.
	example [2]*period
	longest float64
}

// countOnce leaves a device to the period that began first, and takes it out of any other for that
// time. It takes periods in the order of their starts.
func countOnce(periods []*period, q Query, warnings *notice.List) error {
	claims := map[string]*claim{}
	var ids []string
	for _, p := range periods {
		if p.TotalJ.Estimate == nil {
			continue
		}
		repeated := 0.0
		for i, d := range p.devices {
			c := claims[d.id]
			if c == nil {
				claims[d.id] = &claim{by: p, seconds: p.Seconds()}
				ids = append(ids, d.id)
				continue
			}
			overlap := p.Within(c.by.Span).Seconds()
			p.devices[i].from = later(p.From, c.by.To)
			repeated += d.share * overlap / p.Seconds()
			c.add(p, overlap)
		}
		p.giveUp(min(1, repeated))
	}
	for _, id := range ids {
		c := claims[id]
		const unnoticed = time.Second // the periods of one meter abut to far less
		if c.longest < unnoticed.Seconds() {
			continue
		}
		a, b := c.example[0], c.example[1]
		if c.overlaps > MostOverlap*c.seconds {
			return fmt.Errorf("two meters counted the device %s at once, for %.0f s in all, as at %s in %s and %s; "+
				"give only one meter's folders, and from now on give each meter its own cards with --gpus", id, c.overlaps, q.Moment(b.From), a.dir, b.dir)
		}
		warnings.AddOnce(billcode.MetersOverlap, "For %.0f s two meters counted %s at once, as in %s and %s. It is counted once.", c.overlaps, id, a.dir, b.dir)
	}
	return nil
}

func (c *claim) add(p *period, overlap float64) {
	c.seconds += p.Seconds() - overlap
	c.overlaps += overlap
	if overlap > c.longest {
		c.longest = overlap
		c.example = [2]*period{c.by, p}
	}
	if p.To.After(c.by.To) {
		c.by = p
	}
}

// giveUp takes out a share of the period's energy, which another has counted. Each proxy sees its
// own requests, but two watchers read the same counters.
func (p *period) giveUp(share float64) {
	if share == 0 {
		return
	}
	rest := portion{share: 1 - share, peakJ: peakOverMean * p.TotalJ.Estimate.High}
	p.TotalJ.Estimate = new(rest.of(*p.TotalJ.Estimate).joules)
	for i := range p.Entries {
		e := &p.Entries[i]
		e.Seconds *= rest.share
		if e.TotalJ.Estimate != nil {
			e.TotalJ.Estimate = new(rest.of(*e.TotalJ.Estimate).joules)
		}
		if p.command == "watch" {
			e.Counts = e.Times(rest.share)
		}
	}
}
