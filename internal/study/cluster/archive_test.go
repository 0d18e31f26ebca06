package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	testbench.Must(t, os.Mkdir(filepath.Join(dir, ownFolder), 0o755))
	for name, content := range files {
		testbench.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		testbench.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func wantTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	testbench.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			got[name] = string(content)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

func TestCollectingAddsAndNeverChanges(t *testing.T) {
	claim := tree(t, map[string]string{"runs/a/1/journal": "raw", "runs/a/2/result": "new", "runs/a/note": "theirs", "runs/b/result": "b", "runs/ab/result": "not asked for"})
	testbench.Must(t, os.Symlink(filepath.Join(claim, "runs/ab/result"), filepath.Join(claim, "runs/b/link")))
	study := tree(t, map[string]string{"runs/a/1/result": "finished here", "runs/a/note": "ours", "cluster/incoming-1/half": ""})
	testbench.Must(t, os.Chtimes(filepath.Join(study, "cluster/incoming-1"), time.Time{}, time.Now().AddDate(0, 0, -2)))
	folders := []string{"runs/a", "runs/b", "runs/never-ran"}
	for range 2 {
		testbench.Must(t, receive(study, folders, func(w io.Writer) error { return Pack(w, claim, folders) }))
		wantTree(t, study, map[string]string{"runs/a/1/result": "finished here", "runs/a/2/result": "new", "runs/a/note": "ours", "runs/b/result": "b"})
	}
	testbench.Must(t, Pack(io.Discard, filepath.Join(claim, "never-made"), folders))
	if Pack(io.Discard, filepath.Join(claim, "runs"), []string{"../runs"}) == nil {
		t.Error("a folder outside was packed")
	}
}

func TestABrokenStreamLeavesNothing(t *testing.T) {
	var whole bytes.Buffer
	folders := []string{"a"}
	testbench.Must(t, Pack(&whole, tree(t, map[string]string{"a/1": "one", "a/2": "two"}), folders))
	study := tree(t, nil)
	for size := 0; size <= whole.Len(); size += max(1, (whole.Len()-size)/4) {
		err := receive(study, folders, func(w io.Writer) error {
			if _, err := w.Write(whole.Bytes()[:size]); size < whole.Len() {
				return err
			}
			return errors.New("the client failed at the very end")
		})
		if err == nil {
			t.Fatalf("%d of %d bytes passed", size, whole.Len())
		}
	}
	wantTree(t, study, nil)
}

func TestOnlyPlainFilesOfTheRunsAreTaken(t *testing.T) {
	for _, header := range []tar.Header{
		{Name: "a/../../../beside"}, {Name: "study.json"}, {Name: "ab/result"}, {Name: "a/link", Typeflag: tar.TypeSymlink, Linkname: ".."},
	} {
		study := tree(t, nil)
		err := receive(study, []string{"a"}, func(w io.Writer) error {
			zipped := gzip.NewWriter(w)
			archive := tar.NewWriter(zipped)
			return errors.Join(archive.WriteHeader(&header), archive.Close(), zipped.Close())
		})
		if err == nil || !strings.Contains(err.Error(), "not a plain file") {
			t.Errorf("%s: %v", header.Name, err)
		}
		wantTree(t, study, nil)
	}
}
