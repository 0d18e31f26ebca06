package genaiperf

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// aiperfFiles is the usual names of the exports that are written beside these. The first names the result.
var aiperfFiles = []string{"profile_export_aiperf.json", "profile_export_aiperf.csv", "profile_export.jsonl"}

// Source reports whether path is one of the exports, or a folder of them, and gives the result
// folder that the newest was made from. That is empty if GenAI-Perf itself wrote it.
func Source(path string) (dir string, isExport bool) {
	if strings.HasSuffix(path, suffix+".json") {
		return sourceOf(path)
	}
	if slices.Contains(aiperfFiles, filepath.Base(path)) {
		dir, _ = sourceOf(filepath.Join(filepath.Dir(path), aiperfFiles[0]))
		return dir, dir != ""
	}
	if filepath.Base(path) == AnalysisFile {
		path = filepath.Dir(path)
	} else if stem, isTable := strings.CutSuffix(path, suffix+".csv"); isTable {
		return sourceOf(stem + suffix + ".json")
	}
	var newest string
	var written time.Time
	for _, pattern := range []string{"*", "*/*"} {
		names, _ := fs.Glob(os.DirFS(path), pattern+suffix+".json") // the pattern is sound
		for _, name := range names {
			info, err := os.Stat(filepath.Join(path, name))
			if err == nil && !info.ModTime().Before(written) {
				newest = filepath.Join(path, name)
				written = info.ModTime()
			}
		}
	}
	return sourceOf(newest)
}

func sourceOf(path string) (dir string, isExport bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	var document struct{ Wattmark struct{ Dir string } }
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_ = json.NewDecoder(file).Decode(&document) // a damaged one names no folder
	}
	return document.Wattmark.Dir, true
}
