package energy

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Timeline is everything that one device's samples say about its energy.
type Timeline struct {
	traits            Traits
	counter, integral *curve // nil where the samples give none
	hasCounter        bool
	hasPower          bool
	misscale          float64 // how far out the counter is, if it is broken; else 0
}

// NewTimeline takes a device's counter (joules) and power (watts) samples, each
// in time order. Either may be empty.
func NewTimeline(counter, power []Sample, traits Traits) *Timeline {
	t := &Timeline{
		traits: traits, counter: fromCounter(counter, traits),
		hasCounter: len(counter) > 0, hasPower: len(power) > 0,
	}
	t.integral = fromPower(power, traits, t.counter)
	if t.counter != nil && t.integral != nil && t.integral.varies() {
		t.misscale = misscale(t.counter, t.integral)
	}
	return t
}

func (t *Timeline) preferred() *curve {
	if t.counter != nil && t.misscale == 0 {
		return t.counter
	}
	return t.integral
}

// Method is the one that Energy tries first.
func (t *Timeline) Method() Method {
	if t.hasCounter && t.misscale == 0 {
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
// The counter is used if it is sound and covers the window, else the integral of power.
func (t *Timeline) Energy(w Window) (Measurement, error) {
	if !t.hasCounter && !t.hasPower {
		return Measurement{}, errors.New("it gave no energy or power reading")
	}
	byCounter, counterErr := t.measure(t.counter, w)
	byPower, powerErr := t.measure(t.integral, w)
	switch {
	case !t.hasCounter:
		return byPower, powerErr
	case t.misscale != 0:
		fault := fmt.Sprintf("its counter runs at %.3g times its power reading, and is taken to be faulty", t.misscale)
		if powerErr != nil {
			return Measurement{}, fmt.Errorf("%s; as for its power, %w", fault, powerErr)
		}
		byPower.Findings = append(byPower.Findings, Finding{conflictCode, fault + "; power is integrated instead"})
		return byPower, nil
	case t.traits.Current || powerErr != nil:
		return byCounter, counterErr
	case counterErr == nil:
		return reconcile(byCounter, byPower), nil
	case !t.integral.varies() || t.integral.lastChange < w.To.Seconds()-outage*t.integral.period || slices.ContainsFunc(byPower.Findings, isStuck):
		// Power that stands still too is what a frozen sensor shows.
		return byCounter, counterErr
	}
	byPower.Findings = append(byPower.Findings, Finding{"counter_unusable",
		fmt.Sprintf("its energy counter is unusable (%v), so power is integrated instead", counterErr)})
	return byPower, nil
}

func isStuck(f Finding) bool { return f.Code == stuckCode }

func (t *Timeline) measure(c *curve, w Window) (Measurement, error) {
	if c == nil {
		return Measurement{}, errTooFewUpdates
	}
	return c.measure(w, t.traits.ResolutionJ)
}

const (
	conflictCode = "sensor_conflict"
	// tolerated is how far apart, beyond their intervals, a counter and integrated
	// power may be: twice the 5 % that NVIDIA states for a power reading.
	tolerated = 0.10
)

// reconcile keeps the counter, but covers integrated power too if they conflict.
func reconcile(counter, power Measurement) Measurement {
	c, p := counter.Joules, power.Joules
	if max(c.Low-p.High, p.Low-c.High) > tolerated*c.Value {
		counter.Joules.Low, counter.Joules.High = min(c.Low, p.Low), max(c.High, p.High)
		counter.Findings = append(counter.Findings, Finding{conflictCode, fmt.Sprintf(
			"its counter gives %.1f J but its power integrates to %.1f J; the counter is used, and the interval covers both", c.Value, p.Value)})
	}
	return counter
}
