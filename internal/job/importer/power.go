package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/sensor/smi"
	"github.com/wattmark/wattmark/internal/table"
)

// A powerLog is an open log, and what its first rows showed of it.
type powerLog struct {
	*table.Sheet
	columns  columns
	logger   logger
	kind     sensor.Kind
	clock    *table.Clock
	channels []channel // each is a device, for every device that the rows name
	keys     []int     // the columns that say whose a row is
	fields   map[int]smi.Field
	mark     table.Mark // of the telemetry
	rhythm   rhythm

	origin time.Duration // the first row's time, on the log's own clock
	// spread is the usual time between a device's rows, if many of them share a stamp.
	spread   time.Duration
	reversed bool
	notes    notice.List
	strays   []int // the lines that are not rows
	wasShort bool  // the row before lacked cells
}

// A channel is the columns of one meter. Either may be nil.
type channel struct{ power, energy *gauge }

// An entry is a row, read.
type entry struct {
	row    table.Row
	at     time.Duration
	values []value // by channel
}

type value struct{ joules, watts *float64 }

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
	const mostStrays = 1000
	e = entry{row: row, values: make([]value, len(l.channels))}
	cell := l.clock.Cell(row)
	e.at, err = l.clock.Read(row)
	if row.Last && (err != nil || len(row.Cells) < len(l.Head[0].Cells)) && strings.IndexAny(row.Cell(0), "0123456789") == 0 {
		return e, false, nil
	}
	if errors.Is(err, table.ErrNotATime) {
		// A logger that was killed and started again leaves half a row.
		numeric := strings.IndexAny(cell, "0123456789") == 0 && len(row.Cells) == len(l.Head[0].Cells) && !table.Missing(row.Cell(len(row.Cells)-1))
		l.strays = append(l.strays, row.Line)
		if numeric || len(l.strays) > mostStrays {
			return e, false, l.At(row.Line, "%s is not a time written like the first; correct it, or remove the line", notice.Quote(cell))
		}
		return e, false, nil
	}
	if width := max(len(l.Header), len(l.Head[0].Cells)); len(row.Cells) > width && strings.Join(row.Cells[width:], "") != "" {
		return e, false, l.At(row.Line, "it has %d cells where the first rows have %d; correct it, or remove the line", len(row.Cells), width)
	}
	if whole, err := l.checkColumns(row); !whole {
		return e, false, err
	}
	if l.isSecondary(row) {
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

// checkColumns refuses a row that shows, with no header to say so, that the columns have changed.
// It reports whether the row is whole.
func (l *powerLog) checkColumns(row table.Row) (whole bool, err error) {
	for _, key := range row.LateKeys {
		name, unit := table.Name(key)
		if meaning := meaningOf(column{name: name, unit: unit}); slices.Contains([]string{isPower, isEnergy, isDevice, isUUID, isBus, isHost}, meaning) {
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

// each calls deal for every row in order of time, with its device's place in a round.
func (l *powerLog) each(deal func(turn int, e entry) error) error {
	dealers := map[string]*dealer{}
	var order []*dealer
	var held []entry
	add := func(e entry) error {
		if l.rhythm.devices == 1 && l.rhythm.pause == 0 {
			return deal(0, e)
		}
		key := l.key(e.row)
		if dealers[key] == nil {
			dealers[key] = &dealer{rhythm: l.rhythm, deal: deal, census: census{devices: l.rhythm.devices, pause: l.rhythm.pause}}
			order = append(order, dealers[key])
		}
		if l.rhythm.pause > 0 {
			if err := dealers[key].census.count(e); err != nil {
				return fmt.Errorf("%s, %w", l.Path, err)
			}
		}
		if l.rhythm.devices == 1 {
			return deal(0, e)
		}
		return dealers[key].add(e)
	}
	err := l.Each(func(row table.Row) error {
		e, ok, err := l.parse(row)
		e.at -= l.origin
		if !ok {
			return err
		}
		if l.reversed {
			held = append(held, e)
			return nil
		}
		return add(e)
	})
	for i := len(held) - 1; i >= 0 && err == nil; i-- {
		err = add(held[i])
	}
	dropped := 0
	for _, d := range order {
		dropped += d.dropped // and not the last round, which is often cut short
		err = cmp.Or(err, d.endRound())
	}
	if dropped > 0 {
		l.notes.Add(notice.RowsSkipped, "%d rows are left out, because their rounds lack a row and so it is not known whose they are.", dropped)
	}
	if n := len(l.strays); n > 0 {
		l.notes.Add(notice.RowsSkipped, "Lines with no time, or too few cells, are left out: %d in all, the first being line %d.", n, l.strays[0])
	}
	return err
}
