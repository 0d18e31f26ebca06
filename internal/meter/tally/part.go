package tally

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Part is the newest stretch of a run that goes on.
type Part struct {
	// Until is where it ends, which may be where it began.
	Until time.Duration
	// Joules is RestJ and the charges together.
	Joules, RestJ     float64
	Basis, SplitBasis sensor.Basis
	// Charges has each of the log's requests' share of it, and Seconds that of its time.
	Charges []result.Charge
	Seconds []float64
	// Unseen lists those that met a gap which a counter spans. They have only its mean power.
	Unseen []int
}

// partGap is the most seconds of a window that may be filled in. A part is short, and might
// otherwise be nothing but that.
const partGap = 0.5

// ComputePart splits the end of a log's window, from since on, and learns how from all of it.
// Parts that follow each other add up, as they meet where the sensors have seen both sides.
// The error says why there is no energy, and null lists the devices that have none.
func ComputePart(log *journal.Log, since time.Duration) (p *Part, null []int, err error) {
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
		} else if *d.UnmeasuredS > partGap {
			return nil, nil, fmt.Errorf("%s gave no readings for %.1f s", d.Label(), *d.UnmeasuredS)
		}
	}
	if e.TotalJ.Estimate == nil {
		return nil, null, errors.New(e.TotalJ.Reason)
	}
	flights, untimed := t.flights()
	split, part := attribution.Since(t.drawing(), flights, untimed, since)
	p = &Part{Until: part.To, Joules: split.Rest.Value, RestJ: split.Rest.Value, Basis: *e.Basis, SplitBasis: e.Basis.Weaker(sensor.Modelled)}
	for i, s := range split.Shares {
		if t.unseen(flights[i].Window) {
			p.Unseen = append(p.Unseen, i)
		}
		c := charge(s, e.IdleW)
		if split.NoPhases != nil {
			c.PrefillJ = math.NaN()
		}
		p.Joules += s.Joules
		p.Charges = append(p.Charges, c)
		p.Seconds = append(p.Seconds, s.Seconds)
	}
	return p, nil, nil
}
