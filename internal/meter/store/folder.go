// Package store is the result folder on disk: how it is made, locked, found and read, and its
// Parquet tables. It computes no figure.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

const (
	resultFile = "result.json"
	configFile = "config.json"
	journalDir = "journal"
	lockFile   = "lock"
)

// Folder is a result folder that this process alone may write. The operating
// system drops the lock with the process, which tells a killed run from a live one.
type Folder struct {
	Dir  string
	lock *flock.Flock
	turn *flock.Flock // held by a reader, among readers
}

// JournalDir is where the run in dir keeps its journal until it is finished.
func JournalDir(dir string) string { return filepath.Join(dir, journalDir) }

func lockOf(dir string, flag int) *flock.Flock {
	return flock.New(filepath.Join(JournalDir(dir), lockFile), flock.SetFlag(flag), flock.SetPermissions(0o666))
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._]+`)

func noFolder(parent string, err error) error {
	return notice.Blame(runsetting.Output, fmt.Errorf("no result folder can be made in %s (%w); choose another with -o", parent, err))
}

// MakeDir makes a new folder in parent, named after the time and label, and returns
// its absolute path. It never reuses a folder.
func MakeDir(parent, label string, now time.Time) (string, error) {
	const longestLabel = 60
	absolute, err := filepath.Abs(parent)
	if err == nil {
		err = os.MkdirAll(absolute, 0o777)
	}
	if err != nil {
		return "", noFolder(parent, err)
	}
	label = unsafeInName.ReplaceAllString(label, "-")
	name := now.Format("20060102-150405-") + label[:min(len(label), longestLabel)]
	base := filepath.Join(absolute, strings.TrimRight(name, "-."))
	dir := base
	for n := 2; ; n++ {
		err := os.Mkdir(dir, 0o777)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", noFolder(parent, err)
		}
		dir = fmt.Sprintf("%s-%d", base, n)
	}
}

// Create makes a new result folder as MakeDir does, and writes config to it.
func Create(parent, label string, now time.Time, config any) (*Folder, error) {
	dir, err := MakeDir(parent, label, now)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, lock: lockOf(dir, os.O_RDWR|os.O_CREATE)}
	if err := f.begin(config); err != nil {
		f.Discard()
		return nil, noFolder(parent, err)
	}
	return f, nil
}

func (f *Folder) begin(config any) error {
	if err := os.Mkdir(JournalDir(f.Dir), 0o777); err != nil {
		return err
	}
	if err := f.lock.Lock(); err != nil {
		return err
	}
	return writeJSON(filepath.Join(f.Dir, configFile), config)
}

// Discard removes a folder that Create has just made, for a run that cannot start.
func (f *Folder) Discard() {
	f.Release()
	_ = os.RemoveAll(f.Dir) // the reason that it cannot start is the one to report
}

// ErrBusy says that a live process holds the folder.
var ErrBusy = errors.New("another process is writing this result")

// Claim takes over the unfinished folder dir, or returns ErrBusy.
func Claim(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Readers take turns, or one would mistake another for the run. A file system
	// that cannot lock a file opened for reading loses only that.
	f := &Folder{Dir: dir, lock: lockOf(dir, os.O_RDWR), turn: flock.New(filepath.Join(dir, configFile), flock.SetFlag(os.O_RDONLY))}
	_ = f.turn.Lock()
	locked, err := f.lock.TryLock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Another user's folder cannot be written, but a live run there can be told.
		f.lock = lockOf(dir, os.O_RDONLY)
		free, probeErr := f.lock.TryRLock()
		if probeErr == nil && !free {
			err = nil
		}
	}
	// The lock is made before config.json, so if only it is missing, no run holds it.
	gone := errors.Is(err, fs.ErrNotExist) && f.turn.Locked()
	if locked || gone {
		return f, nil
	}
	f.Release()
	if err != nil {
		return nil, err
	}
	return nil, ErrBusy
}

// Release gives up the folder.
func (f *Folder) Release() {
	_ = f.lock.Close() // a lock goes with the process at the latest
	if f.turn != nil {
		_ = f.turn.Close()
	}
}

// Finish writes the tables, then result.json, whose presence marks the folder as
// finished, and only then removes the journal. A damaged journal is kept, since
// it holds bytes that the tables do not.
func (f *Folder) Finish(run *result.Run) error {
	err := writeTables(f.Dir, run)
	if err == nil {
		err = writeJSON(filepath.Join(f.Dir, resultFile), run.Result)
	}
	if err != nil {
		return fmt.Errorf("the result cannot be written (%w); its journal is kept, so make room and run: wattmark report %s", err, f.Dir)
	}
	if run.Log.Damaged == 0 {
		_ = f.lock.Close()                  // Windows removes no file that is open
		_ = os.RemoveAll(JournalDir(f.Dir)) // the result is whole; a leftover is never read
	}
	return nil
}

// Finished reports whether the run in dir has its result.json, readable or not.
func Finished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, resultFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Read loads result.json, and any scores beside it. The error is fs.ErrNotExist if the run is not finished.
func Read(dir string) (*result.Result, error) {
	var r result.Result
	err := ReadJSON(filepath.Join(dir, resultFile), result.Format, &r, func() error {
		e := r.Energy
		unfounded := e.JPerOutputToken.Estimate != nil && (e.Basis == nil || len(e.Devices) == 0)
		if r.Status == "" || unfounded {
			return ErrKeysMissing
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.Quality, err = readQuality(dir)
	if err != nil {
		return nil, err
	}
	return &r, nil
}
