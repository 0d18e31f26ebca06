package rapl

import (
	"fmt"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	// impossibleWatts is more than any package, or its memory, draws.
	impossibleWatts = 2000
	// A drop after a longer silence than wrapWithin may as well be a reset.
	wrapWithin = 2 * time.Second
	// stallAfter is how long a counter may keep one value and be thought alive.
	stallAfter = 250 * time.Millisecond
)

var errStill = notice.Errorf("RAPL's counter does not advance, as in most virtual machines").
	Fix("measure on the host").Fix("use %s for an estimate", setting.Sensor.To("cpu-model"))

// A counter turns a zone's energy_uj, which wraps, into a running total. Where it
// cannot tell what happened, the total falls, which marks that time as unmeasured.
type counter struct {
	files powercap
	zone  zone
	span  int64 // the µJ at which it wraps

	last     int64     // µJ, as read
	lastAt   time.Time // when the read that first gave last began
	wraps    int64
	reported bool
	stalled  bool
}

func newCounter(p powercap, z zone) (*counter, error) {
	c := &counter{files: p, zone: z, lastAt: time.Now()}
	var err error
	c.span, err = p.number(z.folder, "max_energy_range_uj")
	if err != nil {
		return nil, p.explain(err)
	}
	if c.span == 0 {
		return nil, p.explain(fmt.Errorf("%s has a range of 0", z.folder))
	}
	c.last, err = c.raw()
	return c, err
}

func (c *counter) raw() (microjoules int64, err error) {
	microjoules, err = c.files.number(c.zone.folder, "energy_uj")
	if err != nil {
		return 0, c.files.explain(err)
	}
	return microjoules, nil
}

// repeats reports whether the two zones are dies that show one register, the whole
// package's, as on AMD processors under some kernels. A read of one then lies
// between two of the other, which separate counters all but never do.
func (c *counter) repeats(other *counter) bool {
	if c.zone.kind != other.zone.kind || c.zone.socket != other.zone.socket {
		return false
	}
	before, err1 := other.raw()
	own, err2 := c.raw()
	after, err3 := other.raw()
	if err1 != nil || err2 != nil || err3 != nil {
		return false
	}
	if after < before {
		return before <= own || own <= after
	}
	return before <= own && own <= after
}

func (c *counter) read() sensor.Reading {
	began := time.Now()
	microjoules, err := c.raw()
	switch {
	case err != nil:
		return sensor.Reading{Err: err}
	case microjoules != c.last:
		c.advance(microjoules, time.Since(c.lastAt))
		c.lastAt = began
	case c.stalled || began.Sub(c.lastAt) >= stallAfter:
		c.stalled = true
		return sensor.Reading{Err: errStill}
	case c.reported:
		// A zone always draws something, and a repeated total would say that it did not.
		return sensor.Reading{}
	}
	c.reported = true
	return sensor.Reading{Joules: new(float64(c.wraps*c.span+c.last) / 1e6)}
}

func (c *counter) advance(microjoules int64, silence time.Duration) {
	step := microjoules - c.last
	dropped := microjoules < c.last
	if dropped {
		step += c.span
	}
	possible := impossibleWatts * 1e6 * (silence + pollInterval).Seconds()
	// After a stall, or a silence that could hide a whole wrap, even a small step
	// need not be all that was drawn.
	believed := !c.stalled && possible < float64(c.span) && step >= 0 && float64(step) <= possible
	switch {
	case !c.reported: // the first total is the origin
	case dropped && believed && silence <= wrapWithin:
		c.wraps++
	case !dropped && !believed:
		c.wraps -= step/c.span + 1
	}
	c.last = microjoules
	c.stalled = false
}
