package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/sensor"
)

const (
	requestsFile   = "requests.parquet"
	unmeasuredFile = "warmup.parquet"
	timeseriesFile = "timeseries.parquet"
	telemetryFile  = "telemetry.parquet"

	// Each table names its format in its metadata. timeseries.parquet also holds
	// there what the journal knew beyond the tables.
	tableFormat = "wattmark.table/1"
	formatKey   = "wattmark.format"
	runKey      = "wattmark.run"

	rowGroupRows = 1 << 16 // these two bound the writer's memory
	pageBytes    = 64 << 10
	batchRows    = 512
)

type runMetadata struct {
	journal.Run
	Origin time.Duration `json:"origin"`
}

func writeTables(dir string, run *result.Run) error {
	metadata, err := json.Marshal(runMetadata{run.Log.Run, run.Origin})
	if err != nil {
		return err
	}
	readings := PowerRows(run)
	states := stateRows(run)
	if run.Log.Header.DropReadings {
		readings, states = nil, nil
	}
	if err := writeTable(filepath.Join(dir, timeseriesFile), readings, parquet.KeyValueMetadata(runKey, string(metadata))); err != nil {
		return err
	}
	if err := writeTable(filepath.Join(dir, telemetryFile), states); err != nil {
		return err
	}
	if run.Log.Unmeasured.Len() > 0 {
		if err := writeTable(filepath.Join(dir, unmeasuredFile), unmeasuredRows(run)); err != nil {
			return err
		}
	}
	return writeTable(filepath.Join(dir, requestsFile), RequestRows(run))
}

func writeTable[Row any](path string, rows journal.Table[Row], options ...parquet.WriterOption) error {
	return fileio.Replace(path, func(out io.Writer) error {
		w := parquet.NewGenericWriter[Row](out, append(options,
			parquet.KeyValueMetadata(formatKey, tableFormat),
			parquet.Compression(&zstd.Codec{}), parquet.MaxRowsPerRowGroup(rowGroupRows), parquet.PageBufferSize(pageBytes))...)
		batch := make([]Row, 0, batchRows)
		flush := func() error {
			_, err := w.Write(batch)
			batch = batch[:0]
			return err
		}
		err := rows.Each(func(row Row) error {
			batch = append(batch, row)
			if len(batch) == cap(batch) {
				return flush()
			}
			return nil
		})
		if err == nil {
			err = flush()
		}
		if err != nil {
			return err
		}
		return w.Close()
	})
}

// ReadRun opens a finished folder. Its Log equals the journal that it was made
// from, so its figures can be computed again.
func ReadRun(dir string) (*result.Run, error) {
	summary, err := Read(dir)
	if err != nil {
		return nil, err
	}
	var metadata runMetadata
	err = openTable(filepath.Join(dir, timeseriesFile), func(file *parquet.File) error {
		stored, _ := file.Lookup(runKey)
		return json.Unmarshal([]byte(stored), &metadata)
	})
	if err != nil {
		return nil, err
	}
	run := &result.Run{Result: *summary, Log: &journal.Log{Run: metadata.Run}, Origin: metadata.Origin}
	devices := devicePlaces(metadata.Devices)
	run.Log.Readings = storedReadings(dir, devices, run.Origin)
	run.Gauges = storedGauges(dir, devices, run.Origin)
	run.Log.States = convert(table[stateRow](dir, telemetryFile), func(row stateRow) journal.State {
		return row.state(devices[row.Device], run.Origin)
	})
	err = table[RequestRow](dir, requestsFile).Each(func(row RequestRow) error {
		run.Log.Requests.Add(row.request(run.Origin))
		run.Charges = append(run.Charges, row.charged())
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = table[RequestRow](dir, unmeasuredFile).Each(func(row RequestRow) error {
		run.Log.Unmeasured.Add(row.request(run.Origin))
		return nil
	})
	return run, err
}

func devicePlaces(devices []sensor.Device) map[string]int {
	places := map[string]int{}
	for i, d := range devices {
		places[d.ID] = i
	}
	return places
}

// table reads a file's rows. The files that a folder need not have give none.
func table[Row any](dir, name string) journal.Table[Row] {
	return func(each func(Row) error) (stopped error) {
		err := openTable(filepath.Join(dir, name), func(file *parquet.File) error {
			reader := parquet.NewGenericReader[Row](file)
			defer reader.Close()
			for {
				batch := make([]Row, batchRows) // fresh each time: rows keep pointers into it
				n, err := reader.Read(batch)
				stopped = journal.Rows(batch[:n]).Each(each)
				if stopped != nil || errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
			}
		})
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || name != unmeasuredFile && name != telemetryFile) {
			return err
		}
		return stopped
	}
}

// Unreadable is the error of a table that cannot be read.
type Unreadable struct{ error }

// Unwrap returns the cause.
func (u Unreadable) Unwrap() error { return u.error }

func openTable(path string, use func(*parquet.File) error) (err error) {
	defer func() {
		// The library panics on some damaged files.
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			err = Unreadable{fmt.Errorf("%s cannot be read (%w); restore it from a copy of the folder", path, err)}
		}
	}()
	raw, err := os.Open(path)
	if err != nil {
		return err
	}
	defer raw.Close()
	info, err := raw.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(raw, info.Size())
	if err != nil {
		return err
	}
	if found, _ := file.Lookup(formatKey); found != tableFormat {
		return fmt.Errorf("its format is %q, not %s: another program, or a newer wattmark, wrote it", found, tableFormat)
	}
	return use(file)
}
