package tally

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/energy"
	"github.com/wattmark/wattmark/internal/energy/attribution"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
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

// drawing is the devices' energy, as attribution needs it.
func (t *tally) drawing() attribution.Drawing {
	d := attribution.Drawing{Window: *t.window, Blur: t.markStep()}
	for _, r := range t.outcomes {
		d.Traces = append(d.Traces, r.Trace)
		d.Blur = max(d.Blur, energy.BlurOf(r.Period))
		d.IdleW += r.Trace.FloorW()
	}
	if t.res.Energy.AboveIdleJ.Estimate != nil {
		d.IdleW = t.res.Energy.IdleW.Estimate.Value
	}
	return d
}

// attribute fills the request table, and returns the part of the cut-off requests.
func (t *tally) attribute() (cutOff result.Charge) {
	e := &t.res.Energy
	flights, untimed := t.flights()
	split := attribution.Of(t.drawing(), flights, untimed)
	t.withholdInGaps(&split)
	e.UnattributedJ = result.Known(split.Rest)
	e.Attribution = describeSplit(split, *e.TotalJ.Estimate)
	e.Attribution.Basis = e.Basis.Weaker(sensor.Modelled)

	idleW := e.IdleW
	if e.AboveIdleJ.Estimate == nil { // the baseline is no idle power
		idleW = e.AboveIdleJ
	}
	t.run.Charges = make([]result.Charge, len(split.Shares))
	for i, r := range t.log.Requests.All() {
		c := charge(split.Shares[i], idleW)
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

// unseen reports whether a sensor gave nothing new in much of w.
func (t *tally) unseen(w energy.Window) bool {
	const slowest = 3 * time.Second // which is as long as a proxy waits for a reading
	for i := range t.outcomes {
		r := &t.outcomes[i]
		if r.Period > slowest && t.passingTraffic() || r.Misses(w) {
			return true
		}
	}
	return false
}

// withholdInGaps gives no figure to a request that a sensor did not see. Its share would be the
// gap's mean power, whatever it drew. It reads the log, so that the flights can be freed during the split.
func (t *tally) withholdInGaps(split *attribution.Split) {
	withheld := 0
	for i, r := range t.log.Requests.All() {
		if !t.unseen(t.atServer(r)) {
			continue
		}
		s := &split.Shares[i]
		rest := &split.Rest
		prefill := &split.Prefill
		rest.Value += s.Joules
		rest.Low += s.Joules
		rest.High += s.Joules
		prefill.Value = max(0, prefill.Value-s.PrefillJ)
		prefill.High = max(0, prefill.High-s.PrefillJ)
		prefill.Low = max(0, prefill.Low-s.PrefillJ)
		s.Joules = math.NaN()
		s.PrefillJ = math.NaN()
		withheld++
	}
	if withheld > 0 {
		t.res.Warnings.Add(notice.RequestsUnmetered, "%d of %d requests were in flight while a sensor gave no new readings. Their rows have no energy, and what they drew is in unattributed_j.", withheld, len(split.Shares))
	}
}

func charge(s attribution.Share, idleW result.Figure) result.Charge {
	c := result.Charge{TotalJ: s.Joules, AboveIdleJ: math.NaN(), PrefillJ: s.PrefillJ}
	if idleW.Estimate != nil {
		c.AboveIdleJ = s.Joules - idleW.Estimate.Value*s.Seconds
	}
	return c
}

func describeSplit(s attribution.Split, total energy.Estimate) *result.Attribution {
	if s.NoPhases != nil {
		unknown := result.Null("the run cannot tell prefill from decode, as " + s.NoPhases.Error())
		method := "equal-share"
		if s.Fitted {
			method = "phases"
		}
		return &result.Attribution{Method: method, PrefillJ: unknown, DecodeJ: unknown}
	}
	// Each part has the split's doubt, and its share of the total's. What prefill may lack, decode has.
	part := func(joules, less, more float64) result.Figure {
		of := total.Times(joules / total.Value)
		return result.Known(energy.Estimate{Value: joules, Low: max(0, joules-math.Hypot(less, joules-of.Low)), High: joules + math.Hypot(more, of.High-joules)})
	}
	below := s.Prefill.Value - s.Prefill.Low
	above := s.Prefill.High - s.Prefill.Value
	decodeJ := max(0, total.Value-s.Rest.Value-s.Prefill.Value)
	return &result.Attribution{Method: "phases", PrefillJ: part(s.Prefill.Value, below, above), DecodeJ: part(decodeJ, above, below)}
}
