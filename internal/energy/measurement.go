package energy

import (
	"errors"
	"fmt"
	"time"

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
	// maxSlowShare takes its place for the edges that a slow sensor leaves. The updates between
	// them do show the work.
	maxSlowShare = 2.0 / 3
	// LongGap is the silence, in seconds, that is worth a warning even though a
	// counter loses nothing by it.
	LongGap = 1.0
)

// LongEnough is how long a steady window must be to get a figure from a sensor that updates that
// often, with no wait beside it. Its two edges leave up to five updates unmeasured.
func LongEnough(period time.Duration) time.Duration { return 8 * period }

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

// check refuses a measurement that is too much of a guess. One that is not complete
// covers only a piece of w.
func (m Measurement) check(w Window, complete bool) error {
	if m.Unmeasured-m.flaws.slowEdges > maxBlindShare*w.Seconds() || m.Unmeasured > maxSlowShare*w.Seconds() {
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
