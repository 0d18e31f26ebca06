package tally

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/figures"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
)

// heldMarks bounds the points of all the devices' traces together.
const heldMarks = 1 << 19

// markStep is how finely the traces are kept.
func (t *tally) markStep() time.Duration {
	const finest = 5 * time.Millisecond
	return max(finest, (t.window.To-t.window.From)/time.Duration(max(heldMarks/max(len(t.log.Devices), 1), 1)))
}

func (t *tally) marks() (marks []time.Duration) {
	for at, step := t.window.From, t.markStep(); at < t.window.To; at += step {
		marks = append(marks, at)
	}
	return marks
}

func (t *tally) atServer(r journal.Request) energy.Window {
	return energy.Window{From: r.Start + r.Lag, To: *cmp.Or(r.End, &t.window.To)}
}

// flights is when each request was at the server. The error says why their phases are not known.
func (t *tally) flights() ([]attribution.Flight, error) {
	const tolerance = 0.1
	doubt := t.doubtFirstTokens()
	if doubt == nil {
		doubt = t.doubtUnstreamedTokens()
	}
	flights := make([]attribution.Flight, t.log.Requests.Len())
	var untimed, whole float64
	for i, r := range t.log.Requests.All() {
		f := &flights[i]
		f.Window = t.atServer(r)
		f.First = *cmp.Or(r.FirstToken, &f.To)
		f.Input = float32(*cmp.Or(r.InputTokens, r.AskedInput, new(0)))
		if r.OutputTokens != nil {
			f.Output = float32(*r.OutputTokens)
		}
		if r.CachedTokens != nil {
			f.Input = max(0, f.Input-float32(*r.CachedTokens))
		}
		// A buffering proxy shows the first token with the last, and a killed run shows none.
		buffered := r.FirstToken != nil && r.LastToken != nil && *r.FirstToken == *r.LastToken && r.OutputTokens != nil && *r.OutputTokens > 1
		decoded, known := decodedBeforeFirst(r)
		f.First -= decoded
		whole += f.Seconds()
		if r.FirstToken == nil || buffered || !known {
			untimed += f.Seconds()
			f.First = f.From
		}
		if doubt != nil {
			f.First = f.From
		}
	}
	if t.log.Header.Setup.NoOutput {
		return flights, errors.New("its API generates no tokens")
	}
	if untimed > tolerance*whole {
		return flights, errors.New("the times of the first tokens are not known; they need streaming")
	}
	return flights, doubt
}

// drawing is some devices' energy in a part of the window, as attribution needs it.
func (t *tally) drawing(w energy.Window, devices []int) attribution.Drawing {
	d := attribution.Drawing{Window: w, Blur: t.markStep()}
	for _, i := range devices {
		r := &t.outcomes[i]
		d.Traces = append(d.Traces, r.Trace)
		d.Blur = max(d.Blur, energy.BlurOf(r.Period))
		d.Gaps = append(d.Gaps, t.sharedGaps(r)...)
		idleW := r.Trace.FloorW()
		if t.res.Energy.AboveIdleJ.Estimate != nil {
			idleW = t.res.Energy.Devices[i].IdleW.Estimate.Value
		}
		d.IdleW += idleW
	}
	return d
}

// allDevices lists those that are counted, by their places.
func (t *tally) allDevices() (devices []int) {
	for i := range t.outcomes {
		devices = append(devices, i)
	}
	return devices
}

// attribute fills the request table of a run whose requests all had all the devices, and returns
// the part of the cut-off ones.
func (t *tally) attribute() (cutOff result.Charge) {
	devices := t.allDevices()
	flights, untimed := t.flights()
	split := attribution.Of(t.drawing(*t.window, devices), flights, untimed)
	withheld := 0
	for i, r := range t.log.Requests.All() { // and not the flights, which can be freed during the split
		if t.unseen(t.atServer(r), devices) {
			split.Withhold(i)
			withheld++
		}
	}
	t.warnOfUnseen(withheld)
	idleW := t.idleW(devices)
	return t.fillCharges(split, func(i int) result.Charge { return charge(split.Shares[i], idleW) })
}

