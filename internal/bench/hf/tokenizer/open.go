package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/fileio"
)

const (
	fileName = "tokenizer.json"
	// Gemma 3's, with 262,144 tokens, takes 32 MiB.
	maxFileBytes = 128 << 20
)

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)

// Open reads a tokenizer.json, a folder with one, a GGUF file, or the tokenizer.json of a model on the hub.
// revision applies only to the last.
func Open(ctx context.Context, client *hub.Client, name, revision string) (*Tokenizer, error) {
	if hub.IsGGUF(name) {
		return OpenGGUF(name)
	}
	path, err := locate(ctx, client, name, revision)
	if err != nil {
		return nil, fmt.Errorf("the tokenizer %s cannot be used: %w", name, err)
	}
	t, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("the tokenizer %s cannot be used: %w; give another %s", path, err, fileName)
	}
	return t, nil
}

func locate(ctx context.Context, client *hub.Client, name, revision string) (string, error) {
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		return filepath.Join(name, fileName), nil
	}
	repo := hub.Repo{ID: name}
	onHub := err != nil && !strings.HasSuffix(name, ".json") && repo.Check() == nil
	if !onHub {
		return name, nil
	}
	repo.Revision = revision
	snapshot, err := client.Open(repo)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(snapshot.Path(fileName)); err != nil {
		listing, err := snapshot.List(ctx)
		if err != nil {
			return "", err
		}
		file, listed := listing.File(fileName)
		if !listed {
			return "", fmt.Errorf("%s has no %s; name a model that has one", repo, fileName)
		}
		if file.Size > maxFileBytes {
			return "", fmt.Errorf("%w; give another %s", errTooLarge, fileName)
		}
	}
	return snapshot.Fetch(ctx, fileName)
}

func read(path string) (*Tokenizer, error) {
	data, err := fileio.ReadText(path, maxFileBytes)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, errors.New("there is no such file")
	case errors.Is(err, fileio.ErrTooLarge):
		return nil, errTooLarge
	case err != nil:
		return nil, err
	default:
		return parse(data)
	}
}
