package fileio

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// wantOnly checks that path has this content, and that nothing lies beside it.
func wantOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	testbench.Must(t, err)
	if string(got) != want {
		t.Errorf("got %.20q, want %.20q", got, want)
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	testbench.Must(t, err)
	if len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path := fileOf(t, "old")
	errFull := errors.New("full")
	err := Replace(path, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<16))
		return errors.Join(err, errFull)
	})
	if !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "old")
}

func TestWhatAKilledWriterLeftIsOverwritten(t *testing.T) {
	path := fileOf(t, "old")
	testbench.Must(t, os.WriteFile(path+PartialSuffix, []byte("half of a longer text"), 0o600))
	testbench.Must(t, Replace(path, Bytes([]byte("new"))))
	wantOnly(t, path, "new")
}

func TestPermissionsAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes here")
	}
	path := fileOf(t, "old")
	testbench.Must(t, os.Chmod(path, 0o660))
	testbench.Must(t, Replace(path, Bytes(nil)))
	info, err := os.Stat(path)
	testbench.Must(t, err)
	if info.Mode().Perm() != 0o660 {
		t.Errorf("got %v", info.Mode())
	}
}

func TestWritersWithNoLockDoNotMix(t *testing.T) {
	path := fileOf(t, "old")
	var writers sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		writers.Go(func() {
			if err := ReplaceShared(path, Bytes([]byte(strings.Repeat(letter, 1<<16)))); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got, err := os.ReadFile(path)
	testbench.Must(t, err)
	wantOnly(t, path, strings.Repeat(string(got[:1]), 1<<16))
}
