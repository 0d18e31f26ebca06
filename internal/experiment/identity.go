package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// identify records what tells this run's weights, engine and prompts from others of the same
// names. It follows the engine's start, as that may bring a newer commit into the hub's cache.
func (r *run) identify(ctx context.Context) {
	if r.setup.Dataset == "" {
		r.setup.Dataset = identifyInput(r.cfg.Workload.InputFile)
	}
	if r.runner == nil {
		r.setup.EngineVersion = cmp.Or(r.setup.EngineVersion, r.client.Identify(ctx).Version)
	}
}

// identifyInput gives path@digest for a file of prompts, a trace, or a ranking's folder. It
// is "" for none, and for a pipe, which has been read.
func identifyInput(path string) string {
	if path == "" {
		return ""
	}
	sum, found := sha256.New(), false
	for _, name := range []string{path, filepath.Join(path, "queries.jsonl"), filepath.Join(path, "passages.jsonl")} {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		found = true
		if copyFile(sum, name) != nil {
			return ""
		}
	}
	if !found {
		return ""
	}
	return fmt.Sprintf("%s@%.8x", path, sum.Sum(nil))
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
