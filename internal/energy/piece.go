package energy

import (
	"math"

	"github.com/wattmark/wattmark/internal/stats"
)

// This file reads a stretch's energy off a curve, and puts an interval around it.

// blindDrift is the least that power in an unmeasured stretch is taken to
// differ from the power beside it, as a share of that power.
const blindDrift = 0.5

// A piece is the part of a window that one timeline holds. An end of it that is
// not the window's own is a seam with the next piece.
type piece struct {
	Window
	whole Window
	// These are as in a Plan.
	cut, abuts bool
	work       func() []Window
}

// measure gives a piece's energy. Its flaws are not yet among its findings.
// power is the integral of the same sensor, or nil.
func (c *curve) measure(p piece, traits Traits, power *curve) (Measurement, error) {
	lowestW, highestW := c.powerRange()
	if c.slow() && power != nil { // none of a counter's steps need lie wholly at rest
		seenW, _ := power.powerRange()
		lowestW = min(lowestW, seenW)
	}
	start, end, err := c.edges(p, traits.Recorded, lowestW, power)
	if err != nil {
		return Measurement{}, err
	}
	s := survey{curve: c, variance: c.edgeVariance(p, start, end, traits), lowestW: lowestW, highestW: highestW}
	s.Method = c.method
	s.flaws.smear = c.smear

	s.addSteps(start, end)
	if c.method == Integral || p.To == p.whole.To { // a counter may yet catch up
		s.addHolds(p.Window)
	}
	s.flaws.blindEdges = start.blind + end.blind
	if c.slow() {
		s.flaws.slowEdges = s.flaws.blindEdges
	}
	s.fillIn(p.From.Seconds(), start.blind, start.watts)
	s.fillIn(p.To.Seconds()-end.blind, end.blind, end.watts)

	joules := end.joules - start.joules
	margin := stats.Z95 * math.Sqrt(s.variance)
	aboveFloor := max(0, joules-s.lowestW*p.Seconds())
	less := min(math.Hypot(start.less, end.less), aboveFloor)
	more := math.Hypot(start.more, end.more)
	s.Joules = Estimate{
		Value: joules,
		Low:   max(0, joules-math.Hypot(margin, less)+s.filledIn.Low),
		High:  joules + math.Hypot(margin, more) + s.filledIn.High,
	}
	s.Trace = c.trace(p.Window, start.joules, joules, s.lowestW)
	return s.Measurement, s.check(p.whole, p.Window == p.whole)
}

// edgeVariance is the doubt, in J², that a piece's two ends give it.
func (c *curve) edgeVariance(p piece, start, end edge, traits Traits) float64 {
	// Lag that is the same at both edges cancels, but for the difference in power.
	lag := (c.delay + c.smear) / 4
	if traits.Recorded { // a cut has its own doubts, but for whether there is a mean at all
		lag = max(c.delay-c.smear, c.smear/2) / stats.Z95
	}
	variance := start.variance + end.variance + square((end.watts-start.watts)*lag)
	if p.To == p.whole.To {
		variance += square(c.stepJ) / 6
	}
	return variance
}

// A survey gathers what is in doubt within one piece.
type survey struct {
	Measurement
	curve             *curve
	lowestW, highestW float64 // anywhere on the curve
	variance          float64 // J²
	// filledIn is how much less and more the unmeasured time may have drawn.
	filledIn Estimate
}

// addSteps goes through the curve's steps between two edges.
func (s *survey) addSteps(start, end edge) {
	c := s.curve
	for i := start.anchor + 1; i <= end.anchor; i++ {
		k := c.knots[i]
		s.variance += k.variance
		from := max(c.knots[i-1].at, start.reach)
		seconds := min(k.at, end.reach) - from
		switch {
		case k.bridged && c.method == Counter:
			s.flaws.restarted += seconds
			s.fillIn(from, seconds, c.watts(i-1, i))
		case k.bridged:
			s.flaws.gaps += seconds
			s.fillIn(from, seconds, c.watts(i-1, i))
		case c.method == Counter && seconds > max(LongGap, outage*c.period) && !c.coarse && k.joules-c.knots[i-1].joules > 2*c.stepJ:
			s.flaws.silence = max(s.flaws.silence, seconds)
			s.addGap(from, seconds)
		}
	}
}

// addHolds allows for the times in which the sensor sat on one value.
func (s *survey) addHolds(w Window) {
	holds, longest := s.curve.holdsWithin(w.From.Seconds(), w.To.Seconds())
	s.flaws.held = longest
	for _, h := range holds {
		switch {
		case h.frozen:
			s.frozen = true
			s.fillIn(h.from, h.to-h.from, h.watts)
		case !s.curve.coarse || s.curve.guessed && s.curve.changes == 0:
			s.suspect = s.suspect.Plus(s.doubt(h.to-h.from, h.watts))
		}
	}
}

// fillIn counts a stretch that was not measured, and is taken to have drawn that power.
func (s *survey) fillIn(from, seconds, watts float64) {
	s.Unmeasured += seconds
	s.filledIn = s.filledIn.Plus(s.doubt(seconds, watts))
	s.addGap(from, seconds)
}

func (s *survey) addGap(from, seconds float64) {
	s.Gaps = withGap(s.Gaps, Window{Duration(from), Duration(from + seconds)})
}

// doubt is how much less and more than that power a stretch may have drawn, in joules.
func (s *survey) doubt(seconds, watts float64) Estimate {
	least := min(s.lowestW, (1-blindDrift)*watts)
	most := max(s.highestW, (1+blindDrift)*watts)
	return Estimate{Low: least - watts, High: most - watts}.Times(seconds)
}
