package tally

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/tally/draw"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Part is the newest stretch of a run that goes on.
type Part struct {
	// Until is where it ends, which may be where it began.
	Until time.Duration
	// Joules is RestJ and the charges together.
	Joules, RestJ     float64
	Basis, SplitBasis sensor.Basis
	// FromCounters says that each device has a counter, which would span an outage.
	FromCounters bool
	// Usage has the requests and tokens that ended in it.
	Usage []result.Usage
	// For each of the log's requests: its share of the energy and of the time, or why it has none.
	Charges  []result.Charge
	Seconds  []float64
	Withheld []string
}

// partGap is the most seconds of a window that may be filled in. A part is short, and might
// otherwise be nothing but that.
const partGap = 0.5

// slowEdges is the seconds at a window's ends that a slow device may not have shown.
func (t *tally) slowEdges(device int) float64 {
	period := t.outcomes[device].Period
	if period <= draw.SlowSensor {
		return 0
	}
	return 2 * period.Seconds()
}

// ComputePart splits the end of a log's window, from since on, and learns how from all of it.
// Parts that follow each other add up, as they meet where the sensors have seen both sides.
// The error says why there is no energy, and null lists the devices that have none.
func ComputePart(log *runlog.Log, since time.Duration) (p *Part, null []int, err error) {
	t, err := newTally(log, "")
	if err != nil {
		return nil, nil, err
	}
	if err := t.measureDevices(true); err != nil {
		return nil, nil, err
	}
	e := t.res.Energy
	for i, d := range e.Devices {
		if d.TotalJ.Estimate == nil {
			null = append(null, i)
		} else if *d.UnmeasuredS > max(partGap, t.slowEdges(i)) {
			return nil, nil, fmt.Errorf("%s gave no readings for %.1f s", d.Label(), *d.UnmeasuredS)
		}
	}
	if e.TotalJ.Estimate == nil {
		return nil, null, errors.New(e.TotalJ.Reason)
	}
	served, err := t.readServed()
	if err != nil {
		return nil, nil, err
	}
	divisions := t.divide(*t.window, served)
	var works []*attribution.Work
	for _, d := range divisions {
		if d.work != nil {
			works = append(works, d.work)
		}
	}
	part := attribution.NextPart(t.drawing(*t.window, t.allDevices()), works, since)
	b := t.book(divisions, part)
	b.count(served, part.From, part.To)

	p = &Part{
		Until: part.To, Joules: b.split.Rest.Value, RestJ: b.split.Rest.Value, Basis: *e.Basis, SplitBasis: e.Basis.Weaker(sensor.Modelled),
		Usage: b.usage(), Charges: b.charges, Withheld: b.withheld,
	}
	p.FromCounters = !slices.ContainsFunc(t.outcomes, func(r energy.Outcome) bool { return r.Method != energy.Counter })
	for i, s := range b.split.Shares {
		if b.withheld[i] == "" {
			p.Joules += b.charges[i].TotalJ
		}
		p.Seconds = append(p.Seconds, s.Seconds)
	}
	return p, nil, nil
}

// CountPart gives the requests and tokens that ended in a stretch whose energy is not known.
func CountPart(log *runlog.Log, part energy.Window) ([]result.Usage, error) {
	t := &tally{log: log, window: &part, res: &result.Result{}}
	served, err := t.readServed()
	if err != nil {
		return nil, err
	}
	b := t.book(t.divide(part, served), part)
	b.count(served, part.From, part.To)
	return b.usage(), nil
}
