package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/meter/tally"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runcode"
)

// OpenResult returns the summary of the run in dir. It finishes a killed run
// first, and only reads one that is still alive.
func OpenResult(dir string) (*result.Result, error) {
	run, err := open(dir, func(dir string) (*result.Run, error) {
		summary, err := store.Read(dir)
		if err != nil {
			return nil, err
		}
		return &result.Run{Result: *summary}, nil
	})
	if err != nil {
		return nil, err
	}
	return &run.Result, nil
}

// OpenRun is OpenResult with the tables too.
func OpenRun(dir string) (*result.Run, error) { return open(dir, store.ReadRun) }

func open(dir string, readFinished func(string) (*result.Run, error)) (*result.Run, error) {
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	if store.Finished(dir) {
		return readFinished(dir)
	}
	folder, claimErr := store.Claim(dir)
	if claimErr == nil {
		defer folder.Release()
	}
	run, err := compute(dir)
	if store.Finished(dir) { // by its own process, or another reader, since the first look
		return readFinished(dir)
	}
	if err != nil {
		return nil, err
	}

	warnings := &run.Result.Warnings
	if errors.Is(claimErr, store.ErrBusy) {
		for i, w := range *warnings {
			if w.Code == runcode.Unfinished {
				(*warnings)[i] = notice.Notice{Code: runcode.StillRunning, Message: "The run is still going. These are its figures so far."}
			}
		}
		return run, nil
	}
	err = claimErr
	if err == nil {
		err = folder.Finish(run)
	}
	if err == nil {
		return readFinished(dir) // the journal, which run reads its tables from, has gone
	}
	warnings.Add(runcode.NotSaved, "The recovered result is shown, but not saved: %v.", err)
	return run, nil
}

func compute(dir string) (*result.Run, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	log, err := journalfile.Read(store.JournalDir(dir))
	if err != nil {
		return nil, err
	}
	return tally.Compute(log, absolute)
}

// checkFolder explains a path that is not a run's folder.
func checkFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; give the result folder that a run printed", dir)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a file; give the result folder, such as %s", dir, filepath.Dir(dir))
	case store.IsRun(dir):
		return nil
	case store.IsStudy(dir):
		return fmt.Errorf("%s is a study of several runs; export its runs, or give the folder of one of them, inside it", dir)
	}
	inside := store.Inside(dir)
	if len(inside) > 0 {
		return fmt.Errorf("%s holds results but is not one; give one of them, such as %s", dir, inside[len(inside)-1])
	}
	return fmt.Errorf("%s has neither a result.json nor a journal; give the result folder that a run printed", dir)
}
