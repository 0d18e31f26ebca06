package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Listing is what the hub says of a commit.
type Listing struct {
	Commit string `json:"sha"`
	Files  []File `json:"siblings"`
	// Safetensors and GGUF are the hub's own reading of a model's headers.
	Safetensors struct {
		Total int64 `json:"total"`
	} `json:"safetensors"`
	GGUF struct {
		Total   int64 `json:"total"`
		Context int   `json:"context_length"`
	} `json:"gguf"`
}

// File is an entry of a Listing. What the hub left out is zero.
type File struct {
	Name   string `json:"rfilename"`
	Size   int64  `json:"size"`
	BlobID string `json:"blobId"`
	LFS    struct {
		SHA256 string `json:"sha256"`
	} `json:"lfs"`
}

// Names lists the files.
func (l *Listing) Names() (names []string) {
	for _, f := range l.Files {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names
}

// File finds a file by its name.
func (l *Listing) File(name string) (File, bool) {
	i := slices.IndexFunc(l.Files, func(f File) bool { return f.Name == name })
	if i >= 0 {
		return l.Files[i], true
	}
	return File{}, false
}

// List gives the snapshot's files, from the cache if it can, and sets Commit.
func (s *Snapshot) List(ctx context.Context) (*Listing, error) {
	if s.listing != nil {
		return s.listing, nil
	}
	revision := cmp.Or(s.Commit, s.repo.Revision)
	what := s.repo.String() + "@" + revision
	page, _, err := s.client.ask(ctx, s.repo, what, s.repo.api()+"/revision/"+url.PathEscape(revision)+"?blobs=true")
	if err != nil {
		return nil, err
	}
	listing, problem := parseListing(page)
	if listing != nil && s.Commit != "" && listing.Commit != s.Commit {
		problem = "is of another commit"
	}
	if problem != "" {
		return nil, badListing(what, problem)
	}
	// Mirrors leave out sizes and checksums here, as huggingface_hub takes them from the tree.
	hasSizes := slices.ContainsFunc(listing.Files, func(f File) bool { return f.Size > 0 })
	if !hasSizes {
		files, err := s.tree(ctx, what, listing.Commit)
		if err != nil && !errors.Is(err, errNotFound) {
			return nil, err
		}
		if len(files) > 0 {
			listing.Files = files
		}
	}
	s.listing = listing
	s.Commit = listing.Commit
	s.unsaved = true
	return listing, nil
}

func badListing(what, problem string) error {
	return fmt.Errorf("the hub's list of files for %s %s; check HF_ENDPOINT and any proxy", what, problem)
}

// nextQuery takes only the query of a Link header, as a mirror's may name the hub behind it.
var nextQuery = regexp.MustCompile(`<[^>?]*\?([^>]*)>\s*;\s*rel="?next`)

// tree lists a commit's files with their sizes and checksums.
func (s *Snapshot) tree(ctx context.Context, what, commit string) (files []File, err error) {
	const maxPages = 200 // of a thousand files each
	query := "recursive=true"
	for range maxPages {
		page, header, err := s.client.ask(ctx, s.repo, what, s.repo.api()+"/tree/"+commit+"?"+query)
		if err != nil {
			return nil, err
		}
		more, problem := parseTree(page)
		if problem != "" {
			return nil, badListing(what, problem)
		}
		files = append(files, more...)
		next := nextQuery.FindStringSubmatch(header.Get("Link"))
		if next == nil {
			return files, nil
		}
		query = next[1]
	}
	return nil, badListing(what, "does not end")
}

func parseTree(page []byte) (files []File, problem string) {
	var entries []struct {
		Type, Path, OID string
		Size            int64
		LFS             struct{ OID string }
	}
	if json.Unmarshal(page, &entries) != nil {
		return nil, "cannot be read"
	}
	for _, entry := range entries {
		if entry.Type == "file" {
			file := File{Name: entry.Path, Size: entry.Size, BlobID: entry.OID}
			file.LFS.SHA256 = entry.LFS.OID
			files = append(files, file)
		}
	}
	return files, checkFiles(files)
}

// parseListing checks all that will become part of a path.
func parseListing(data []byte) (listing *Listing, problem string) {
	listing = new(Listing)
	if json.Unmarshal(data, listing) != nil || !isCommit(listing.Commit) {
		return nil, "cannot be read"
	}
	problem = checkFiles(listing.Files)
	if problem != "" {
		return nil, problem
	}
	return listing, ""
}

// checkFiles also clears the checksums that the hub has hidden.
func checkFiles(files []File) (problem string) {
	for i := range files {
		f := &files[i]
		// The hub stars out a gated repository's checksums for those who may not read it. The
		// id beside one is that of an LFS pointer, and not of the file.
		if strings.HasPrefix(f.LFS.SHA256, "*") {
			f.LFS.SHA256, f.BlobID = "", ""
		}
		if !IsFileName(f.Name) {
			return "has a name that leaves its folder"
		}
		if f.Size < 0 || f.BlobID != "" && !isCommit(f.BlobID) || f.LFS.SHA256 != "" && !isHex(f.LFS.SHA256, 64) {
			return "has a size or checksum that is not one"
		}
	}
	return ""
}
