package importer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/spec"
	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
	"github.com/wattmark/wattmark/internal/notice/setting"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// A copier puts a power log's rows in the journal, as the readings of its devices.
type copier struct {
	log    *powerLog
	run    *folder.Run
	wanted []string // the GPUs to count; none means all

	stateInterval time.Duration
	tracks        map[trackKey]*track
	seen          []*track
	rows, counted int // so far; the latter of devices
	// The rows whose time is a little before that of the row above, and the first's line.
	skipped, firstSkipped int
	stepped               bool // a gap between steps of energy has been warned of
}

// copyAll reads the whole log, and returns the time from its first reading to its last.
func (c *copier) copyAll(ctx context.Context) (journal.Span, error) {
	const flushRows = 1 << 15
	// Telemetry costs far more to keep than power, so a long log's is thinned evenly.
	const bytesAtFullRate = 32 << 20
	c.stateInterval = meter.StateInterval * time.Duration(max(1, c.log.Size/bytesAtFullRate))
	c.tracks = map[trackKey]*track{}
	if err := c.trackPartsFirst(); err != nil {
		return journal.Span{}, err
	}
	err := c.log.each(func(turn int, e entry) error {
		if err := c.copyRow(turn, e); err != nil {
			return err
		}
		c.rows++
		if c.rows%flushRows != 0 {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.run.Flush(); err != nil {
			return failure{err}
		}
		return nil
	})
	if err != nil {
		return journal.Span{}, err
	}
	span := journal.Span{From: math.MaxInt64, To: math.MinInt64}
	for _, t := range c.seen {
		if err := c.release(t, math.MaxInt64); err != nil {
			return span, err
		}
		if t.readings > 0 {
			span.From = min(span.From, t.first)
			span.To = max(span.To, t.last)
		}
		if t.device.Traits.Averaging > 0 && t.isNoMean() {
			t.device.Traits.Averaging = 0
			c.run.Record(journal.Record{Device: &t.device})
		}
	}
	return span, c.check(span)
}

func (c *copier) copyRow(turn int, e entry) error {
	key := c.log.key(e.row)
	for channel, v := range e.values {
		t, err := c.track(trackKey{key, turn, channel}, e.row)
		if err != nil {
			return err
		}
		if t.channel.inSteps() && v.joules == nil && t.readings > 0 {
			return c.log.At(e.row.Line, "%s has no value, so no total past it can be known; fill it in, or import the rows on each side apart", t.channel.energy.column)
		}
		if t.index < 0 || v.joules == nil && v.watts == nil {
			continue
		}
		if err := c.take(t, pending{e, v}); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) check(span journal.Span) error {
	if c.skipped > max(10, c.rows/20) {
		err := notice.Errorf("its time is not after that of the row above, and nor is that of %d more rows", c.skipped-1)
		return c.log.At(c.firstSkipped, "%w", err.Fix("sort the rows").Fix("name the columns of the time and of the device with %s", runsetting.Column))
	}
	if c.skipped > 0 {
		c.log.notes.Add(runcode.RowsSkipped, "Rows whose time is not after that of the row above are left out: %d in all, the first being line %d.", c.skipped, c.firstSkipped)
	}
	var known []string
	for _, t := range c.seen {
		known = append(known, cmp.Or(t.device.Index, t.device.ID))
	}
	for _, name := range c.wanted {
		if !slices.ContainsFunc(c.seen, func(t *track) bool { return t.answers(name) }) {
			return notice.Errorf("%s names %q, but %s has %s", setting.GPUs, name, c.log.Path, notice.SomeOf(known))
		}
	}
	if err := c.checkOverlap(); err != nil {
		return err
	}
	if span.To <= span.From {
		return fmt.Errorf("%s has fewer than two readings of power or energy, so it spans no time; check that the sensor gives a value", c.log.Path)
	}
	return nil
}

// checkOverlap refuses devices whose readings hold those of others, unless the user chose them.
func (c *copier) checkOverlap() error {
	const mostAMDCards = 8 // in one host; an MI250's two dies report as one
	if len(c.wanted) > 0 || len(c.seen) < 2 {
		return nil
	}
	cards := map[string]int{}
	for _, t := range c.seen {
		d := t.device
		if slices.Contains([]string{"total", "sum", "all"}, strings.ToLower(d.Index)) {
			return notice.Errorf("%s: the device %q seems to sum up the others", c.log.Path, d.Index).Fix("name it, or them, with %s", setting.GPUs)
		}
		if d.Vendor == sensor.AMD && t.high > 0 && c.log.columns.at(isPartition) < 0 {
			cards[d.Host]++
		}
		if cards[d.Host] > mostAMDCards {
			return notice.Errorf("%s has over %d AMD GPUs on a host, which may be partitions that each show their whole card's power", c.log.Path, mostAMDCards).
				Fix("name one of each card with %s", setting.GPUs)
		}
	}
	return nil
}

func (c *copier) track(key trackKey, row table.Row) (*track, error) {
	if t, ok := c.tracks[key]; ok {
		return t, nil
	}
	if len(c.seen) == spec.MaxLogDevices {
		err := notice.Errorf("it names over %d devices", spec.MaxLogDevices)
		if len(c.log.keys) > 0 {
			err = err.Fix("if a column is mistaken for theirs, give %s", asColumn(c.log.keys[len(c.log.keys)-1], isUnused))
		}
		return nil, c.log.At(row.Line, "%w", err)
	}
	t := &track{device: c.describe(key, row), channel: c.log.channels[key.channel], index: -1, low: math.Inf(1), nextState: math.MinInt64}
	// One card may come under two indices, as after a restart.
	i := slices.IndexFunc(c.seen, func(other *track) bool { return other.device.ID == t.device.ID })
	if i >= 0 {
		c.tracks[key] = c.seen[i]
		return c.seen[i], nil
	}
	if len(c.wanted) == 0 || slices.ContainsFunc(c.wanted, t.answers) {
		isWall := func(other *track) bool { return other.index >= 0 && other.device.Kind == sensor.Wall }
		if t.device.Kind != sensor.Wall && slices.ContainsFunc(c.seen, isWall) {
			err := notice.Errorf("%s begins long after a wall meter that may include it", t.device.Label())
			return nil, c.log.At(row.Line, "%w", err.Fix("sort the rows by time").Fix("name the devices of one sort with %s", setting.GPUs))
		}
		t.index = c.counted
		c.counted++
		c.run.Record(journal.Record{Device: &t.device})
	}
	c.tracks[key] = t
	c.seen = append(c.seen, t)
	return t, nil
}

func (c *copier) state(row table.Row) (state sensor.State) {
	for at, field := range c.log.fields {
		field.Store(&state, row.Cell(at), func(cell string) (float64, bool) {
			v, _, ok := c.log.mark.Number(cell)
			return v, ok
		})
	}
	return state
}
