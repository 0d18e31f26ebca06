package experiment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/bench/hf/model"
	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/notice"
)

// identify records what tells this run's weights, engine and prompts from others of the same
// names. It follows the engine's start, as that may bring a newer commit into the hub's cache.
func (r *run) identify(ctx context.Context) {
	if r.setup.Dataset == "" {
		r.setup.Dataset = identifyInput(r.cfg.Workload.InputFile)
	}
	if r.runner != nil {
		named := model.Digests{}
		named.AddNamedIn(r.cfg.Launch.Params)
		r.setup.ExtraWeights = named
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

// repliedModels gathers the models that replies name, by the model that was asked for.
type repliedModels struct {
	mu    sync.Mutex
	names map[string][]string
}

// noteModel takes the model that a measured reply names. An engine that the run started is known by its files.
func (r *run) noteModel(record journal.Request, name string) {
	const mostNames = 16
	measured := record.Phase == journal.Measured
	if r.runner != nil || name == "" || !measured || !record.OK() {
		return
	}
	r.replied.mu.Lock()
	defer r.replied.mu.Unlock()
	if r.replied.names == nil {
		r.replied.names = map[string][]string{}
	}
	asked := cmp.Or(record.Model, r.cfg.Model)
	known := r.replied.names[asked]
	at, seen := slices.BinarySearch(known, name)
	if !seen && len(known) < mostNames {
		r.replied.names[asked] = slices.Insert(known, at, name)
	}
}

// identifyReplies records the models that answered, once the last reply has come.
func (r *run) identifyReplies() {
	r.setup.RepliedModels = map[string]string{}
	for _, asked := range slices.Sorted(maps.Keys(r.replied.names)) {
		names := r.replied.names[asked]
		r.setup.RepliedModels[asked] = strings.Join(names, " and ")
		if len(names) > 1 {
			r.meter.Warn(notice.ModelVaried, "The replies for %s named %s, so the figures are of a mixture. Ask for one of them by its own name.",
				asked, r.setup.RepliedModels[asked])
		}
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
