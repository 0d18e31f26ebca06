package fileio

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	testbench.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, err := io.WriteString(z, text)
	testbench.Must(t, errors.Join(err, z.Close()))
	return packed.String()
}

func TestAMarkPicksTheEncoding(t *testing.T) {
	for _, content := range []string{"aé", "\uFEFFaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9", gzipped(t, "\uFEFFaé")} {
		got, err := ReadText(fileOf(t, content), 100)
		testbench.Must(t, err)
		if string(got) != "aé" {
			t.Errorf("%q: got %q", content, got)
		}
	}
}

func TestAFileIsHeldToItsLimit(t *testing.T) {
	path := fileOf(t, "four")
	_, err := ReadText(path, 4)
	testbench.Must(t, err)
	if _, err := ReadText(path, 3); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// pipeOf names a pipe that is fed a piece for ever.
func pipeOf(t *testing.T, piece string) string {
	r, w, err := os.Pipe()
	testbench.Must(t, err)
	var feeder sync.WaitGroup
	feeder.Go(func() {
		defer w.Close()
		for {
			if _, err := io.WriteString(w, piece); err != nil {
				return // r was closed
			}
		}
	})
	t.Cleanup(func() {
		r.Close()
		feeder.Wait()
	})
	path := fmt.Sprint("/dev/fd/", r.Fd())
	if _, err := os.Stat(path); err != nil {
		t.Skip("pipes have no names here")
	}
	return path
}

func TestAnEndlessPipeIsRefused(t *testing.T) {
	zeros := string(make([]byte, 1<<20))
	if _, err := ReadText(pipeOf(t, zeros), 1<<20); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if _, err := ReadText(pipeOf(t, gzipped(t, zeros)), 1<<40); !errors.Is(err, ErrOverpacked) {
		t.Errorf("gzipped: got %v", err)
	}
}
