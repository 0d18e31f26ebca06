package testbench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// trained holds each kind's tokenizer.json, so that a test binary trains it once.
var trained sync.Map

// Tokenizer has Hugging Face's tokenizers train a small tokenizer.json, and returns its
// path and that library's counts without special tokens. The kinds "byte-level" (as
// Llama 3) and "sentencepiece" (as Llama 2) each add one special token to a text.
// testdata/reference_tokenizer.py lists the others.
func Tokenizer(t testing.TB, kind string) (path string, count func(texts []string) []int) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "tokenizer.json")
	if data, done := trained.Load(kind); done {
		Must(t, os.WriteFile(path, data.([]byte), 0o600))
		return path, TokenCounts(t, path)
	}
	count = referenceTokenizer(t, path, kind, Data(t, "prompts/aienergyscore.jsonl"))
	data, err := os.ReadFile(path)
	Must(t, err)
	trained.Store(kind, data)
	return path, count
}

// TokenCounts counts with Hugging Face's tokenizers and any tokenizer.json, until the test ends.
func TokenCounts(t testing.TB, path string) func(texts []string) []int {
	t.Helper()
	return referenceTokenizer(t, path)
}

func referenceTokenizer(t testing.TB, args ...string) func(texts []string) []int {
	t.Helper()
	python := os.Getenv("WATTMARK_TEST_PYTHON")
	if python == "" {
		python = Python3(t)
	}
	script := testdata("reference_tokenizer.py")
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-B", script}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	Must(t, err)
	stdout, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	var turn sync.Mutex
	questions := json.NewEncoder(stdin)
	answers := json.NewDecoder(stdout)
	count := func(texts []string) (counts []int) {
		t.Helper()
		turn.Lock()
		defer turn.Unlock()
		err := questions.Encode(append([]string{}, texts...))
		if err == nil {
			err = answers.Decode(&counts)
		}
		if err != nil {
			err = cmd.Wait() // which says more
			if bytes.Contains(stderr.Bytes(), []byte("No module named 'tokenizers'")) {
				Missing(t, "a Python with tokenizers (WATTMARK_TEST_PYTHON names one)")
			}
			t.Fatalf("the reference tokenizer ended: %v\n%s", err, &stderr)
		}
		return counts
	}
	count(nil) // once it answers, the file is written
	return count
}
