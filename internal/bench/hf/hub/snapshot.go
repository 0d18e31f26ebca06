package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Snapshot is a repository at one commit, of which the cache may hold any part.
type Snapshot struct {
	// Commit is "" until the cache or the hub has said what the revision means.
	Commit string

	client  *Client
	repo    Repo
	listing *Listing
	unsaved bool // the listing came from the hub, and is not in the cache yet
}

// Open uses no network. A branch or tag keeps the commit that the cache has for
// it, so that a repeated experiment is of the same files.
func (c *Client) Open(repo Repo) (*Snapshot, error) {
	if err := repo.Check(); err != nil {
		return nil, err
	}
	repo.Revision = cmp.Or(repo.Revision, "main")
	s := &Snapshot{client: c, repo: repo}
	if isCommit(repo.Revision) {
		s.Commit = repo.Revision
	} else {
		s.Commit = s.cachedCommit()
	}
	if saved, err := os.ReadFile(s.listingPath()); err == nil {
		s.listing, _ = parseListing(saved) // a damaged one is fetched again
	}
	return s, nil
}

// Path is where a file of the snapshot is, or will be; Path("") is its folder.
func (s *Snapshot) Path(name string) string { return s.in("snapshots", s.Commit, name) }

func (s *Snapshot) in(parts ...string) string {
	return filepath.Join(append([]string{s.client.Cache, s.repo.folder()}, parts...)...)
}

// The listing is kept so that the choice among the files needs no network again.
func (s *Snapshot) listingPath() string { return s.in(".wattmark", s.Commit+".json") }

// Fetch returns the path of a file, which it downloads unless the cache has it.
func (s *Snapshot) Fetch(ctx context.Context, name string) (string, error) {
	if !IsFileName(name) {
		return "", fmt.Errorf("%q is not a file inside %s; give its path from the repository's top", name, s.repo)
	}
	if s.has(name) && !s.unsaved {
		return s.Path(name), nil
	}
	listing, err := s.List(ctx)
	if err != nil {
		return "", err
	}
	file, listed := listing.File(name)
	if !listed {
		return "", fmt.Errorf("%s has no file %s at commit %s; choose among %s", s.repo, name, s.Commit, Some(listing.Names()))
	}
	if !s.has(name) {
		if err := s.download(ctx, file); err != nil {
			return "", err
		}
	}
	return s.Path(name), s.remember()
}

// has takes a file of another size than the listed one for a copy that was cut short.
func (s *Snapshot) has(name string) bool {
	var file File
	if s.listing != nil {
		file, _ = s.listing.File(name)
	}
	return s.Commit != "" && isWhole(s.Path(name), file.Size)
}

func isWhole(path string, size int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (size == 0 || info.Size() == size)
}

// remember comes after a file, since huggingface_hub takes a ref with no snapshot for damage.
func (s *Snapshot) remember() error {
	data, err := json.Marshal(s.listing)
	if err == nil {
		err = writeOnce(s.listingPath(), data)
	}
	if err == nil && s.repo.Revision != s.Commit {
		err = writeOnce(s.in("refs", s.repo.Revision), []byte(s.Commit))
	}
	s.unsaved = err != nil
	return s.client.cacheError(err)
}

// Some shows the first few of many names in a message.
func Some(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%q", names)
}

// cachedCommit is the one that the revision last led to, or "".
func (s *Snapshot) cachedCommit() string {
	ref, _ := os.ReadFile(s.in("refs", s.repo.Revision))
	commit := strings.TrimSpace(string(ref))
	if !isCommit(commit) {
		return ""
	}
	return commit
}
