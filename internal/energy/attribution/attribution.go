// Package attribution splits what the devices drew between the requests that were in flight, and
// each request's part between prefill and decode. No sensor sees that split, so it is a model,
// which docs/methods.md explains. Like package energy, it is pure arithmetic.
package attribution

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
)

// Drawing is what the devices drew in a window.
type Drawing struct {
	energy.Window
	Traces []energy.Trace
	// Blur is how far the sensors may misplace energy in time. It must not be 0.
	Blur time.Duration
	// Gaps are stretches whose energy is known only as a whole, so that it is shared among all in them.
	Gaps []energy.Window
	// IdleW is their power with nothing to do, or else the lowest that was seen.
	IdleW float64
	// lag is how much later than the work the traces are taken to show it.
	lag time.Duration
	// forced has the cuts that only a part's ends call for. The work may be smeared across them.
	forced []time.Duration
}

// Share is one request's part of a window.
type Share struct {
	Joules float64
	// PrefillJ is the part of them from before its first token.
	PrefillJ float64
	// Seconds is its part of the time; times idle power, its part of idle energy.
	Seconds float64
}

// Split is a window's energy by request. The shares and Rest add up to the whole.
type Split struct {
	Shares []Share
	// Rest is what was drawn with none in flight.
	Rest energy.Estimate
	// Prefill is the sum of the shares' PrefillJ. If NoPhases is set, it says why the phases cannot
	// be told apart, and those mean nothing.
	Prefill  energy.Estimate
	NoPhases error
	// Fitted says that the shares follow what each phase adds. Otherwise all was shared equally.
	Fitted bool
}

// Withhold gives a request no figure, and moves what it had to Rest.
func (s *Split) Withhold(request int) {
	share := &s.Shares[request]
	s.Rest = s.Rest.Plus(energy.Exactly(share.Joules))
	s.Prefill.Value = max(0, s.Prefill.Value-share.PrefillJ)
	s.Prefill.Low = max(0, s.Prefill.Low-share.PrefillJ)
	s.Prefill.High = max(0, s.Prefill.High-share.PrefillJ)
	share.Joules = math.NaN()
	share.PrefillJ = math.NaN()
}

// Of charges each request what it adds by prefilling or decoding, and at each
// instant an equal share, with the others at work, of the rest. Waiting costs it nothing.
// Without phases, it says why the flights' first tokens are not to be relied on.
func Of(d Drawing, flights []Flight, withoutPhases error) Split {
	return d.split(d.serviceOf(flights, withoutPhases), withoutPhases, d.Window)
}

// pauses leaves out those that move too little to matter, as between the requests of a closed loop.
func (d Drawing) pauses(t *timetable) []energy.Window { return t.pauses(d.Blur / 10) }

// split fits to the whole window, and shares out the given part of it.
func (d Drawing) split(served service, withoutPhases error, part energy.Window) Split {
	t := served.timetable
	pauses := d.pauses(t)
	cuts := d.cutsAmong(t.edges, d.Blur, pauses)
	d.forced = slices.DeleteFunc([]time.Duration{part.From, part.To}, func(at time.Duration) bool { return slices.Contains(cuts, at) })
	cuts = d.innerCuts(append(cuts, d.forced...))
	cells := d.cellsOf(t, cuts)

	s := Split{NoPhases: withoutPhases, Shares: make([]Share, len(t.flights))}
	var f *fit
	if s.NoPhases == nil {
		f, s.NoPhases = d.fit(t, pauses)
	}
	if s.NoPhases == nil {
		prefillJ := d.share(s.Shares, t, cuts, cells, f)
		s.Prefill, s.NoPhases = f.prefill(prefillJ, cells, served)
	}
	if s.NoPhases == nil {
		s.Fitted = true
	} else {
		f = &fit{}
	}
	if withoutPhases == nil && served.explained < leastExplained {
		s.NoPhases = errors.New("the prompts' lengths explain too little of the time to the first token, so the rest may be waiting; lower the load until nothing queues")
	}
	for i, c := range cells {
		if c.From < part.From || c.To > part.To {
			cells[i] = cell{}
		}
	}
	if !s.Fitted || part != d.Window {
		d.share(s.Shares, t, cuts, cells, f)
	}
	s.Rest = d.rest(cells)
	return s
}

// share fills the shares, and returns the joules of all prefilling.
func (d Drawing) share(shares []Share, t *timetable, cuts []time.Duration, cells []cell, f *fit) (prefillJ float64) {
	// A cell's energy is measured and the fit is not, so the fit gives way where they differ.
	type rates struct {
		kept    float64 // the share of the fitted joules that the cell has energy for
		commonW float64 // the rest, which its requests share equally
	}
	of := make([]rates, len(cells))
	for i, c := range cells {
		if c.busy() == 0 {
			continue
		}
		joules := c.joules - c.quietJ
		own, _ := f.own(c)
		if own > 0 {
			of[i].kept = min(1, max(0, joules-d.IdleW*c.busy())/own)
		}
		of[i].commonW = max(0, joules-of[i].kept*own) / c.busy()
	}

	// These run up what one request would have had, had it been in flight whenever any was.
	var commonJ, keptSeconds, seconds float64
	pass := func(i int, w energy.Window, b batch) {
		if b.size() > 0 && cells[i].busy() > 0 {
			commonJ += w.Seconds() * of[i].commonW / b.size()
			keptSeconds += w.Seconds() * of[i].kept
			seconds += w.Seconds() / b.size()
		}
	}
	// A request's part is what those totals grew by between its events, so each event first
	// takes them off, and a later one adds them.
	happen := func(i, kind int) {
		s := &shares[i]
		flight := t.flights[i]
		waiting := commonJ + keptSeconds*(f.watts[prefillTerm]+f.watts[tokenTerm]*flight.pace(flight.From))
		inTurn := keptSeconds * f.watts[orderedTerm] * flight.pace(t.served[i])
		decoding := commonJ + keptSeconds*f.watts[decodeTerm]
		switch kind {
		case sentEvent:
			s.PrefillJ = -waiting
			s.Seconds = -seconds
		case servedEvent:
			s.Joules = -inTurn // until it has its own use
		case firstTokenEvent:
			s.PrefillJ = (s.PrefillJ + waiting) + (s.Joules + inTurn)
			s.Joules = -decoding
			prefillJ += s.PrefillJ
		case endEvent:
			s.Joules = s.PrefillJ + (s.Joules + decoding)
			s.Seconds += seconds
		}
	}
	t.walk(cuts, pass, happen)
	return prefillJ
}

// rest is the energy of the pauses. The sensor blurs their edges, and they drew at least the
// lowest power.
func (d Drawing) rest(cells []cell) (rest energy.Estimate) {
	var drawn, floorW float64
	for _, t := range d.Traces {
		floorW += t.FloorW()
	}
	for _, c := range cells {
		if c.To == c.From {
			continue
		}
		seconds := max(0, c.Seconds()-c.busy())
		drawn += c.joules
		rest.Value += c.quietJ
		rest.Low += min(floorW*seconds, c.quietJ)
		rest.High += max(c.quietJ, c.joules*seconds/c.Seconds())
	}
	rest.High = min(max(rest.High, 2*rest.Value-rest.Low), max(drawn, rest.Value))
	return rest
}
