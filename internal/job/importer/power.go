package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// A powerLog is an open log, and what its first rows showed of it.
type powerLog struct {
	*table.Reader
	columns   columns
	logger    logger
	kind      sensor.Kind
	kindGiven bool
	clock     *table.Clock
	channels  []channel // each is a device, for every device that the rows name
	keys      []int     // the columns that say whose a row is
	fields    map[int]smi.Field
	mark      table.Mark // of the telemetry
	rhythm    rhythm
	sources   map[string]string // the first of each card

	origin time.Duration // the first row's time, on the log's own clock
	// spread is the usual time between a device's rows, if many of them share a stamp.
	spread   time.Duration
	reversed bool
	names    notice.Names
	notes    notice.List
	strays   []int // the lines that are not rows
	wasShort bool  // the row before lacked cells
}

// A channel is the columns of one meter. Either may be nil.
type channel struct{ power, energy *gauge }

// main is its column of power, or else of energy.
func (c channel) main() *gauge { return cmp.Or(c.power, c.energy) }

// inSteps reports whether its energy is that since the row before.
func (c channel) inSteps() bool { return c.energy != nil && c.energy.meaning == isStep }

// An entry is a row, read.
type entry struct {
	row    table.Row
	at     time.Duration
	values []value // by channel
}

type value struct{ joules, watts *float64 }

// warn adds a warning whose arguments may be settings.
func (l *powerLog) warn(code notice.Code, format string, args ...any) {
	l.notes.Add(code, "%s", l.names.Sprintf(format, args...))
}

// key is all the names that a row gives its device.
func (l *powerLog) key(row table.Row) (key string) {
	for i, at := range l.keys {
		if i > 0 {
			key += "\x00"
		}
		key += row.Cell(at)
	}
	return key
}

// parse reads a row. ok is false for a line that is not one: a message from the
// logger, a sum at the foot, or a last line that was cut short.
func (l *powerLog) parse(row table.Row) (e entry, ok bool, err error) {
	e = entry{row: row, values: make([]value, len(l.channels))}
	e.at, err = l.clock.Read(row)
	hasTime := err == nil
	if row.Last && startsWithDigit(row.Cell(0)) && (!hasTime || len(row.Cells) < len(l.Head[0].Cells)) {
		return e, false, nil
	}
	if !hasTime {
		return e, false, l.skipStray(row)
	}
	whole, err := l.checkColumns(row)
	if !whole {
		return e, false, err
	}
	if l.isSecondary(row) || l.isEcho(row) {
		return e, false, nil
	}
	for i, c := range l.channels {
		v := &e.values[i]
		v.watts, err = c.power.read(row)
		if err == nil {
			v.joules, err = c.energy.read(row)
		}
		if c.power.cutShort(row) || c.energy.cutShort(row) || err != nil && row.Unended {
			return e, false, nil
		}
		if err != nil {
			return e, false, l.At(row.Line, "%w", err)
		}
	}
	return e, true, nil
}

func startsWithDigit(cell string) bool { return cell != "" && cell[0] >= '0' && cell[0] <= '9' }

// skipStray passes over a line with no time, such as the half a row that a killed logger
// leaves. It refuses a whole row whose time is written wrongly.
func (l *powerLog) skipStray(row table.Row) error {
	const mostStrays = 1000
	cell := l.clock.Cell(row)
	whole := startsWithDigit(cell) && len(row.Cells) == len(l.Head[0].Cells) && !table.Missing(row.Cell(len(row.Cells)-1))
	l.strays = append(l.strays, row.Line)
	if whole || len(l.strays) > mostStrays {
		return l.At(row.Line, "%s is not a time written like the first; correct it, or remove the line", notice.Quote(cell))
	}
	return nil
}

