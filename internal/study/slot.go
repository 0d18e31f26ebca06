package study

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/aggregate"
	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/journal/journalfile"
	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// Slot is a run's folder within the study's. It holds a result folder for each attempt.
func Slot(index int, run aggregate.StudyRun) string {
	return path.Join("runs", fmt.Sprintf("%04d-%s-%d", index+1, run.Experiment, run.Cycle))
}

// nextTry labels a slot's next attempt. Their times could not order them, as hosts differ in zone.
func nextTry(slotDir string) string {
	attempts, _ := os.ReadDir(slotDir)
	return fmt.Sprint(tryLabel, len(attempts)+1)
}

const tryLabel = "try-"

func tryNumber(attempt fs.DirEntry) int {
	_, number, _ := strings.Cut(attempt.Name(), tryLabel)
	n, _ := strconv.Atoi(number)
	return n
}

// latest returns the attempt in a slot that is complete, or else the last, and its
// folder's name. It finishes a killed attempt, unless it is told that one may be alive on
// another host, whose lock not every file system shows.
func latest(slotDir string, remote bool) (last *result.Result, name string, err error) {
	attempts, err := os.ReadDir(slotDir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.SortStableFunc(attempts, func(a, b fs.DirEntry) int { return tryNumber(a) - tryNumber(b) })
	for _, attempt := range attempts {
		dir := filepath.Join(slotDir, attempt.Name())
		if !attempt.IsDir() || remote && !store.Finished(dir) {
			continue
		}
		r, err := folder.OpenResult(dir)
		if err != nil && store.Finished(dir) {
			return nil, "", fmt.Errorf("%w, or delete %s so that a resume runs it again", err, dir)
		}
		if errors.Is(err, journalfile.ErrNewer) {
			return nil, "", err
		}
		if err != nil { // it was killed before it recorded anything
			continue
		}
		last = r
		name = attempt.Name()
		if r.Status == journal.Complete {
			break
		}
	}
	return last, name, err
}
