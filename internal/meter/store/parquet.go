package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file writes and reads a Parquet file of any type of row.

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
		optional := name == unmeasuredFile || name == telemetryFile
		if optional && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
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
	found, _ := file.Lookup(formatKey)
	if found != tableFormat {
		return fmt.Errorf("its format is %q, not %s: another program, or a newer wattmark, wrote it", found, tableFormat)
	}
	return use(file)
}
