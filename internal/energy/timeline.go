package energy

import (
	"errors"
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
)

// Timeline is everything that one device's samples say about its energy.
type Timeline struct {
	traits            Traits
	counter, integral *curve // nil where the samples give none
	hasCounter        bool
	hasPower          bool
	brokenScale       float64 // how far out the counter is, if it is broken; else 0
	skew              float64 // likewise, if it is out by less
}

// NewTimeline takes a device's counter (joules) and power (watts) samples, each
// in time order. Either may be empty.
func NewTimeline(counter, power []Sample, traits Traits) *Timeline {
	t := &Timeline{traits: traits, hasCounter: len(counter) > 0, hasPower: len(power) > 0}
	if traits.Recorded {
		t.counter = fromCounterRows(counter, traits)
		t.integral = fromPowerRows(power, traits)
	} else {
		t.counter = fromCounter(counter, traits)
		t.integral = fromPower(power, traits, t.counter)
	}
	if t.counter != nil && t.integral != nil && t.integral.varies() {
		t.brokenScale, t.skew = scaleErrors(t.counter, t.integral)
	}
	return t
}

// preferred is the curve that is tried first, or nil.
func (t *Timeline) preferred() *curve {
	if t.counter != nil && t.brokenScale == 0 {
		return t.counter
	}
	return t.integral
}

// Method is the one that is tried first.
func (t *Timeline) Method() Method {
	if t.hasCounter && t.brokenScale == 0 {
		return Counter
	}
	return Integral
}

// Period is the time between the sensor's updates, or 0 if it is unknown.
func (t *Timeline) Period() time.Duration {
	c := t.preferred()
	if c != nil {
		return Duration(c.period)
	}
	return 0
}

// Margin is how long the device must be read, and left quiet, on each side of a
// window for its edges to be resolved. It is 0 for a sensor too slow to wait for.
func (t *Timeline) Margin() time.Duration {
	c := t.preferred()
	if c == nil || c.period > slowestPeriod {
		return 0
	}
	return Duration(c.delay + 1.5*c.period + max(besideUpdates*c.period, besideSeconds))
}

// energy measures a piece. The error completes "no energy figure, because".
//
// The counter is used if it is sound and covers the piece, else the integral of power.
func (t *Timeline) energy(p piece) (Measurement, error) {
	if !t.hasCounter && !t.hasPower {
		return Measurement{}, errors.New("it gave no energy or power reading")
	}
	byCounter, counterErr := t.measure(t.counter, p)
	byPower, powerErr := t.measure(t.integral, p)
	switch {
	case !t.hasCounter:
		return byPower, powerErr
	case t.brokenScale != 0:
		fault := fmt.Sprintf("its counter runs at %.3g times its power reading, and is taken to be faulty", t.brokenScale)
		if powerErr != nil {
			return Measurement{}, fmt.Errorf("%s; as for its power, %w", fault, powerErr)
		}
		byPower.Findings.Add(notice.SensorConflict, "%s; power is integrated instead", fault)
		return byPower, nil
	case counterErr == nil && powerErr != nil && t.skew != 0:
		return reconcile(byCounter, byCounter, t.skew, false), nil
	case t.traits.Current || powerErr != nil:
		return byCounter, counterErr
	case counterErr == nil:
		return reconcile(byCounter, byPower, t.skew, t.traits.Doubtful), nil
	case !t.integral.varies() || t.integral.lastChange < p.To.Seconds()-outage*t.integral.period || byPower.flaws.held > 0:
		// Power that stands still too is what a frozen sensor shows.
		return byCounter, counterErr
	}
	byPower.Findings.Add(notice.CounterUnusable, "its energy counter is unusable (%v), so power is integrated instead", counterErr)
	return byPower, nil
}

func (t *Timeline) measure(c *curve, p piece) (Measurement, error) {
	if c == nil {
		return Measurement{}, errTooFewUpdates
	}
	return c.measure(p, t.traits)
}

// steps gives the mean power of each measured step that ends after from and, if there is
// a seam, no later than that. Time that was filled in is left out.
func (t *Timeline) steps(from, seam *time.Duration, each func(Window, float64)) {
	c := t.preferred()
	if c == nil {
		return
	}
	for i := 1; i < len(c.knots); i++ {
		step := Window{Duration(c.knots[i-1].at), Duration(c.knots[i].at)}
		isNew := from == nil || step.To > *from
		beforeSeam := seam == nil || step.To <= *seam
		if isNew && beforeSeam && !c.knots[i].bridged {
			each(step, c.watts(i-1, i))
		}
	}
}
