package energy

import (
	"errors"
	"fmt"
	"math"
	"time"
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
	// longGap is the silence, in seconds, that is worth a warning even though a
	// counter loses nothing by it.
	longGap = 1.0
)

// Measurement is one device's energy over a window.
type Measurement struct {
	Joules   Estimate
	Method   Method
	Findings []Finding
	Trace    Trace
}

func (c *curve) measure(w Window, resolutionJ float64) (Measurement, error) {
	from, to := w.From.Seconds(), w.To.Seconds()
	start, err := c.edgeAt(from, to, opening)
	if err != nil {
		return Measurement{}, err
	}
	end, err := c.edgeAt(from, to, closing)
	if err != nil {
		return Measurement{}, err
	}

	// Lag that is the same at both edges cancels, but for the difference in power.
	variance := start.variance + end.variance + square(resolutionJ)/6 +
		square((end.watts-start.watts)*(c.delay+c.smear)/4)

	var blind, below, above float64
	lowest, highest := c.powerRange()
	unmeasured := func(seconds, watts float64) {
		blind += seconds
		below += seconds * (watts - min(lowest, (1-blindDrift)*watts))
		above += seconds * (max(highest, (1+blindDrift)*watts) - watts)
	}
	var bridged, silence float64
	for i := start.anchor + 1; i <= end.anchor; i++ {
		k := c.knots[i]
		variance += k.variance
		if seconds := k.at - c.knots[i-1].at; k.bridged {
			unmeasured(seconds, c.watts(i-1, i))
			bridged += seconds
		} else {
			silence = max(silence, seconds)
		}
	}
	frozen, held := c.stuck(from, to)
	for _, h := range frozen {
		unmeasured(h.to-h.from, h.watts)
	}
	unmeasured(start.blind, start.watts)
	unmeasured(end.blind, end.watts)
	if blind > maxBlindShare*w.Seconds() {
		err := fmt.Errorf("no reading covers %.2f s of the %.2f s window", min(blind, w.Seconds()), w.Seconds())
		if len(frozen) > 0 {
			err = fmt.Errorf("%w, as its power sat on one value and seems stuck", err)
		}
		return Measurement{}, err
	}

	joules := end.joules - start.joules
	if joules <= 0 {
		return Measurement{}, errors.New("its readings cannot resolve any energy in so short or so quiet a window")
	}
	margin := z95 * math.Sqrt(variance)
	return Measurement{
		Joules:   Estimate{joules, max(0, joules-margin-below), joules + margin + above},
		Method:   c.method,
		Findings: c.findings(bridged, start.blind+end.blind, silence, held),
		Trace:    c.trace(w, start.joules, joules, lowest),
	}, nil
}

const stuckCode = "sensor_stuck"

func (c *curve) findings(bridged, blindEdges, silence, held float64) []Finding {
	var found []Finding
	note := func(code, format string, args ...any) {
		found = append(found, Finding{code, fmt.Sprintf(format, args...)})
	}
	switch {
	case bridged > 0 && c.method == Counter:
		note("counter_restart", "its energy counter restarted, stalled or jumped; %.2f s are filled in from the power beside them, and the interval is wider for it", bridged)
	case bridged > 0:
		note("sensor_gap", "it gave no readings for %.2f s; they are filled in from the power beside them, and the interval is wider for it", bridged)
	case silence > max(longGap, outage*c.period):
		note("sensor_gap", "it gave no new reading for %.1f s; the counter covers that time, but not how it divides between requests", silence)
	}
	if blindEdges > 0 {
		note("edge_unmeasured", "no reading covers %.2f s at the edge of the window; they are filled in from the power inside it, and the interval is wider for it", blindEdges)
	}
	if c.smear > 0 {
		note("power_averaged", "it has no usable energy counter, and its power may be the mean of the last %s; that lag is allowed for, but short work is blurred", duration(c.smear).Round(time.Millisecond))
	}
	if held > 0 {
		note(stuckCode, "its power reading sat on one value for %.1f s; the sensor may be stuck, and then the value is wrong", held)
	}
	return found
}
