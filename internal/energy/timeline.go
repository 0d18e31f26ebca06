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
	skew              float64 // the counter as a multiple of power; 1 unless they steadily differ
	lowAtRest         bool
	refusal           string // of the impossible power readings, if there were any
}

// NewTimeline takes a device's counter (joules) and power (watts) samples, each
// in time order. Either may be empty.
func NewTimeline(counter, power []Sample, traits Traits) *Timeline {
	possible := withoutImpossible(power, traits)
	t := &Timeline{traits: traits, hasCounter: len(counter) > 0, hasPower: len(power) > 0, skew: 1, refusal: possible.refusal}
	if traits.Recorded {
		t.counter = fromCounterRows(counter, traits)
		t.integral = fromPowerRows(possible, traits)
	} else {
		t.counter = fromCounter(counter, traits)
		t.integral = fromPower(possible, traits, t.counter)
	}
	if t.refusal == "" && t.counter != nil && t.counter.impossibleW > 0 {
		t.refusal = traits.refusalOf(t.counter.impossibleW)
	}
	if t.counter != nil && t.integral != nil && t.integral.varies() {
		t.skew, t.lowAtRest = skewOf(t.counter, t.integral)
	}
	return t
}

// Method is the one that is tried first.
func (t *Timeline) Method() Method {
	if t.hasCounter && !t.broken() && !t.runsLow() {
		return Counter
	}
	return Integral
}

// preferred is the curve that is tried first, or nil.
func (t *Timeline) preferred() *curve {
	if t.counter != nil && t.Method() == Counter {
		return t.counter
	}
	return t.integral
}

// Period is the time between the sensor's updates, or 0 if it is unknown.
func (t *Timeline) Period() time.Duration {
	c := t.preferred()
	if c != nil && !c.guessed {
		return Duration(c.period)
	}
	return 0
}

// SettledAt is when the device will have shown enough of a quiet that began at some moment for an
// edge there to be resolved. A sensor that is too slow is not waited for.
func (t *Timeline) SettledAt(quietSince time.Duration) time.Duration {
	ready := t.preferred().settledAt(quietSince.Seconds())
	if t.counter != nil && t.counter.stepJ > fineStepJ { // power may then be the surer
		ready = max(ready, t.integral.settledAt(quietSince.Seconds()))
	}
	return Duration(ready)
}

// settledAt is SettledAt for a curve, which may be nil.
func (c *curve) settledAt(quietSince float64) float64 {
	if c == nil || c.slow() {
		return quietSince
	}
	beside := 1.5*c.period + max(besideUpdates*c.period, besideSeconds)
	ready := quietSince + c.delay + beside
	// Where power still falls after the usual lag, the quiet shows that much later.
	late := quietSince + c.usualLag() + c.period + c.smear/2
	for i := max(c.lastAt(late), 1); i+1 < len(c.knots) && c.knots[i].at < late+longestLag; i++ {
		watts := c.watts(i, i+1)
		if c.watts(i-1, i)-watts > c.noiseW(watts, leastContrast) {
			ready = max(ready, c.knots[i+1].latest+beside)
		}
	}
	return ready
}

// energy measures a piece. The error completes "no energy figure, because".
func (t *Timeline) energy(p piece) (Measurement, error) {
	if !t.hasCounter && !t.hasPower {
		return Measurement{}, errors.New("it gave no energy or power reading")
	}
	m, err := t.choose(p)
	if errors.Is(err, errTooFewUpdates) && t.refusal != "" {
		return Measurement{}, errors.New(t.refusal)
	}
	if err != nil && t.refusal != "" {
		return Measurement{}, fmt.Errorf("%s; without such readings, %w", t.refusal, err)
	}
	return m, err
}

// choose uses the counter if it is sound and covers the piece, else the integral of power.
func (t *Timeline) choose(p piece) (Measurement, error) {
	byCounter, counterErr := t.measure(t.counter, p)
	if t.hasCounter && t.traits.Current {
		return byCounter, counterErr
	}
	counted := counterErr == nil
	byPower, powerErr := t.measure(t.integral, p)
	if counted && powerErr == nil && t.agree(byCounter, byPower) && t.counter.stepJ <= fineStepJ {
		return byCounter, nil // which spares the cost of what follows
	}
	if powerErr == nil {
		byPower, powerErr = t.integral.allowForSampling(byPower, p, t.traits)
	}
	switch {
	case !t.hasCounter:
		return byPower, powerErr
	case t.Method() == Integral && powerErr != nil:
		return Measurement{}, fmt.Errorf("%s; as for its power, %w", t.counterFault(), powerErr)
	case t.broken() || t.runsLow() && !counted:
		byPower.Findings.Add(notice.SensorConflict, "%s; power is integrated instead", t.counterFault())
		return byPower, nil
	case counted && powerErr == nil:
		return t.reconcile(byCounter, byPower), nil
	case counted && t.skew != 1:
		return t.reconcile(byCounter, byCounter), nil
	case powerErr != nil:
		return byCounter, counterErr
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
	return c.measure(p, t.traits, t.integral)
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
