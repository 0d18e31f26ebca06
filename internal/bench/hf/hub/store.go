package hub

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/wattmark/wattmark/internal/fileio"
)

func (c *Client) cacheError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the cache %s cannot be written (%w); make room, or set HF_HUB_CACHE to another folder", c.Cache, err)
}

// incomplete ends the name of a file that is being written, here as in huggingface_hub.
const incomplete = ".incomplete"

// incompleteName is each writer's own, as some file systems grant a lock to all who ask.
func incompleteName(path string) string { return path + "." + rand.Text()[:8] + incomplete }

// writeOnce leaves alone a file that already holds data.
func writeOnce(path string, data []byte) error {
	old, _ := os.ReadFile(path)
	if bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return fileio.ReplaceShared(path, fileio.Bytes(data))
}

// lock takes the lock that huggingface_hub takes for a blob.
func (s *Snapshot) lock(ctx context.Context, blob string) (*flock.Flock, error) {
	folder := filepath.Join(s.client.Cache, ".locks", s.repo.folder())
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, s.client.cacheError(err)
	}
	lock := flock.New(filepath.Join(folder, blob+".lock"), flock.SetPermissions(0o666))
	// Some cluster file systems have no locks. Then the cost is a second download.
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// link is relative, so that the cache can be copied to another host.
func link(blob, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), "."+rand.Text())
	if os.Symlink(target, temporary) != nil {
		temporary = blob // Windows reserves links; huggingface_hub moves the blob too
	}
	return os.Rename(temporary, path)
}
