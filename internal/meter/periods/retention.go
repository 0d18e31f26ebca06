package periods

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/meter/folder"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/notice/runcode"
	"github.com/wattmark/wattmark/internal/secret"
)

// Folders lists those in parent that are named as a command's periods are, the oldest first.
func Folders(parent, command string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // if it cannot be read, it cannot be written, which is reported
	for _, entry := range entries {
		if entry.IsDir() && strings.Contains(entry.Name(), "-"+command) {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}

// earlierFolders lists the periods that this process is not writing.
func (w *writer) earlierFolders() []string {
	return slices.DeleteFunc(Folders(w.Parent, w.Header.Setup.Command), func(dir string) bool {
		return slices.ContainsFunc(w.periods, func(p *period) bool { return filepath.Base(p.folder.Dir()) == filepath.Base(dir) })
	})
}

// finishKilled makes results of the periods that a killed process left open. Opening one finishes
// it, unless another process is still writing it.
func (w *writer) finishKilled() {
	command := w.Header.Setup.Command
	for _, dir := range w.earlierFolders() {
		if store.Finished(dir) || !store.IsRun(dir) {
			continue
		}
		res, err := folder.OpenResult(dir)
		switch {
		case err != nil:
			w.Log(fmt.Sprintf("A period that an earlier %s left open cannot be finished: %v", command, err))
		case store.Finished(dir):
			w.Progress(fmt.Sprintf("Wrote %s, which an earlier %s left open", res.Dir, command))
		case !res.Warnings.Has(runcode.StillRunning):
			w.unfinished = append(w.unfinished, dir)
		}
	}
}

// finishUnfinished tries again the folders that the disk had no room to finish.
func (w *writer) finishUnfinished() {
	w.unfinished = slices.DeleteFunc(w.unfinished, func(dir string) bool {
		_, err := folder.OpenResult(dir)
		return err != nil || store.Finished(dir)
	})
}

// prune removes the periods that ended longer ago than they are kept. It touches only what the
// same command wrote of the same server.
func (w *writer) prune() {
	w.pruned = time.Now()
	if w.Keep == 0 {
		return
	}
	own := w.Header.Setup
	for _, dir := range w.earlierFolders() {
		info, err := os.Stat(dir)
		if err != nil || time.Since(info.ModTime()) < w.Keep {
			continue
		}
		// This finishes one that was killed, and leaves unfinished one that is still written.
		res, err := folder.OpenResult(dir)
		if err != nil || !store.Finished(dir) {
			continue
		}
		if res.Setup.Command != own.Command || secret.URL(res.Setup.URL) != own.URL {
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			w.Log("An old result cannot be removed: " + err.Error())
		}
	}
}