// checkColumns refuses a row that shows, with no header to say so, that the columns have changed.
// It reports whether the row is whole.
func (l *powerLog) checkColumns(row table.Row) (whole bool, err error) {
	most := max(len(l.Header), len(l.Head[0].Cells))
	if len(row.Cells) > most && strings.Join(row.Cells[most:], "") != "" {
		return false, l.At(row.Line, "it has %d cells where the first rows have %d; correct it, or remove the line", len(row.Cells), most)
	}
	for _, key := range row.LateKeys {
		name, unit := table.Name(key)
		meaning := meaningOf(column{name: name, unit: unit})
		if slices.Contains([]string{isPower, isEnergy, isDevice, isUUID, isBus, isHost}, meaning) {
			return false, l.At(row.Line, "the key %s is on none of the first lines, which give the columns; split the file there", notice.Quote(key))
		}
	}
	width := len(l.Head[0].Cells)
	short := len(row.Cells) < width && (l.Regular() || l.logger.known())
	if short && l.wasShort {
		return false, l.At(row.Line, "it has %d cells, as has the row above, where the first rows have %d; split the file where its columns change", len(row.Cells), width)
	}
	l.wasShort = short
	if short { // a logger that was killed leaves half a row
		l.strays = append(l.strays, row.Line)
	}
	return !short, nil
}

// isSecondary reports whether a row is of a part of an AMD card, whose power is all in another row.
func (l *powerLog) isSecondary(row table.Row) bool {
	if l.logger.vendor != sensor.AMD {
		return false
	}
	partition := row.Cell(l.columns.at(isPartition))
	return partition != "0" && !table.Missing(partition) || strings.Contains(row.Cell(l.columns.at(isPower)), "Secondary die")
}

// isEcho reports whether a row is of a card that another source has already given. Two sources see a
// counter at different ages, so that together they would show it going back.
func (l *powerLog) isEcho(row table.Row) bool {
	at := l.columns.at(isSource)
	if at < 0 {
		return false
	}
	card := row.Cell(l.columns.at(isUUID))
	first, seen := l.sources[card]
	if !seen {
		l.sources[card] = row.Cell(at)
	}
	return seen && first != row.Cell(at)
}

// inOrder calls each for every row, the oldest first, with its time counted from that one's.
func (l *powerLog) inOrder(each func(entry) error) error {
	var held []entry
	err := l.Each(func(row table.Row) error {
		e, ok, err := l.parse(row)
		if !ok {
			return err
		}
		e.at -= l.origin
		if l.reversed {
			held = append(held, e)
			return nil
		}
		return each(e)
	})
	if err != nil {
		return err
	}
	for _, e := range slices.Backward(held) {
		if err := each(e); err != nil {
			return err
		}
	}
	return nil
}

// each calls give for every row in order of time, with its device's place in a round.
func (l *powerLog) each(give func(turn int, e entry) error) error {
	byKey := map[string]*roundSplitter{}
	var splitters []*roundSplitter
	err := l.inOrder(func(e entry) error {
		if l.rhythm.devices == 1 && l.rhythm.pause == 0 {
			return give(0, e)
		}
		key := l.key(e.row)
		s := byKey[key]
		if s == nil {
			s = newRoundSplitter(l.rhythm, give)
			byKey[key] = s
			splitters = append(splitters, s)
		}
		if s.pause > 0 {
			if err := s.counter.count(e); err != nil {
				return fmt.Errorf("%s, %w", l.Path, err)
			}
		}
		return s.add(e)
	})
	if err != nil {
		return err
	}
	dropped := 0
	for _, s := range splitters {
		dropped += s.dropped // and not the last round, which is often cut short
		if err := s.endRound(); err != nil {
			return err
		}
	}
	if dropped > 0 {
		l.notes.Add(runcode.RowsSkipped, "%d rows are left out, because their rounds lack a row and so it is not known whose they are.", dropped)
	}
	if len(l.strays) > 0 {
		l.notes.Add(runcode.RowsSkipped, "Lines with no time, or too few cells, are left out: %d in all, the first being line %d.", len(l.strays), l.strays[0])
	}
	return nil
}
