package model

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
)

// networkWait is short because a size is only advice.
const networkWait = 5 * time.Second

// Inspect sizes a local folder, a GGUF file, or a model on the hub. It asks the
// hub only if network is true, and then only for a list of files and config.json.
func Inspect(ctx context.Context, client *hub.Client, name, revision string, network bool) (Size, error) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return folderSize(name)
	case err == nil:
		return ggufSize(name)
	}
	id, tag, _ := strings.Cut(name, ":")
	repo := hub.Repo{ID: id, Revision: revision}
	if hub.IsGGUF(id) || (hub.Repo{ID: id}).Check() != nil {
		return Size{}, fmt.Errorf("the model %s does not exist; give a folder, a GGUF file, or org/name on the hub", name)
	}
	quiet := *client
	quiet.Progress = nil
	quiet.Offline = client.Offline || !network
	snapshot, err := quiet.Open(repo)
	if err != nil {
		return Size{}, err
	}
	if files, err := hub.Weights(snapshot.Cached(), tag); err == nil {
		return filesSize(snapshot.Path(""), files)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, networkWait, errors.New("the hub did not answer in time; check the network, or download the model first"))
	defer cancel()
	size, err := listedSize(ctx, snapshot, tag)
	if err != nil && !network {
		return Size{}, fmt.Errorf("the size of %s is not known until it is downloaded; run `wattmark run FILE --prepare`", name)
	}
	return size, err
}

func folderSize(dir string) (Size, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Size{}, fmt.Errorf("the model's folder cannot be read: %w", err)
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	files, noWeights := hub.Weights(names, "")
	if noWeights == nil {
		return filesSize(dir, files)
	}
	c, err := readConfig(filepath.Join(dir, "config.json"))
	if err == nil && !c.Exists() {
		err = fmt.Errorf("the folder %s has no config.json, and %w", dir, noWeights)
	}
	return c.size(), err
}

func filesSize(dir string, files []string) (Size, error) {
	var paths []string
	for _, name := range files {
		paths = append(paths, filepath.Join(dir, name))
	}
	if hub.IsGGUF(paths[0]) {
		return ggufSize(paths[0])
	}
	c, err := readConfig(filepath.Join(dir, "config.json"))
	if err != nil {
		return Size{}, err
	}
	if filepath.Ext(paths[0]) == ".safetensors" {
		return safetensorsSize(paths, c)
	}
	size := c.size()
	if size.WeightBytes == 0 {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				size.WeightBytes += info.Size()
			}
		}
	}
	return size, nil
}

// listedSize is for a model whose weights are not at hand.
func listedSize(ctx context.Context, snapshot *hub.Snapshot, tag string) (Size, error) {
	listing, err := snapshot.List(ctx)
	if err != nil {
		c, _ := readConfig(snapshot.Path("config.json"))
		if c.Exists() && tag == "" {
			return c.size(), nil
		}
		return Size{}, err
	}
	files, err := hub.Weights(listing.Names(), tag)
	if err != nil {
		return Size{}, fmt.Errorf("the model cannot be sized: %w", err)
	}
	var bytes int64
	for _, name := range files {
		file, _ := listing.File(name)
		bytes += file.Size
	}
	if hub.IsGGUF(files[0]) {
		return Size{Parameters: listing.GGUF.Total, WeightBytes: bytes, Context: listing.GGUF.Context}, nil
	}
	var c config
	file, listed := listing.File("config.json")
	if listed && file.Size <= maxConfigBytes {
		path, err := snapshot.Fetch(ctx, file.Name)
		if err == nil {
			c, err = readConfig(path)
		}
		if err != nil {
			return Size{}, err
		}
	}
	size := c.size()
	if size.WeightBytes == 0 {
		size.WeightBytes = bytes
	}
	// The hub's count comes second, as it includes buffers and may be of packed elements.
	if size.Parameters == 0 && !c.quantised() {
		size.Parameters, size.ActiveParameters = parameterCount{all: float64(listing.Safetensors.Total)}.counts(c.experts())
	}
	return size, nil
}
