package journalfile

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wattmark/wattmark/internal/meter/journal/runlog"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// A flakyDisk fails as a kernel does: a write may be short, and a sync that fails drops what it was for.
type flakyDisk struct {
	room     int // for the next write; negative for any amount
	syncFail bool
}

type flakyFile struct {
	*os.File
	disk *flakyDisk
	safe int64
}

func (d *flakyDisk) create(path string) (file, error) {
	if d.room == 0 {
		return nil, syscall.ENOSPC
	}
	f, err := os.Create(path)
	return &flakyFile{File: f, disk: d}, err
}

func (f *flakyFile) WriteAt(p []byte, at int64) (int, error) {
	if f.disk.room < 0 || f.disk.room >= len(p) {
		return f.File.WriteAt(p, at)
	}
	n, err := f.File.WriteAt(p[:f.disk.room], at)
	return n, errors.Join(err, syscall.ENOSPC)
}

func (f *flakyFile) Sync() error {
	if f.disk.syncFail {
		return errors.Join(f.Truncate(f.safe), syscall.EIO)
	}
	info, err := f.Stat()
	f.safe = info.Size()
	return err
}

// byHand is a writer that the test flushes and syncs.
func byHand(dir string, d *flakyDisk, onError func(error)) *Writer {
	w := newWriter(dir, onError)
	w.disk.create = d.create
	for _, r := range opening() {
		w.Append(r)
	}
	return w
}

func TestNoFailureOfTheDiskLosesOrRepeatsARecord(t *testing.T) {
	testbench.Property(t, func(r *rapid.T) {
		dir, d := t.TempDir(), &flakyDisk{room: -1}
		w := byHand(dir, d, func(err error) { r.Error(err) })
		w.disk.limit = rapid.Int64Range(1, 2000).Draw(r, "segment")
		appended, failed := 0, false
		check := func(log *runlog.Log, err error) {
			if err != nil {
				r.Fatal(err)
			}
			rows := readings(t, log)
			for i, row := range rows {
				if row.At != time.Duration(i) {
					r.Fatalf("row %d is %+v", i, row)
				}
			}
			if len(rows) != appended || log.Damaged > 0 {
				r.Fatalf("%d rows of %d, and %d damaged", len(rows), appended, log.Damaged)
			}
		}
		r.Repeat(map[string]func(*rapid.T){
			"append": func(*rapid.T) { w.Append(reading(appended)); appended++ },
			"flush":  func(*rapid.T) { failed = w.Flush() != nil || failed },
			"sync":   func(*rapid.T) { failed = w.sync() != nil || failed },
			"read":   func(*rapid.T) { check(w.Read()); failed = failed || w.Failing() },
			"break": func(r *rapid.T) {
				d.room, d.syncFail = rapid.IntRange(-1, 99).Draw(r, "room"), rapid.Bool().Draw(r, "sync")
			},
			"mend": func(*rapid.T) { *d = flakyDisk{room: -1} },
		})
		*d = flakyDisk{room: -1}
		if err := w.Close(); err != nil {
			r.Fatal(err)
		}
		log, err := Read(dir)
		if check(log, err); failed != (len(log.Outages) > 0) {
			r.Fatalf("the disk failed: %v; the outages: %v", failed, log.Outages)
		}
	})
}

func TestSegmentsReadAsOne(t *testing.T) {
	dir := t.TempDir()
	w := byHand(dir, &flakyDisk{room: -1}, nil)
	w.disk.limit = 1
	for i := range 12 {
		w.Append(reading(i))
		testbench.Must(t, errors.Join(w.Flush(), w.sync()))
	}
	testbench.Must(t, w.Close())
	log, err := Read(dir)
	testbench.Must(t, err)
	if files, _ := os.ReadDir(dir); len(files) != 12 || len(readings(t, log)) != 12 {
		t.Errorf("%d segments gave %+v", len(files), readings(t, log))
	}
}

func TestADiskThatStaysFullIsGivenUpOnceMemoryIs(t *testing.T) {
	dir, d := t.TempDir(), &flakyDisk{room: -1}
	var reports []error
	w := byHand(dir, d, func(err error) { reports = append(reports, err) })
	w.mostHeld = 2000
	testbench.Must(t, errors.Join(w.Flush(), w.sync()))
	d.room = 0
	for i := range 100 {
		w.Append(reading(i))
		if w.Flush() == nil {
			t.Fatal("the write did not fail")
		}
	}
	if err := w.Close(); len(reports) != 1 || !errors.Is(err, reports[0]) || !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		t.Fatalf("closed with %v after the reports %v", err, reports)
	}
	held, err := w.Read()
	testbench.Must(t, err)
	stored, err := Read(dir)
	testbench.Must(t, err)
	if n := len(readings(t, held)); n < 20 || n > 50 || len(readings(t, stored)) != 0 {
		t.Errorf("%d readings were held, and %d stored", n, len(readings(t, stored)))
	}
}
