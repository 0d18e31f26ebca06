package importer

import (
	"math"
	"time"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
)

// This file makes readings of one device's rows.

type trackKey struct {
	key           string
	turn, channel int
}

// A track is one device's rows.
type track struct {
	device      sensor.Device
	channel     channel
	index       int // in the journal; -1 if it is not counted
	first, last time.Duration
	readings    int
	nextState   time.Duration
	sharing     []pending // the rows with the latest time, if times are rounded

	totalJ float64 // of a column of steps
	// Its power: the last, the extremes, and the largest change within an update or two.
	watts, low, high, leap float64
}

// A pending is one channel of a row, not yet written.
type pending struct {
	entry
	value
}

func (t *track) answers(name string) bool {
	_, ok := t.device.Answers(name)
	return ok
}

// isNoMean reports whether its power has shown that it is not the mean of a second, which
// cannot leap over half its range, and 100 W, in one update.
func (t *track) isNoMean() bool {
	return t.leap >= max(100, (t.high-t.low)/2) && t.channel.power.name != smi.Average
}

// take writes a row, or holds it back while rows share a rounded time.
func (c *copier) take(t *track, p pending) error {
	if c.log.spread == 0 {
		return c.write(t, p)
	}
	const mostSharing = 10_000
	if len(t.sharing) > 0 && p.at != t.sharing[0].at {
		if err := c.release(t, p.at); err != nil {
			return err
		}
	}
	t.sharing = append(t.sharing, p)
	if len(t.sharing) > mostSharing {
		return c.log.At(p.row.Line, "over %d rows share its time; check the logger's clock", mostSharing)
	}
	return nil
}

// release spreads the rows that share a time over what lies before the next.
func (c *copier) release(t *track, next time.Duration) error {
	n := time.Duration(len(t.sharing))
	for i, p := range t.sharing {
		step := c.log.spread
		if next > p.at && next < math.MaxInt64 {
			step = min(step, (next-p.at)/n)
			if t.readings == i { // the log began partway through
				p.at = max(p.at, min(next, p.at+time.Second)-n*step)
			}
		}
		p.at += time.Duration(i) * step
		if err := c.write(t, p); err != nil {
			return err
		}
	}
	t.sharing = t.sharing[:0]
	return nil
}

func (c *copier) write(t *track, p pending) error {
	const (
		// A clock that is being corrected steps back by less.
		slightly   = 2 * time.Second
		twoUpdates = 2*sensor.NVIDIAPeriod + sensor.NVIDIAPeriod/2
	)
	if p.joules != nil && t.channel.inSteps() {
		const usualRows = 5
		if t.readings > 1 && p.at-t.last > usualRows*(t.last-t.first)/time.Duration(t.readings-1) && !c.stepped {
			c.stepped = true
			c.log.notes.Add(notice.SensorGap, "Line %d comes %s after the row above, and its step is taken to cover all that time. If rows are missing there, so is their energy.", p.row.Line, p.at-t.last)
		}
		t.totalJ += *p.joules
		p.joules = new(t.totalJ)
	}
	switch {
	case t.readings == 0:
		t.first = p.at
		t.last = p.at
	case p.at < t.last-slightly:
		err := notice.Errorf("its time, %s, is %s before that of the row above", notice.Quote(c.log.clock.Cell(p.row)), (t.last - p.at).Round(time.Second))
		return c.log.At(p.row.Line, "%w", err.Fix("sort the rows by time").Fix("if the clocks went back there, give the log's %s", runsetting.Timezone))
	case p.at < t.last, p.at == t.last && p.watts != nil && *p.watts != t.watts:
		c.skipped++
		if c.skipped == 1 {
			c.firstSkipped = p.row.Line
		}
		return nil
	case p.at == t.last:
		return nil
	}
	if p.watts != nil {
		if t.readings > 0 && p.at-t.last < twoUpdates {
			t.leap = max(t.leap, math.Abs(*p.watts-t.watts))
		}
		t.watts = *p.watts
		t.low = min(t.low, *p.watts)
		t.high = max(t.high, *p.watts)
	}
	c.run.Record(journal.Record{Reading: &journal.Reading{Device: t.index, Since: t.last, At: p.at, Joules: p.joules, Watts: p.watts}})
	t.last = p.at
	t.readings++
	if len(c.log.fields) > 0 && p.at >= t.nextState {
		state := c.state(p.row)
		if !state.Empty() {
			c.run.Record(journal.Record{State: &journal.State{Device: t.index, At: p.at, State: state}})
		}
		t.nextState = p.at + c.stateInterval
	}
	return nil
}
