package model

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
)

// Models up to wholeBytes are read whole. Of a larger one, about as many evenly spaced
// blocks are read as samples says: training or quantising changes far more than lies between two.
const (
	wholeBytes = 1 << 30
	samples    = 1024
	blockBytes = 256 << 10
	// headBytes covers a file's list of tensors, and a GGUF's vocabulary and template.
	headBytes = 16 << 20
)

// partOfModel matches the files of a folder that an engine loads.
var partOfModel = regexp.MustCompile(`(?i)^[^.].*\.(safetensors|bin|pt|pth|gguf|engine|model|tiktoken|jinja)$` +
	`|^(\w*config|tokenizer|vocab|merges|params|added_tokens|special_tokens_map|chat_template)\.(json|txt)$` +
	`|^(modeling|configuration|tokenization)_\w+\.py$`)

// Digest identifies a local model by its content, wherever it lies: a folder, or a file with
// the other shards of it. It is "" if there is no such model, or it cannot be read.
func Digest(path string) string {
	entries, err := os.ReadDir(path)
	if err != nil {
		return digestFiles(Shards(path))
	}
	var paths []string
	for _, entry := range entries {
		if partOfModel.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	return digestFiles(paths)
}

// Identify gives the Digest of a local model, or of the copy of a hub's model in the cache,
// and the latter's commit. It uses no network.
func Identify(client *hub.Client, name, revision string) (digest, commit string) {
	if _, err := os.Stat(name); err == nil {
		return Digest(name), ""
	}
	id, tag, _ := strings.Cut(name, ":")
	snapshot, err := client.Open(hub.Repo{ID: id, Revision: revision})
	if err != nil {
		return "", ""
	}
	names, err := hub.Weights(snapshot.Cached(), tag)
	if err != nil {
		return "", ""
	}
	// Which other files the cache holds depends on who has used it.
	if !hub.IsGGUF(names[0]) {
		names = append(names, "config.json")
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, snapshot.Path(name))
	}
	return digestFiles(paths), snapshot.Commit
}

func digestFiles(paths []string) string {
	var total int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return ""
		}
		total += info.Size()
	}
	if total == 0 {
		return ""
	}
	stride := int64(blockBytes)
	if total > wholeBytes {
		stride = total / samples
	}
	sum := sha256.New()
	for _, path := range paths {
		if sampleFile(sum, path, stride) != nil {
			return ""
		}
	}
	return fmt.Sprintf("files:%.8x", sum.Sum(nil))
}

// sampleFile writes a file's size, its head, and from there on a block of each stride.
func sampleFile(to io.Writer, path string, stride int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	fmt.Fprintf(to, "%d:", info.Size())
	_, err = io.Copy(to, io.NewSectionReader(file, 0, headBytes))
	for at := int64(headBytes); at < info.Size() && err == nil; at += stride {
		_, err = io.Copy(to, io.NewSectionReader(file, at, blockBytes))
	}
	return err
}
