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
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// A recorder writes a power log's rows to the journal, as a sampler does a sensor's.
type recorder struct {
	log    *powerLog
	meter  *folder.Run
	wanted []string // the GPUs to count; none means all

	stateInterval time.Duration
	tracks        map[trackKey]*track
	seen          []*track
	counted       int
	// The rows whose time is a little before that of the row above, and the first's line.
	skipped, firstSkipped int
	stepped               bool // a gap between steps of energy has been warned of
}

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

type pending struct {
	entry
	value
}

// record reads the whole log, and returns the time from its first reading to its last.
func (r *recorder) record(ctx context.Context) (span journal.Span, err error) {
	const flushRows = 1 << 15
	// Telemetry costs far more to keep than power, so a long log's is thinned evenly.
	const bytesAtFullRate = 32 << 20
	r.stateInterval = meter.StateInterval * time.Duration(max(1, r.log.Size/bytesAtFullRate))
	r.tracks = map[trackKey]*track{}
	rows := 0
	err = r.log.each(func(turn int, e entry) error {
		key := r.log.key(e.row)
		for c, v := range e.values {
			t, err := r.track(trackKey{key, turn, c}, e.row)
			if g := r.log.channels[c].energy; err == nil && g != nil && g.meaning == isStep && v.joules == nil && t.readings > 0 {
				err = r.log.At(e.row.Line, "%s has no value, so no total past it can be known; fill it in, or import the rows on each side apart", g.column)
			}
			if err == nil && t.index >= 0 && (v.joules != nil || v.watts != nil) {
				err = r.take(t, pending{e, v})
			}
			if err != nil {
				return err
			}
		}
		rows++
		if rows%flushRows == 0 {
			return cmp.Or(ctx.Err(), failed(r.meter.Flush()))
		}
		return nil
	})
	span = journal.Span{From: math.MaxInt64, To: math.MinInt64}
	for _, t := range r.seen {
		if err = cmp.Or(err, r.release(t, math.MaxInt64)); t.readings > 0 {
			span.From = min(span.From, t.first)
			span.To = max(span.To, t.last)
		}
		// No mean of a second can leap over half its range, and 100 W, in one update.
		if t.device.Traits.Averaging > 0 && t.leap >= max(100, (t.high-t.low)/2) && t.channel.power.name != smi.Average {
			t.device.Traits.Averaging = 0
			r.meter.Record(journal.Record{Device: &t.device})
		}
	}
	if r.skipped > max(10, rows/20) && err == nil {
		err = r.log.At(r.firstSkipped, "its time is not after that of the row above, and nor is that of %d more rows; "+
			"sort the rows, or name the columns of the time and of the device with --column", r.skipped-1)
	}
	if r.skipped > 0 {
		r.log.notes.Add(notice.RowsSkipped, "Rows whose time is not after that of the row above are left out: %d in all, the first being line %d.", r.skipped, r.firstSkipped)
	}
	return span, cmp.Or(err, r.check(span))
}

func (r *recorder) check(span journal.Span) error {
	for _, name := range r.wanted {
		var known []string
		if !slices.ContainsFunc(r.seen, func(t *track) bool {
			_, ok := t.device.Answers(name)
			known = append(known, cmp.Or(t.device.Index, t.device.ID))
			return ok
		}) {
			return fmt.Errorf("--gpus names %q, but %s has %s", name, r.log.Path, notice.SomeOf(known))
		}
	}
	if err := r.checkOverlap(); err != nil {
		return err
	}
	if span.To <= span.From {
		return fmt.Errorf("%s has fewer than two readings of power or energy, so it spans no time; check that the sensor gives a value", r.log.Path)
	}
	return nil
}

// checkOverlap refuses devices whose readings hold those of others, unless the user chose them.
func (r *recorder) checkOverlap() error {
	const mostAMDCards = 8 // in one host; an MI250's two dies report as one
	if len(r.wanted) > 0 || len(r.seen) < 2 {
		return nil
	}
	cards := map[string]int{}
	for _, t := range r.seen {
		d := t.device
		if slices.Contains([]string{"total", "sum", "all"}, strings.ToLower(d.Index)) {
			return fmt.Errorf("%s: the device %q seems to sum up the others; name it, or them, with --gpus", r.log.Path, d.Index)
		}
		if d.Vendor == sensor.AMD && t.high > 0 && r.log.columns.at(isPartition) < 0 {
			cards[d.Host]++
		}
		if cards[d.Host] > mostAMDCards {
			return fmt.Errorf("%s has over %d AMD GPUs on a host, which may be partitions that each show their whole card's power; name one of each card with --gpus", r.log.Path, mostAMDCards)
		}
	}
	return nil
}

