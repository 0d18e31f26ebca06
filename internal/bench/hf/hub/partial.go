package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A partial is a blob under way.
type partial struct {
	listed File
	file   *os.File
	sum    hash.Hash
	done   int64
	report func(file string, done, total int64)
}

// checksum is what the hub lists for a file's content, or "".
func (f File) checksum() string {
	if f.LFS.SHA256 == "" && f.Size > 0 {
		return f.BlobID
	}
	return f.LFS.SHA256
}

// isResumable reports whether a file can be checked, as one that was begun earlier must be.
func (f File) isResumable() bool { return f.Size > 0 && f.checksum() != "" }

// openPartial goes on from what the file at path holds, if there is one.
func openPartial(path string, listed File, report func(file string, done, total int64)) (*partial, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	p := &partial{listed: listed, file: file, sum: sha256.New(), report: report}
	if listed.LFS.SHA256 == "" {
		p.sum = sha1.New()
		fmt.Fprintf(p.sum, "blob %d\x00", listed.Size) // as git hashes it
	}
	p.done, err = io.Copy(p.sum, file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return p, nil
}

func (p *partial) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	p.sum.Write(data[:n])
	p.done += int64(n)
	if p.report != nil {
		p.report(p.listed.Name, p.done, p.listed.Size)
	}
	return n, err
}

func (p *partial) isAsListed() bool {
	if p.listed.Size > 0 && p.done != p.listed.Size {
		return false
	}
	want := p.listed.checksum()
	return want == "" || want == hex.EncodeToString(p.sum.Sum(nil))
}

// adoptLeftover moves the longest of a blob's unfinished downloads to path, and frees the
// space of the others. They may be huggingface_hub's. It needs the blob's lock.
func adoptLeftover(blob string, listed File, path string) (adopted bool) {
	folder, name := filepath.Split(blob)
	entries, _ := os.ReadDir(folder) // what cannot be taken over is fetched again
	var longest int64
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), name+".") || !strings.HasSuffix(entry.Name(), incomplete) {
			continue
		}
		leftover := filepath.Join(folder, entry.Name())
		if !listed.isResumable() {
			_ = os.Remove(leftover)
			continue
		}
		size := writableSize(leftover)
		if size > longest && os.Rename(leftover, path) == nil {
			longest = size
		} else {
			_ = os.Remove(leftover)
		}
	}
	return longest > 0
}

// writableSize is 0 for a file that cannot be added to, such as another user's.
func writableSize(path string) int64 {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	return size
}