// idleW is some devices' idle power, or NaN if that is not known.
func (t *tally) idleW(devices []int) (watts float64) {
	e := &t.res.Energy
	for _, i := range devices {
		idle := e.Devices[i].IdleW.Estimate
		if idle == nil {
			return math.NaN()
		}
		watts += idle.Value
	}
	return watts
}

// fillCharges describes a split, and fills the request table. It returns the part of the cut-off requests.
func (t *tally) fillCharges(split attribution.Split, chargeOf func(request int) result.Charge) (cutOff result.Charge) {
	e := &t.res.Energy
	e.UnattributedJ = figures.Known(split.Rest)
	e.Attribution = describeSplit(split, *e.TotalJ.Estimate)
	e.Attribution.Basis = e.Basis.Weaker(sensor.Modelled)

	t.run.Charges = make([]result.Charge, len(split.Shares))
	for i, r := range t.log.Requests.All() {
		c := chargeOf(i)
		if e.AboveIdleJ.Estimate == nil { // the baseline is no idle power
			c.AboveIdleJ = math.NaN()
		}
		if split.NoPhases != nil || r.FirstToken == nil {
			c.PrefillJ = math.NaN()
		}
		t.run.Charges[i] = c
		if r.CutOff && !math.IsNaN(c.TotalJ) {
			cutOff.TotalJ += c.TotalJ
			cutOff.AboveIdleJ += c.AboveIdleJ
		}
	}
	return cutOff
}

// LongestSharedGap is the longest outage whose energy is shared among the passing requests in it.
func LongestSharedGap(refresh time.Duration) time.Duration { return time.Minute + 2*refresh }

// sharedGaps lists those of a device that its counter spans, where the requests are other
// people's, and so cannot be sent again.
func (t *tally) sharedGaps(r *energy.Outcome) (gaps []energy.Window) {
	if !t.passingTraffic() || r.Method != energy.Counter {
		return nil
	}
	for _, gap := range r.Gaps {
		if gap.To-gap.From <= LongestSharedGap(r.Period) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// unseen reports whether one of some devices gave nothing new in much of w. A request's share
// would then be the gap's mean power, whatever it drew.
func (t *tally) unseen(w energy.Window, devices []int) bool {
	for _, i := range devices {
		r := &t.outcomes[i]
		holdsIt := func(gap energy.Window) bool { return gap.From < w.To && gap.To > w.From }
		if r.Misses(w) && !slices.ContainsFunc(t.sharedGaps(r), holdsIt) {
			return true
		}
	}
	return false
}

func (t *tally) warnOfUnseen(requests int) {
	if requests > 0 {
		t.res.Warnings.Add(runcode.RequestsUnmetered, "%d of %d requests were in flight while a sensor gave no new readings. Their rows have no energy, and what they drew is in unattributed_j.", requests, t.log.Requests.Len())
	}
}

func charge(s attribution.Share, idleW float64) result.Charge {
	return result.Charge{TotalJ: s.Joules, AboveIdleJ: s.Joules - idleW*s.Seconds, PrefillJ: s.PrefillJ}
}

func describeSplit(s attribution.Split, total energy.Estimate) *figures.Attribution {
	if s.NoPhases != nil {
		unknown := figures.Null("the run cannot tell prefill from decode, as " + s.NoPhases.Error())
		method := "equal-share"
		if s.Fitted {
			method = "phases"
		}
		return &figures.Attribution{Method: method, PrefillJ: unknown, DecodeJ: unknown}
	}
	// Each part has the split's doubt, and its share of the total's. What prefill may lack, decode has.
	part := func(joules, less, more float64) figures.Figure {
		of := total.Times(joules / total.Value)
		return figures.Known(energy.Estimate{Value: joules, Low: max(0, joules-math.Hypot(less, joules-of.Low)), High: joules + math.Hypot(more, of.High-joules)})
	}
	below := s.Prefill.Value - s.Prefill.Low
	above := s.Prefill.High - s.Prefill.Value
	decodeJ := max(0, total.Value-s.Rest.Value-s.Prefill.Value)
	return &figures.Attribution{Method: "phases", PrefillJ: part(s.Prefill.Value, below, above), DecodeJ: part(decodeJ, above, below)}
}
