package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/wattmark/wattmark/internal/journal"
)

const (
	requestsFile   = "requests.parquet"
	unmeasuredFile = "warmup.parquet"
	timeseriesFile = "timeseries.parquet"

	// Each table names its format in its metadata. timeseries.parquet also holds
	// there what the journal knew beyond the tables.
	tableFormat = "wattmark.table/1"
	formatKey   = "wattmark.format"
	runKey      = "wattmark.run"

	rowGroupRows = 1 << 17 // bounds the writer's memory
)

type runMetadata struct {
	journal.Run
	Origin time.Duration `json:"origin"`
}

func writeTables(dir string, run *Run) error {
	metadata, err := json.Marshal(runMetadata{run.Log.Run, run.Origin})
	if err != nil {
		return err
	}
	if err := writeTable(filepath.Join(dir, timeseriesFile), run.PowerRows(), parquet.KeyValueMetadata(runKey, string(metadata))); err != nil {
		return err
	}
	if len(run.Log.Unmeasured) > 0 {
		if err := writeTable(filepath.Join(dir, unmeasuredFile), run.unmeasuredRows()); err != nil {
			return err
		}
	}
	return writeTable(filepath.Join(dir, requestsFile), run.RequestRows())
}

func writeTable[Row any](path string, rows iter.Seq[Row], options ...parquet.WriterOption) error {
	return writeFile(path, func(out io.Writer) error {
		w := parquet.NewGenericWriter[Row](out, append(options,
			parquet.KeyValueMetadata(formatKey, tableFormat),
			parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(rowGroupRows))...)
		batch := make([]Row, 0, 512)
		for row := range rows {
			if batch = append(batch, row); len(batch) == cap(batch) {
				if _, err := w.Write(batch); err != nil {
					return err
				}
				batch = batch[:0]
			}
		}
		if _, err := w.Write(batch); err != nil {
			return err
		}
		return w.Close()
	})
}

// ReadRun loads a finished folder whole. Its Log equals the journal that it was
// made from, so its figures can be computed again.
func ReadRun(dir string) (*Run, error) {
	summary, err := Read(dir)
	if err != nil {
		return nil, err
	}
	run := &Run{Result: *summary, Log: &journal.Log{}}
	devices := map[string]int{}
	err = readTable(filepath.Join(dir, timeseriesFile), func(file *parquet.File) error {
		var metadata runMetadata
		stored, _ := file.Lookup(runKey)
		err := json.Unmarshal([]byte(stored), &metadata)
		run.Log.Run, run.Origin = metadata.Run, metadata.Origin
		for i, d := range metadata.Devices {
			devices[d.ID] = i
		}
		return err
	}, func(row PowerRow) {
		run.Log.Readings = append(run.Log.Readings, journal.Reading{
			Device: devices[row.Device], Joules: row.CounterJ, Watts: row.PowerW,
			Since: *toTime(&row.PreviousPollS, run.Origin), At: *toTime(&row.TimeS, run.Origin),
		})
	})
	if err != nil {
		return nil, err
	}
	err = readTable(filepath.Join(dir, requestsFile), nil, func(row RequestRow) {
		run.Log.Requests = append(run.Log.Requests, row.request(run.Origin))
		run.Charges = append(run.Charges, Charge{row.TotalJ, row.AboveIdleJ})
	})
	if err != nil {
		return nil, err
	}
	err = readTable(filepath.Join(dir, unmeasuredFile), nil, func(row RequestRow) {
		run.Log.Unmeasured = append(run.Log.Unmeasured, row.request(run.Origin))
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return run, nil
}

// readTable calls opened, if given, and then each for every row.
func readTable[Row any](path string, opened func(*parquet.File) error, each func(Row)) (err error) {
	defer func() {
		// The library panics on some damaged files.
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			err = fmt.Errorf("%s cannot be read (%w); restore it from a copy of the folder", path, err)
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
	if opened != nil {
		if err := opened(file); err != nil {
			return err
		}
	}
	reader := parquet.NewGenericReader[Row](file)
	defer reader.Close()
	for {
		batch := make([]Row, 512) // fresh each time: rows keep pointers into it
		n, err := reader.Read(batch)
		for _, row := range batch[:n] {
			each(row)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
