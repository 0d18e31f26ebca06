package proxy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/store"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/view/report"
)

const folderLabel = "proxy"

// earlierFolders lists those that are named as periods are, and that this proxy is not writing.
func (a *archive) earlierFolders() (dirs []string) {
	entries, _ := os.ReadDir(a.ResultsDir) // if it cannot be read, it cannot be written, which is reported
	for _, entry := range entries {
		open := slices.ContainsFunc(a.periods, func(p *period) bool { return filepath.Base(p.meter.Dir()) == entry.Name() })
		if entry.IsDir() && strings.Contains(entry.Name(), "-"+folderLabel) && !open {
			dirs = append(dirs, filepath.Join(a.ResultsDir, entry.Name()))
		}
	}
	return dirs
}

// finishKilled makes results of the periods that a killed proxy left open. Opening one finishes
// it, unless another proxy is still writing it.
func (a *archive) finishKilled() {
	for _, dir := range a.earlierFolders() {
		if store.Finished(dir) || !store.IsRun(dir) {
			continue
		}
		res, err := meter.OpenResult(dir)
		switch {
		case err != nil:
			a.Log("A period that an earlier proxy left open cannot be finished: " + err.Error())
		case store.Finished(dir):
			a.Progress("Wrote " + res.Dir + ", which an earlier proxy left open")
		case !report.StillRunning(res):
			a.unfinished = append(a.unfinished, dir)
		}
	}
}

// prune removes the periods that ended longer ago than they are kept. It touches only what a
// proxy to the same upstream wrote.
func (a *archive) prune() {
	a.pruned = time.Now()
	if a.Keep == 0 {
		return
	}
	for _, dir := range a.earlierFolders() {
		info, err := os.Stat(dir)
		if err != nil || time.Since(info.ModTime()) < a.Keep {
			continue
		}
		// This finishes one that was killed, and leaves unfinished one that is still written.
		res, err := meter.OpenResult(dir)
		if err != nil || !store.Finished(dir) || res.Setup.Command != "proxy" || secret.URL(res.Setup.URL) != a.ShownUpstream() {
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			a.Log("An old result cannot be removed: " + err.Error())
		}
	}
}
