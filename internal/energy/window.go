package energy

import (
	"errors"
	"fmt"
	"math"

	"github.com/wattmark/wattmark/internal/notice"
)

// Method says how joules were obtained.
type Method string

// The methods, in order of preference.
const (
	Counter  Method = "counter"
	Integral Method = "integral"
)

const (
	// maxBlindShare is the most of a window that may go unmeasured before its
	// energy is a guess and so is not given.
	maxBlindShare = 0.2
	// blindDrift is the least that power in an unmeasured stretch is taken to
	// differ from the power beside it, as a share of that power.
	blindDrift = 0.5
	// LongGap is the silence, in seconds, that is worth a warning even though a
	// counter loses nothing by it.
	LongGap = 1.0
)

// Measurement is one device's energy over a window.
type Measurement struct {
	Joules Estimate
	Method Method
	// Unmeasured is the seconds of the window that were filled in.
	Unmeasured float64
	Findings   notice.List
	Trace      Trace
	// Gaps are the long stretches in which the trace is a straight line for want of readings.
	Gaps []Window

	flaws  flaws
	frozen bool
	// suspect is how far a sensor that may be stuck widens the interval. It is added
	// last, or it would hide a conflict with the counter.
	suspect Estimate
}

// A piece is the part of a window that one timeline holds. An end of it that is
// not the window's own is a seam with the next piece.
type piece struct {
	Window
	whole Window
	cut   bool
	abuts bool
}

// measure gives a piece's energy. Its flaws are not yet among its findings.
func (c *curve) measure(p piece, traits Traits) (Measurement, error) {
	from := p.From.Seconds()
	to := p.To.Seconds()
	start, end, err := c.edges(p, traits.Recorded)
	if err != nil {
		return Measurement{}, err
	}

	// Lag that is the same at both edges cancels, but for the difference in power.
	lag := (c.delay + c.smear) / 4
	if traits.Recorded { // a cut has its own doubts, but for whether there is a mean at all
		lag = max(c.delay-c.smear, c.smear/2) / z95
	}
	variance := start.variance + end.variance + square((end.watts-start.watts)*lag)
	if p.To == p.whole.To {
		variance += square(traits.ResolutionJ) / 6
	}

	m := Measurement{Method: c.method, flaws: flaws{blindEdges: start.blind + end.blind, smear: c.smear}}
	var blind Estimate
	lowest, highest := c.powerRange()
	doubt := func(seconds, watts float64) Estimate {
		return Estimate{Low: min(lowest, (1-blindDrift)*watts) - watts, High: max(highest, (1+blindDrift)*watts) - watts}.Times(seconds)
	}
	unmeasured := func(seconds, watts float64) {
		m.Unmeasured, blind = m.Unmeasured+seconds, blind.Plus(doubt(seconds, watts))
	}
	gap := func(from, seconds float64) {
		m.Gaps = withGap(m.Gaps, Window{duration(from), duration(from + seconds)})
	}
	for i := start.anchor + 1; i <= end.anchor; i++ {
		k := c.knots[i]
		variance += k.variance
		since := max(c.knots[i-1].at, start.reach)
		seconds := min(k.at, end.reach) - since
		switch {
		case k.bridged && c.method == Counter:
			m.flaws.restarted += seconds
		case k.bridged:
			m.flaws.gaps += seconds
		case c.method == Counter && seconds > max(LongGap, outage*c.period) && !c.coarse:
			m.flaws.silence = max(m.flaws.silence, seconds)
			gap(since, seconds)
		}
		if k.bridged {
			unmeasured(seconds, c.watts(i-1, i))
			gap(since, seconds)
		}
	}
	var holds []hold
	if c.method == Integral || p.To == p.whole.To { // a counter may yet catch up
		holds, m.flaws.held = c.stuck(from, to)
	}
	for _, h := range holds {
		m.frozen = m.frozen || h.frozen
		if h.frozen {
			unmeasured(h.to-h.from, h.watts)
			gap(h.from, h.to-h.from)
		} else if !c.coarse {
			m.suspect = m.suspect.Plus(doubt(h.to-h.from, h.watts))
		}
	}
	unmeasured(start.blind, start.watts)
	unmeasured(end.blind, end.watts)
	gap(from, start.blind)
	gap(to-end.blind, end.blind)
	if c.method == Integral && end.anchor > start.anchor &&
		(traits.Sensing == SensesPart || traits.Sensing == SensesUnsure && c.smear == 0 && c.mayAlias(start.anchor, end.anchor)) {
		m.flaws.aliased = traits.Sensing
	}

	joules := end.joules - start.joules
	margin := z95 * math.Sqrt(variance)
	less := min(math.Hypot(start.less, end.less), max(0, joules-lowest*p.Seconds()))
	m.Joules = Estimate{joules, max(0, joules-math.Hypot(margin, less)+blind.Low), joules + math.Hypot(margin, math.Hypot(start.more, end.more)) + blind.High}
	m.Trace = c.trace(p.Window, start.joules, joules, lowest)
	return m, m.check(p.whole, p.Window == p.whole)
}

// check refuses a measurement that is too much of a guess. One that is not complete
// covers only a piece of w.
func (m Measurement) check(w Window, complete bool) error {
	if m.Unmeasured > maxBlindShare*w.Seconds() {
		err := fmt.Errorf("no reading covers %.2f s of the %.2f s window", min(m.Unmeasured, w.Seconds()), w.Seconds())
		if m.frozen {
			err = fmt.Errorf("%w, as its power sat on one value and seems stuck", err)
		}
		return err
	}
	if complete && m.Joules.Value <= 0 {
		return errors.New("its readings cannot resolve any energy in so short or so quiet a window")
	}
	return nil
}

// explained puts the flaws among the findings, and what they cost in the interval.
func (m Measurement) explained() Measurement {
	m.Joules = m.Joules.Plus(m.suspect)
	m.Joules.Low = max(m.Joules.Low, 0)
	m.Findings = append(m.flaws.findings(), m.Findings...)
	m.Gaps = longGaps(m.Gaps)
	return m
}
