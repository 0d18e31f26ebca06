package model

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/bench/hf/hub"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// overwrite makes the file if there is none, with a hole before the text.
func overwrite(t *testing.T, path string, at int64, text string) {
	t.Helper()
	testbench.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	testbench.Must(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte(text), at)
	testbench.Must(t, err)
}

func TestAFoldersDigestFollowsWhatAnEngineLoads(t *testing.T) {
	dir := t.TempDir()
	overwrite(t, filepath.Join(dir, "model.safetensors"), 0, "weights")
	for name, matters := range map[string]bool{
		"model.safetensors": true, "config.json": true, "generation_config.json": true, "tokenizer.json": true, "chat_template.jinja": true,
		"README.md": false, "study.yaml": false, "report.json": false, "results/run/config.json": false,
	} {
		before := Digest(dir)
		overwrite(t, filepath.Join(dir, name), 0, "x")
		if changed := Digest(dir) != before; changed != matters {
			t.Errorf("a change to %s changed the digest: %t", name, changed)
		}
	}
}

func TestAFilesDigestIsOfItsContentAlone(t *testing.T) {
	const size = headBytes + 3*blockBytes
	first, second := filepath.Join(t.TempDir(), "a.gguf"), filepath.Join(t.TempDir(), "b.gguf")
	overwrite(t, first, size, "end")
	overwrite(t, second, size, "end")
	if Digest(first) != Digest(second) {
		t.Error("a copy has another digest")
	}
	overwrite(t, second, size-blockBytes-1, "x")
	if Digest(first) == Digest(second) {
		t.Error("a changed byte was missed")
	}
}

func TestEveryShardCounts(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "m-00001-of-00002.gguf"), filepath.Join(dir, "m-00002-of-00002.gguf")
	overwrite(t, first, 0, "a")
	overwrite(t, second, 0, "b")
	before := Digest(first)
	overwrite(t, second, 0, "c")
	if Digest(first) == before {
		t.Errorf("it is still %q", before)
	}
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

func TestAHugeFileIsSampledThroughout(t *testing.T) {
	const size = 4 << 30
	path := filepath.Join(t.TempDir(), "m.gguf")
	overwrite(t, path, size-1, "x")
	var read byteCount
	testbench.Must(t, sampleFile(&read, path, size/samples))
	if read > size/10 {
		t.Errorf("read %d bytes", read)
	}
	before := Digest(path)
	overwrite(t, path, size/8*7, strings.Repeat("x", size/samples))
	if Digest(path) == before {
		t.Error("a change to a thousandth of it was missed")
	}
}

func TestAHubModelIsKnownByItsWeightsAndItsCommit(t *testing.T) {
	client := hub.New(func(name string) string { return map[string]string{"HF_HOME": t.TempDir()}[name] })
	cache := func(commit, weights string) string {
		folder := filepath.Join(client.Cache, "models--o--m")
		overwrite(t, filepath.Join(folder, "refs", "main"), 0, commit)
		overwrite(t, filepath.Join(folder, "snapshots", commit, "config.json"), 0, "{}")
		overwrite(t, filepath.Join(folder, "snapshots", commit, "model.safetensors"), 0, weights)
		digest, got := Identify(client, "o/m", "")
		if got != commit {
			t.Errorf("got the commit %q, want %s", got, commit)
		}
		return digest
	}
	first := cache(strings.Repeat("a", 40), "one")
	if cache(strings.Repeat("b", 40), "one") != first {
		t.Error("a commit that kept the weights changed their digest")
	}
	if cache(strings.Repeat("c", 40), "two") == first {
		t.Error("other weights have the same digest")
	}
}
