package store

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

// This file reads the sensors' tables by column. A day of eight cards has seven million
// readings and forty million values of telemetry, and building rows takes several times as long.

// storedReadings is the inverse of PowerRows.
func storedReadings(dir string, devices map[string]int, origin time.Duration) journal.Table[journal.Reading] {
	return func(each func(journal.Reading) error) (stopped error) {
		var held []float64 // what readings point to, so never reused
		optional := func(v *parquet.Value) *float64 {
			if v.IsNull() {
				return nil
			}
			if len(held) == cap(held) {
				held = make([]float64, 0, batchRows)
			}
			held = append(held, v.Double())
			return &held[len(held)-1]
		}
		err := openTable(filepath.Join(dir, timeseriesFile), func(file *parquet.File) error {
			times := columnOf(file, "time_s")
			polls := columnOf(file, "previous_poll_s")
			ids := columnOf(file, "device")
			joules := columnOf(file, "counter_j")
			watts := columnOf(file, "power_w")
			for n := file.NumRows(); n > 0 && stopped == nil; n-- {
				if !times.more() || !polls.more() || !ids.more() || !joules.more() || !watts.more() {
					return whyShort(times, polls, ids, joules, watts)
				}
				stopped = each(journal.Reading{
					Device: devices[string(ids.take().ByteArray())], Joules: optional(joules.take()), Watts: optional(watts.take()),
					Since: timeAt(polls.take().Double(), origin), At: timeAt(times.take().Double(), origin),
				})
			}
			return nil
		})
		if err != nil {
			return err
		}
		return stopped
	}
}

// storedGauges reads the telemetry of a finished folder, which need not have any.
func storedGauges(dir string, devices map[string]int, origin time.Duration) result.GaugeReader {
	return func(metrics []sensor.Metric, each func(device, metric int, at time.Duration, value float64)) error {
		err := openTable(filepath.Join(dir, telemetryFile), func(file *parquet.File) error {
			times := columnOf(file, "time_s")
			ids := columnOf(file, "device")
			keys := columnOf(file, "metrics", "key_value", "key")
			values := columnOf(file, "metrics", "key_value", "value")
			var device int
			var at time.Duration
			for file.NumRows() > 0 && keys.more() && values.more() {
				key := keys.take()
				value := values.take()
				if key.RepetitionLevel() == 0 { // a new row
					if !times.more() || !ids.more() {
						return whyShort(times, ids)
					}
					device = devices[string(ids.take().ByteArray())]
					at = timeAt(times.take().Double(), origin)
				}
				name := key.ByteArray()
				i := slices.IndexFunc(metrics, func(m sensor.Metric) bool { return string(m) == string(name) })
				if i >= 0 {
					each(device, i, at, value.Double())
				}
			}
			return errors.Join(keys.err, values.err)
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
}

// A column gives one column's values in order, holding a page at a time.
type column struct {
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	buffer [batchRows]parquet.Value
	ready  []parquet.Value
	err    error
}

func columnOf(file *parquet.File, path ...string) *column {
	found := file.Root()
	for _, name := range path {
		found = found.Column(name)
		if found == nil {
			return &column{err: errors.New("it has no column " + name)}
		}
	}
	return &column{pages: found.Pages()}
}

// whyShort says why one of the columns has run out of values before its table's end.
func whyShort(columns ...*column) error {
	for _, c := range columns {
		if c.err != nil {
			return c.err
		}
	}
	return io.ErrUnexpectedEOF
}

// more reports whether there is a value to take. One taken before is then no longer valid.
func (c *column) more() bool {
	return len(c.ready) > 0 || c.refill()
}

func (c *column) refill() bool {
	for c.pages != nil {
		var n int
		err := io.EOF
		if c.reader != nil {
			n, err = c.reader.ReadValues(c.buffer[:])
		}
		c.ready = c.buffer[:n]
		if n > 0 {
			break
		}
		if errors.Is(err, io.EOF) {
			parquet.Release(c.page)
			c.page, err = c.pages.ReadPage()
			if err == nil {
				c.reader = c.page.Values()
			}
		}
		if err != nil {
			c.pages.Close()
			c.pages = nil
			if !errors.Is(err, io.EOF) {
				c.err = err
			}
		}
	}
	return len(c.ready) > 0
}

func (c *column) take() (v *parquet.Value) {
	v = &c.ready[0]
	c.ready = c.ready[1:]
	return v
}