func (r *recorder) track(key trackKey, row table.Row) (*track, error) {
	if t := r.tracks[key]; t != nil {
		return t, nil
	}
	if len(r.seen) == spec.MaxLogDevices {
		return nil, r.log.At(row.Line, "it names over %d devices; if a column is mistaken for theirs, give --column %d=ignore", spec.MaxLogDevices, r.log.keys[len(r.log.keys)-1]+1)
	}
	t := &track{device: r.describe(key, row), channel: r.log.channels[key.channel], index: -1, low: math.Inf(1), nextState: math.MinInt64}
	// One card may come under two indices, as after a restart.
	if i := slices.IndexFunc(r.seen, func(other *track) bool { return other.device.ID == t.device.ID }); i >= 0 {
		r.tracks[key] = r.seen[i]
		return r.seen[i], nil
	}
	if len(r.wanted) == 0 || slices.ContainsFunc(r.wanted, func(name string) bool {
		_, ok := t.device.Answers(name)
		return ok
	}) {
		t.index = r.counted
		r.counted++
		r.meter.Record(journal.Record{Device: &t.device})
	}
	r.tracks[key] = t
	r.seen = append(r.seen, t)
	return t, nil
}

func (r *recorder) state(row table.Row) (state sensor.State) {
	for at, field := range r.log.fields {
		field.Store(&state, row.Cell(at), func(cell string) (float64, bool) {
			v, _, ok := r.log.mark.Number(cell)
			return v, ok
		})
	}
	return state
}

func (r *recorder) take(t *track, p pending) error {
	if r.log.spread == 0 {
		return r.write(t, p)
	}
	const mostSharing = 10_000
	if len(t.sharing) > 0 && p.at != t.sharing[0].at {
		if err := r.release(t, p.at); err != nil {
			return err
		}
	}
	t.sharing = append(t.sharing, p)
	if len(t.sharing) > mostSharing {
		return r.log.At(p.row.Line, "over %d rows share its time; check the logger's clock", mostSharing)
	}
	return nil
}

// release spreads the rows that share a time over what lies before the next.
func (r *recorder) release(t *track, next time.Duration) error {
	n := time.Duration(len(t.sharing))
	for i, p := range t.sharing {
		step := r.log.spread
		if next > p.at && next < math.MaxInt64 {
			step = min(step, (next-p.at)/n)
			if t.readings == i { // the log began partway through
				p.at = max(p.at, min(next, p.at+time.Second)-n*step)
			}
		}
		p.at += time.Duration(i) * step
		if err := r.write(t, p); err != nil {
			return err
		}
	}
	t.sharing = t.sharing[:0]
	return nil
}

func (r *recorder) write(t *track, p pending) error {
	const (
		// A clock that is being corrected steps back by less.
		slightly   = 2 * time.Second
		twoUpdates = 2*sensor.NVIDIAPeriod + sensor.NVIDIAPeriod/2
	)
	if p.joules != nil && t.channel.energy.meaning == isStep {
		const usualRows = 5
		if t.readings > 1 && p.at-t.last > usualRows*(t.last-t.first)/time.Duration(t.readings-1) && !r.stepped {
			r.stepped = true
			r.log.notes.Add(notice.SensorGap, "Line %d comes %s after the row above, and its step is taken to cover all that time. If rows are missing there, so is their energy.", p.row.Line, p.at-t.last)
		}
		t.totalJ += *p.joules
		p.joules = new(t.totalJ)
	}
	switch {
	case t.readings == 0:
		t.first, t.last = p.at, p.at
	case p.at < t.last-slightly:
		return r.log.At(p.row.Line, "its time, %s, is %s before that of the row above; sort the rows by time, or if the clocks went back there, give the log's --timezone",
			notice.Quote(r.log.clock.Cell(p.row)), (t.last - p.at).Round(time.Second))
	case p.at < t.last, p.at == t.last && p.watts != nil && *p.watts != t.watts:
		r.skipped++
		if r.skipped == 1 {
			r.firstSkipped = p.row.Line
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
	r.meter.Record(journal.Record{Reading: &journal.Reading{Device: t.index, Since: t.last, At: p.at, Joules: p.joules, Watts: p.watts}})
	t.last = p.at
	t.readings++
	if len(r.log.fields) > 0 && p.at >= t.nextState {
		if state := r.state(p.row); !state.Empty() {
			r.meter.Record(journal.Record{State: &journal.State{Device: t.index, At: p.at, State: state}})
		}
		t.nextState = p.at + r.stateInterval
	}
	return nil
}
