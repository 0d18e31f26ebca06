package energy

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Timeline is everything that one device's samples say about its energy.
type Timeline struct {
	traits            Traits
	counter, integral *curve // nil where the samples give none
	hasCounter        bool
	hasPower          bool
	powerMovedAt      float64 // when power last changed, if it has a rhythm; else -Inf
}

// NewTimeline takes a device's counter (joules) and power (watts) samples, each
// in time order. Either may be empty.
func NewTimeline(counter, power []Sample, traits Traits) *Timeline {
	t := &Timeline{
		traits:       traits,
		counter:      fromCounter(counter, traits),
		integral:     fromPower(power, traits),
		hasCounter:   len(counter) > 0,
		hasPower:     len(power) > 0,
		powerMovedAt: math.Inf(-1),
	}
	if updates := changes(power); learnPeriod(updates) > 0 {
		t.powerMovedAt = updates[len(updates)-1].seen
	}
	return t
}

func (t *Timeline) preferred() *curve {
	if t.counter != nil {
		return t.counter
	}
	return t.integral
}

// Method is the one that Energy tries first.
func (t *Timeline) Method() Method {
	if t.hasCounter {
		return Counter
	}
	return Integral
}

// Period is the time between the sensor's updates, or 0 if it is unknown.
func (t *Timeline) Period() time.Duration {
	if c := t.preferred(); c != nil {
		return duration(c.period)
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
	return duration(c.delay + 1.5*c.period + max(besideUpdates*c.period, besideSeconds))
}

// Energy measures the window. The error completes "no energy figure, because".
//
// The counter is used if it covers the window, else the integral of power. Where
// the two disagree, see reconcile.
func (t *Timeline) Energy(w Window) (Measurement, error) {
	if !t.hasCounter && !t.hasPower {
		return Measurement{}, errors.New("it gave no energy or power reading")
	}
	byCounter, counterErr := t.measure(t.counter, w)
	byPower, powerErr := t.measure(t.integral, w)
	switch {
	case !t.hasCounter:
		return byPower, powerErr
	case t.traits.Current || powerErr != nil || t.powerMovedAt < w.To.Seconds()-outage*t.integral.period || slices.ContainsFunc(byPower.Findings, isStuck):
		// Power that stands still is no witness: it is what a frozen sensor shows.
		return byCounter, counterErr
	case counterErr != nil:
		byPower.Findings = append(byPower.Findings, Finding{"counter_unusable",
			fmt.Sprintf("its energy counter is unusable (%v), so power is integrated instead", counterErr)})
		return byPower, nil
	}
	return reconcile(byCounter, byPower), nil
}

func isStuck(f Finding) bool { return f.Code == stuckCode }

func (t *Timeline) measure(c *curve, w Window) (Measurement, error) {
	if c == nil {
		return Measurement{}, errTooFewUpdates
	}
	return c.measure(w, t.traits.ResolutionJ)
}

const (
	// tolerated is how far apart, beyond their intervals, a counter and integrated
	// power may be: twice the 5 % that NVIDIA states for a power reading.
	tolerated = 0.10
	// brokenFactor is the disagreement that only a counter in the wrong unit, or a
	// half-stuck one, explains.
	brokenFactor = 2
)

// reconcile holds the counter against integrated power. On a conflict it keeps the
// counter, and widens the interval to cover both, unless the counter is broken.
//
// Totals alone cannot show that: power sampled in step with a periodic load can
// miss most of it. Such aliasing cannot move the lowest power, so that must be out
// by brokenFactor too.
func reconcile(counter, power Measurement) Measurement {
	c, p := counter.Joules, power.Joules
	if max(c.Low-p.High, p.Low-c.High) <= tolerated*c.Value {
		return counter
	}
	apart := func(a, b float64) bool { return max(a, b) > brokenFactor*min(a, b) }
	kept, rule := counter, "the counter is used, and the interval covers both"
	if apart(c.Value, p.Value) && apart(counter.Trace.floorW, power.Trace.floorW) {
		kept, rule = power, "the counter is taken to be faulty, and the integral is used"
	} else {
		kept.Joules.Low, kept.Joules.High = min(c.Low, p.Low), max(c.High, p.High)
	}
	kept.Findings = append(kept.Findings, Finding{"sensor_conflict",
		fmt.Sprintf("its counter gives %.0f J but its power integrates to %.0f J; %s", c.Value, p.Value, rule)})
	return kept
}
