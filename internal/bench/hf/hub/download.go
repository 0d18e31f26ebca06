package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
)

// largestPlain is the size past which huggingface_hub says that a file comes only through Xet.
const largestPlain = 50e9

var errDamaged = errors.New("arrived damaged: its size or checksum is not the one the hub lists; try again, and check any proxy or mirror")

func (s *Snapshot) download(ctx context.Context, file File) error {
	// A blob is named by its checksum, or for want of one by where it came from.
	name := cmp.Or(file.LFS.SHA256, file.BlobID, fmt.Sprintf("%x", sha256.Sum256([]byte(s.Commit+file.Name))))
	lock, err := s.lock(ctx, name)
	if err != nil {
		return err
	}
	defer lock.Close()
	if s.has(file.Name) { // another process came first
		return nil
	}
	blob := s.in("blobs", name)
	if !isWhole(blob, file.Size) {
		err = s.makeBlob(ctx, file, blob, lock.Locked())
	}
	diskErr, isOfDisk := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return s.client.cacheError(link(blob, s.Path(file.Name)))
	case isOfDisk:
		return s.client.cacheError(diskErr)
	case file.Size > largestPlain && ctx.Err() == nil:
		return fmt.Errorf("%w. The hub may serve a file over 50 GB only through Xet, which wattmark lacks; fetch it into the same cache with hf download %s %s", err, s.repo.ID, file.Name)
	}
	return err
}

// makeBlob goes on from an earlier download, if the lock says that it has ended.
func (s *Snapshot) makeBlob(ctx context.Context, file File, blob string, locked bool) error {
	err := os.MkdirAll(filepath.Dir(blob), 0o777)
	if err != nil {
		return err
	}
	path := incompleteName(blob)
	resumed := locked && adoptLeftover(blob, file, path)
	err = s.complete(ctx, file, path)
	if resumed && errors.Is(err, errDamaged) { // the earlier part may be at fault
		err = s.complete(ctx, file, path)
	}
	if err != nil {
		return err
	}
	return os.Rename(path, blob)
}

// complete fills the file at path. After a failure, it leaves it only if it is worth resuming.
func (s *Snapshot) complete(ctx context.Context, file File, path string) error {
	to, err := openPartial(path, file, s.client.Progress)
	if err != nil {
		return err
	}
	err = s.transfer(ctx, to)
	if err == nil {
		err = to.file.Sync()
	}
	err = errors.Join(err, to.file.Close())
	_, isOfDisk := errors.AsType[*fs.PathError](err)
	worthResuming := file.isResumable() && to.done > 0 && !isOfDisk && !errors.Is(err, errDamaged)
	if err != nil && !worthResuming {
		_ = os.Remove(path)
	}
	return err
}

// transfer copies the rest of a file, and checks the whole.
func (s *Snapshot) transfer(ctx context.Context, to *partial) error {
	file := to.listed
	r := request{
		repo: s.repo,
		what: fmt.Sprintf("the file %q of %s", file.Name, s.repo),
		path: (&url.URL{Path: s.repo.page() + "/resolve/" + s.Commit + "/" + file.Name}).EscapedPath(),
		// A mirror may fetch the file for itself before it answers.
		answerWait: max(s.client.answerWait, s.client.stallWait),
	}
	err := s.client.retry(ctx, r.what, func() (advanced bool, err error) {
		if file.Size > 0 && to.done >= file.Size {
			return false, nil
		}
		r.offset = to.done
		err = s.client.send(ctx, r, func(_ http.Header, body io.Reader) error {
			if file.Size > 0 {
				body = io.LimitReader(body, file.Size-r.offset+1)
			}
			_, err := io.Copy(to, body)
			return err
		})
		return to.done > r.offset, err
	})
	if err == nil && !to.isAsListed() {
		return fmt.Errorf("%s %w", r.what, errDamaged)
	}
	return err
}
