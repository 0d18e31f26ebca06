package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/model"
	"github.com/wattmark/wattmark/internal/protocol"
)

// identify records what tells this run's weights, engine and prompts from others of the same
// names. It follows the engine's start, as that may bring a newer commit into the hub's cache.
func (r *run) identify(ctx context.Context) {
	if r.setup.Dataset == "" {
		r.setup.Dataset = identifyInput(r.cfg.Workload.InputFile)
	}
	revision, _ := r.cfg.Launch.Params["revision"].(string)
	switch {
	case r.runner == nil:
		r.identifyServer(ctx)
	case r.engine.MetricsPath != "": // the simulator takes any name, and loads nothing from the hub
		r.setup.Weights = model.Digest(r.model)
	case r.engine.OwnStore && !filepath.IsAbs(r.model):
		r.setup.Weights = r.client.Identify(ctx).Weights
	case r.engine.NeedsFile: // r.model has become a path, which names no commit
		r.setup.Weights, r.setup.ModelCommit = model.Identify(r.hub, r.cfg.Model, revision)
	default:
		r.setup.Weights, r.setup.ModelCommit = model.Identify(r.hub, r.model, revision)
	}
}

func (r *run) identifyServer(ctx context.Context) {
	first := r.client.Identify(ctx)
	r.setup.EngineVersion = cmp.Or(r.setup.EngineVersion, first.Version)
	weights := []string{first.Weights}
	for i := 1; i < len(r.cfg.Models) && first.Weights != ""; i++ {
		client, err := protocol.New(r.target(r.cfg.Models[i]))
		if err != nil {
			return // readyModels reports it
		}
		weights = append(weights, client.Identify(ctx).Weights)
		client.Close()
	}
	r.setup.Weights = strings.Join(weights, ", ")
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
