package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

// Words are counted as `wc -w README.md docs/*.md` does, so examples and tables count too.
func TestTheWrittenManualStaysShort(t *testing.T) {
	const limit = 25_000
	root := os.DirFS(testbench.Root())
	names, err := fs.Glob(root, "docs/*.md")
	testbench.Must(t, err)
	if len(names) == 0 {
		t.Fatal("found no pages")
	}
	words := 0
	for _, name := range append(names, "README.md") {
		text, err := fs.ReadFile(root, name)
		testbench.Must(t, err)
		words += len(strings.Fields(string(text)))
	}
	if words >= limit {
		t.Errorf("it has %d words, and must have under %d; say each thing once, and put a fact about one flag, key, field or code in its own description", words, limit)
	}
}
