package store

import (
	"os"
	"path/filepath"
	"strings"
)

// StudyFile marks the folder of a study.
const StudyFile = "study.json"

// IsStudy reports whether dir holds a study.
func IsStudy(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, StudyFile))
	return err == nil
}

// IsRun reports whether dir is the folder of one run, finished or not.
func IsRun(dir string) bool {
	// In this order, because a run that finishes loses its journal last.
	_, err := os.Stat(JournalDir(dir))
	return err == nil || Finished(dir)
}

// Inside lists the runs and studies that are directly in dir, the oldest first.
func Inside(dir string) (found []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		inner := filepath.Join(dir, entry.Name())
		if entry.IsDir() && (IsRun(inner) || IsStudy(inner)) {
			found = append(found, inner)
		}
	}
	return found
}

// Locate is the run or study that a path from the user can only mean: the one that a folder
// holds, or the last try at a study's run. Any other path is returned as it is.
func Locate(dir string) string {
	_, err := os.Stat(dir)
	if err != nil || IsRun(dir) || IsStudy(dir) {
		return dir
	}
	inside := Inside(dir)
	if len(inside) == 0 {
		return dir
	}
	tries := IsStudy(filepath.Join(dir, "..", "..")) && strings.Contains(filepath.Base(inside[0]), "-try-")
	if len(inside) == 1 || tries {
		return inside[len(inside)-1]
	}
	return dir
}

// HasTables reports whether dir has a run's tables, as one that lost its result.json does.
func HasTables(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, timeseriesFile))
	return err == nil
}
