package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FetchModel downloads what an engine needs to load a model, and returns its
// folder. For "org/repo:Q4_K_M", or a repository with only one GGUF model, it
// returns the path of that file, or of its first shard.
func (c *Client) FetchModel(ctx context.Context, id, revision string) (dir string, err error) {
	return c.fetchModel(ctx, id, revision, Weights)
}

// FetchGGUF is FetchModel for an engine that reads no other kind of weights.
func (c *Client) FetchGGUF(ctx context.Context, id, revision string) (path string, err error) {
	return c.fetchModel(ctx, id, revision, func(names []string, tag string) ([]string, error) {
		if !slices.ContainsFunc(names, IsGGUF) {
			return nil, errors.New("it has no GGUF file, and this engine reads nothing else; choose a repository that has one, often named …-GGUF, or use -e transformers")
		}
		return chooseGGUF(names, tag)
	})
}

// A chooser picks one copy of a model's weights from its files, as Weights does.
type chooser func(names []string, tag string) ([]string, error)

func (c *Client) fetchModel(ctx context.Context, id, revision string, choose chooser) (dir string, err error) {
	id, tag, _ := strings.Cut(id, ":")
	s, err := c.Open(Repo{ID: id, Revision: revision})
	if err != nil {
		return "", err
	}
	names := s.Cached()
	if s.listing != nil || !loadable(names, tag, choose) {
		listing, err := s.List(ctx)
		if err != nil {
			return "", err
		}
		names = listing.Names()
	}
	files, err := choose(names, tag)
	if err != nil {
		return "", fmt.Errorf("%s cannot be used: %w", s.repo, err)
	}
	dir = s.Path(files[0])
	if !IsGGUF(dir) {
		// The small files go first, so that a refusal comes before the long wait.
		dir = s.Path("")
		files = append(companions(names, files), files...)
	}
	for _, name := range files {
		if _, err := s.Fetch(ctx, name); err != nil {
			return "", err
		}
	}
	for _, name := range s.indexed(files) {
		if _, err := s.Fetch(ctx, name); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// indexed lists the files that the index of those fetched weights names. Loaders go by
// that, and it may name some that look like no shard, such as mtp.safetensors.
func (s *Snapshot) indexed(fetched []string) (names []string) {
	for _, name := range matching(fetched, `^(model\.safetensors|pytorch_model\.bin)\.index\.json$`) {
		var index struct {
			Files map[string]string `json:"weight_map"`
		}
		data, err := os.ReadFile(s.Path(name))
		if err == nil && json.Unmarshal(data, &index) == nil { // or else the engine says so
			names = slices.AppendSeq(names, maps.Values(index.Files))
		}
	}
	slices.Sort(names)
	// Some repositories keep the index of weights that they no longer have.
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return s.listing == nil || !slices.Contains(s.listing.Names(), name) })
}

// IsGGUF reports whether a file is named as a GGUF is.
func IsGGUF(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gguf") }

// loadable reports whether files that another program cached are a whole model.
func loadable(names []string, tag string, choose chooser) bool {
	weights, err := choose(names, tag)
	switch {
	case err != nil:
		return false
	case IsGGUF(weights[0]):
		return true
	}
	sharded := len(weights) > 1
	return slices.Contains(names, "config.json") &&
		len(matching(names, `^(tokenizer\.json|vocab\.(json|txt)|[^/]+\.(model|tiktoken))$`)) > 0 &&
		(!sharded || len(matching(names, `\.index\.json$`)) > 0)
}

// Cached lists the snapshot's files that are in the cache.
func (s *Snapshot) Cached() (names []string) {
	if s.Commit == "" {
		return nil
	}
	// What cannot be read counts as absent.
	_ = fs.WalkDir(os.DirFS(s.Path("")), ".", func(name string, _ fs.DirEntry, _ error) error {
		if s.has(name) {
			names = append(names, name)
		}
		return nil
	})
	return names
}
